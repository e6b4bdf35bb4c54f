import itertools
import json
import multiprocessing
import os
import shutil

import pytest

from loopdeck import places
from loopdeck.actions.locks import LockHeld
from loopdeck.cycle.steps import Steps
from loopdeck.model.control import Options
from support import LOOP_LOCK, table

FORK = multiprocessing.get_context("fork")


@pytest.fixture
def client(world):
    world.plan("1.1 cc:TODO", "1.2 cc:TODO 1.3", "1.3 cc:TODO")
    client = world.client()
    client.typed("/loopdeck all")
    return client


def begin(client, *arguments):
    return json.loads(client.cli("cycle", "begin", "--json", *arguments).stdout)


def end(client, result="done"):
    return json.loads(
        client.cli("cycle", "end", "--result", result, "--summary", "Did it", "--json").stdout
    )


def states(world):
    return [task["state"] for task in world.status()["plan"]["tasks"]]


def records(world):
    return [json.loads(line) for line in world.read(places.CHECKPOINT_LOG).splitlines()]


def test_a_plan_runs_to_its_end_in_dependency_order(world, client):
    arguments, taken = ["--pacing", "night"], []
    for _ in range(3):
        taken.append(begin(client, *arguments)["task"]["id"])
        assert [lock["verdict"] for lock in world.status()["locks"]] == ["held"]
        if wakeup := (step := end(client)).get("schedule_wakeup"):
            assert wakeup["delaySeconds"] == 3600
            arguments = wakeup["prompt"].split()[1:]
    assert (taken, step["reason"], states(world)) == (
        ["1.1", "1.3", "1.2"],
        "plan_done",
        ["done"] * 3,
    )
    assert (len(world.status()["checkpoints"]), world.status()["locks"]) == (3, [])


def test_the_lock_names_the_client_and_keeps_the_session_out_of_the_top_level(world, client):
    begin(client)
    meta = json.loads(world.read(f"{LOOP_LOCK}/meta.json"))
    assert (meta["pid"], meta["loopdeck"]["session"]) == (client.process.pid, client.session_id)
    assert "session_id" not in meta


def test_running_either_command_twice_does_no_harm(world, client):
    assert begin(client)["task"]["id"] == begin(client)["task"]["id"]
    assert end(client) == end(client, "failed")
    assert (states(world), len(records(world))) == (["done", "todo", "todo"], 1)


def test_the_last_cycle_gets_its_checkpoint_and_no_alert(world, client):
    begin(client, "--max-cycles", "1")
    assert end(client)["reason"] == end(client)["reason"] == "cycle_limit"
    client.clock = None
    client.end_turn()
    assert (len(records(world)), world.loop()["ending"], world.alerts()) == (1, "cycle_limit", [])
    assert begin(client)["cycle"] == 1


def test_a_failed_task_reopens_and_its_third_failure_is_a_plateau(world, client):
    steps = [begin(client) and end(client, "failed") for _ in range(3)]
    assert [step.get("reason") for step in steps] == [None, None, "plateau"]
    client.clock = None
    client.stop()
    assert (states(world), world.alerts()) == (["todo"] * 3, ["plateau"])


def test_blocked_tasks_can_leave_nothing_runnable(world, client):
    begin(client, "1.2..1.3")
    assert (end(client, "blocked")["reason"], states(world)) == (
        "nothing_runnable",
        ["todo", "todo", "blocked"],
    )


def test_stop_ends_the_loop_at_cycle_end(world, client):
    world.cli("setup")
    begin(client)
    world.cli("stop")
    assert (end(client)["reason"], world.status()["locks"]) == ("operator", [])


def test_another_client_is_refused_until_the_holder_is_gone(world, client):
    begin(client, "1.3")
    other = world.client(ago=30)
    refused = other.cli("cycle", "begin")
    assert refused.exit_code == 10 and str(client.process.pid) in refused.stderr
    assert other.cli("cycle", "end", "--result", "done", "--summary", "x").exit_code == 10
    client.kill()
    assert begin(other)["task"]["id"] == "1.3"


def test_the_lock_of_a_cancelled_loop_is_stale_though_its_client_lives(world, client):
    begin(client)
    client.clock = None
    client.sleep(prompt="/loopdeck all").carry()
    assert world.status()["locks"][0]["verdict"] == "stale"
    client.typed("/loopdeck all")
    assert begin(client)["cycle"] == 1 and world.status()["locks"][0]["verdict"] == "held"


