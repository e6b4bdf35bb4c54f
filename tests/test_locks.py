import multiprocessing
import os
import shutil
import time
from contextlib import suppress

import pytest

from loopdeck.actions import locks
from loopdeck.model.message import Refusal
from loopdeck.snapshot.reader import Reader
from support import HARNESS, LOOP_LOCK, NO_SUCH_PID

RUNNER_LOCK = ".claude/state/locks/codex-loop.lock.d"


def verdicts(world, now=None):
    return [lock["verdict"] for lock in world.status(now)["locks"]]


def test_a_live_holder_is_held_and_cannot_be_forced(world):
    world.plugin_lock(world.spawn().pid, ago=0)
    assert (verdicts(world), world.cli("unlock", "--force").exit_code) == (["held"], 1)
    assert verdicts(world) == ["held"]


def test_a_stale_lock_is_released_and_logged(world):
    world.plugin_lock()
    assert (verdicts(world), world.alerts()) == (["stale"], ["stale_lock"])
    assert (world.cli("unlock").exit_code, verdicts(world)) == (0, [])
    assert "unlocked loop-session" in world.cli("history").output
    assert world.cli("unlock").exit_code == 1


def test_an_uncertain_lock_needs_force(world):
    world.client().start(HARNESS)
    world.plugin_lock()
    assert (world.cli("unlock").exit_code, verdicts(world)) == (1, ["uncertain"])
    assert (world.cli("unlock", "--force").exit_code, verdicts(world)) == (0, [])


def test_a_session_that_started_later_cannot_own_it(world):
    world.client(ago=60).start(HARNESS)
    world.plugin_lock(ago=600)
    assert verdicts(world) == ["stale"]


@pytest.mark.parametrize("folder", ["loop-session.lock.d", "plans.flock.dir", "phase-b.lock.dir"])
def test_an_ownerless_lock_is_being_taken_and_then_uncertain(world, folder):
    (world.root / ".claude/state/locks" / folder).mkdir(parents=True)
    assert (verdicts(world), verdicts(world, time.time() + 11)) == (["held"], ["uncertain"])


def test_the_runners_lock(world):
    runner = world.runner()
    world.write(f"{RUNNER_LOCK}/pid", f"{runner.pid}\n")
    assert verdicts(world) == ["held"]
    runner.kill()
    runner.wait()
    assert verdicts(world) == ["stale"]


def test_with_no_lock_the_loops_runner_is_still_named(world):
    client = world.client().start()
    assert (
        f"no lock · session {client.session_id[:8]} · pid {client.process.pid}"
        in world.cli("status").output
    )


def test_unlock_does_not_guess_and_never_takes_a_flock_file_or_a_path(world):
    world.plugin_lock()
    world.write(f"{RUNNER_LOCK}/pid", str(NO_SUCH_PID))
    flock = world.write(".claude/state/locks/plans.flock", "")
    for name in ([], ["plans.flock"], ["../../.."]):
        assert world.cli("unlock", "--force", *name).exit_code == 1
    assert world.cli("unlock", "codex-loop").exit_code == 0
    assert flock.exists() and verdicts(world) == ["stale"]


@pytest.mark.parametrize("linked", [LOOP_LOCK, ".claude/state/locks", ".claude"])
def test_nothing_is_removed_through_a_symlink(world, linked):
    world.plugin_lock()
    (world.root / linked).rename(outside := world.home / "outside")
    (world.root / linked).symlink_to(outside)
    assert world.cli("unlock", "--force").exit_code == 1
    assert (world.root / LOOP_LOCK / "meta.json").exists()


def test_a_successor_of_the_lock_that_was_confirmed_is_left_alone(world):
    world.plugin_lock()
    reader = Reader(world.root)
    (seen,) = reader.read().locks
    shutil.rmtree(world.root / LOOP_LOCK)
    world.plugin_lock(NO_SUCH_PID - 1)
    with pytest.raises(Refusal, match=r"unlock\.changed"):
        locks.unlock(reader, seen, force=True)
    assert verdicts(world) == ["stale"]


def _unlock_forever(root, until, removed):
    reader = Reader(root)
    while time.time() < until:
        for lock in reader.locks(reader.runs(), time.time()):
            with suppress(Refusal):
                locks.unlock(reader, lock)
                removed.value += 1


def _take_forever(folder, until, lost):
    """As the plugin does. It holds the lock for a moment, then leaves it behind, stale."""
    while time.time() < until:
        with suppress(FileExistsError):
            folder.mkdir()
            try:
                (folder / "meta.json").write_text(mine := f'{{"pid": {os.getpid()}}}')
                time.sleep(0.003)
                lost.value += (folder / "meta.json").read_text() != mine
                (folder / "next").write_text(f'{{"pid": {NO_SUCH_PID}}}')
                (folder / "next").replace(folder / "meta.json")
            except FileNotFoundError:
                lost.value += 1
        time.sleep(0.0002)


def test_racing_unlocks_never_remove_a_live_holders_lock(world):
    world.plugin_lock()
    fork, until = multiprocessing.get_context("fork"), time.time() + 3
    removed, lost = fork.Value("i"), fork.Value("i")
    racers = [
        fork.Process(target=_unlock_forever, args=(world.root, until, removed)) for _ in range(3)
    ]
    racers += [
        fork.Process(target=_take_forever, args=(world.root / LOOP_LOCK, until, lost))
        for _ in range(3)
    ]
    for racer in racers:
        racer.start()
    for racer in racers:
        racer.join()
    assert [racer.exitcode for racer in racers] == [0] * 6
    assert lost.value == 0 and removed.value > 3


def test_a_turn_that_was_running_when_the_lock_was_taken_may_own_it(world):
    client = world.client()
    client.typed("please work through everything")
    world.plugin_lock(ago=30)
    assert verdicts(world) == ["uncertain"]
    client.end_turn()
    assert verdicts(world) == ["stale"]