def test_a_lock_from_another_host_is_not_reclaimed(world, client):
    begin(client)
    meta = json.loads(world.read(f"{LOOP_LOCK}/meta.json"))
    meta["loopdeck"]["host"] = "elsewhere"
    world.write(f"{LOOP_LOCK}/meta.json", meta)
    client.kill()
    assert world.client().cli("cycle", "begin").exit_code == 10


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("Plans.md", "# Empty", "has no tasks"),
        ("Plans.md", "<<<<<<< HEAD\n- [ ] a", "line 1: unresolved merge conflict"),
        ("Plans.md", table("1 someday", "2 perhaps"), "someday"),
        ("Plans.md", table("1 cc:TODO 2", "2 cc:TODO 1"), "circular"),
        (".claude/state/contracts/9.sprint-contract.json", "{", "9.sprint-contract.json"),
    ],
)
def test_a_broken_plan_stops_the_loop_and_frees_the_lock(world, client, name, content, said):
    world.write(name, content)
    result = client.cli("cycle", "begin")
    assert result.exit_code == 1 and said in result.stderr and world.status()["locks"] == []


def test_outside_claude_code_it_says_so(world):
    assert "CLAUDE_PID" in world.cli("cycle", "begin").stderr


def test_a_plain_checklist_is_ticked_and_otherwise_untouched(world, client):
    world.write("Plans.md", "- [ ] One\n- [ ] Two\n")
    begin(client)
    world.write("Plans.md", "- [ ] Zero\n- [ ] One\n- [ ] Two\n")
    end(client)
    assert world.read("Plans.md") == "- [ ] Zero\n- [x] One\n- [ ] Two\n"


def test_the_resume_pack_has_everything_is_bounded_and_changes_nothing(world, client):
    begin(client)
    end(client)
    long = "x" * 40_000
    world.write(
        "tests.json", [{"name": f"test {n} {long[:300]}", "passes": False} for n in range(500)]
    )
    world.write("progress.txt", f"## Session 2\n{long}\nNext: mend the cart")
    world.write("init.sh", f"npm start # {long}")
    contract = {"contract": {"checks": [{"description": f"totals add up {long}"}] * 50}}
    world.write(".claude/state/contracts/1.3.sprint-contract.json", contract)
    world.commit("Add the cart")
    before = {path: path.read_bytes() for path in world.root.rglob("*") if path.is_file()}
    pack = world.cli("resume-pack").output
    assert {path: path.read_bytes() for path in world.root.rglob("*") if path.is_file()} == before
    wanted = ("1.3 works", "totals add up", "Did it", "Failing tests (500)", "mend the cart")
    assert all(text in pack for text in (*wanted, "Add the cart", "npm start", "Never delete"))
    assert len(pack) < 8000


def in_a_fork(client, work):
    def run():
        os.environ.update(client.env)
        os._exit(work() or 0)

    child = FORK.Process(target=run)
    child.start()
    return child


def die_at_call(number):
    """Makes this process die just before its `number`th change to the file system."""
    calls = itertools.count()

    def fatal(real):
        return lambda *args, **more: os._exit(9) if next(calls) == number else real(*args, **more)

    for name in ("replace", "rename", "unlink", "rmdir", "write", "fsync"):
        setattr(os, name, fatal(getattr(os, name)))


def test_a_kill_at_any_point_leaves_a_state_from_which_begin_carries_on(world, client):
    def cycle(number):
        die_at_call(number)
        Steps(world.root).begin(Options())
        Steps(world.root).end("done", "Did it")

    for number in itertools.count():
        shutil.rmtree(world.root / ".claude", ignore_errors=True)
        world.plan("1 cc:TODO")
        world.plugin_lock(ago=600)
        child = in_a_fork(client, lambda number=number: cycle(number))
        child.join()
        if begin(client)["action"] == "work":
            end(client)
        assert (states(world), len(records(world)), world.status()["locks"]) == (["done"], 1, [])
        if child.exitcode == 0:
            break
    assert number > 20


def test_twenty_racers_over_a_stale_lock_give_one_winner_round_after_round(world):
    world.plan("1 cc:TODO")
    clients = [world.client() for _ in range(24)]
    world.plugin_lock(ago=600)

    def race():
        start.wait()
        try:
            Steps(world.root).begin(Options())
        except LockHeld:
            return 10

    for _ in range(5):
        start = FORK.Barrier(20)
        racers = [in_a_fork(client, race) for client in clients[:20]]
        codes = [racer.join() or racer.exitcode for racer in racers]
        assert sorted(codes) == [0] + [10] * 19
        clients.pop(codes.index(0)).kill()


def test_a_loop_may_archive_the_tasks_that_its_selection_names(world, client):
    world.plan("1 cc:TODO", "2 cc:TODO", "3 cc:TODO", "4 cc:TODO")
    begin(client, "1..3")
    world.plan("2 cc:TODO", "3 cc:TODO", "4 cc:TODO")
    assert begin(client, *end(client)["schedule_wakeup"]["prompt"].split()[1:])["task"]["id"] == "2"
    world.plan("4 cc:TODO")
    assert end(client)["reason"] == "plan_done"


def test_a_cycle_that_could_not_end_does_not_block_a_loop_on_another_plan(world, client):
    world.write("plans/manifest.json", {"plans": {"a": "plans/a.md", "b": "Plans.md"}})
    plan = world.write("plans/a.md", table("7 cc:TODO"))
    assert begin(client, "--plan", "a")["task"]["id"] == "7"
    plan.unlink()
    assert end(client)["action"] == "refused"
    assert begin(world.client(ago=5), "--plan", "b")["task"]["id"] == "1.1"


def test_a_task_finished_during_a_merge_conflict_is_marked_once_it_is_resolved(world, client):
    begin(client)
    plan = world.read("Plans.md")
    world.write("Plans.md", f"<<<<<<< HEAD\n{plan}")
    assert end(client)["action"] == begin(client)["action"] == "refused"
    world.write("Plans.md", plan)
    assert (begin(client)["task"]["id"], states(world)[0]) == ("1.3", "done")


@pytest.mark.parametrize(
    ("meanwhile", "result"), [("blocked", "done"), ("done", "failed"), ("dropped", "blocked")]
)
def test_the_operators_word_on_the_running_task_stands(world, client, meanwhile, result):
    begin(client)
    world.cli("task", "1.1", meanwhile)
    assert json.loads(client.cli("resume-pack", "--json").stdout)["task"]["id"] == "1.1"
    end(client, result)
    assert states(world) == [meanwhile, "todo", "todo"]


@pytest.mark.parametrize(
    ("before", "meanwhile", "after"),
    [
        ("xA, Test, B, Test", " B, Test", " B, Test"),
        ("xTest,xB, Test", "xY,xZ,xTest,xB, Test", "xY,xZ,xTest,xB,xTest"),
        ("xA, Add carts, B", "xA, Add the carts, B", "xA,xAdd the carts, B"),
        ("xA, Add test 1, Add test 2", "xA, Add test 2", "xA, Add test 2"),
        (" ~~A~~, B, C", " ~~A~~, ~~B~~, C", " ~~A~~, ~~B~~, C"),
    ],
)
def test_only_the_very_task_that_began_is_ticked(world, client, before, meanwhile, after):
    def checklist(items):
        return "".join(f"- [{item[0]}] {item[1:]}\n" for item in items.split(","))

    world.write("Plans.md", checklist(before))
    begin(client)
    world.write("Plans.md", checklist(meanwhile))
    assert (end(client)["action"] != "refused", world.read("Plans.md")) == (True, checklist(after))


def test_a_mistyped_command_leaves_the_running_loop_its_lock(world, client):
    begin(client)
    client.clock = None
    client.sleep(prompt=end(client)["schedule_wakeup"]["prompt"]).typed("/loopdeck 9.9")
    assert begin(client, "9.9")["action"] == "refused"
    assert world.client().cli("cycle", "begin").exit_code == 10
    assert begin(client, "all", "--cycles-done", "1")["cycle"] == 2


def test_beginning_again_neither_loses_a_stopped_cycle_nor_undoes_the_stop(world, client):
    world.cli("setup")
    begin(client)
    world.cli("stop")
    assert begin(client)["task"]["id"] == "1.1"
    assert end(client)["reason"] == begin(client)["reason"] == "operator"
    assert (len(records(world)), world.status()["locks"]) == (1, [])
