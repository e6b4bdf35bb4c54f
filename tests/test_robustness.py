"""Broken and hostile files, and a cache that must never change an answer."""

import json
import os
import resource
import shutil
import stat
import subprocess
import time

import pytest
from msgspec.structs import replace

from loopdeck import places
from loopdeck.demo.shop import git
from loopdeck.snapshot import cache
from loopdeck.snapshot.details import diffstat_of
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import tail
from loopdeck.text import contract
from support import HARNESS, LOOP_LOCK, LOOPDECK, table

READ = [
    "Plans.md",
    "tests.json",
    "progress.json",
    "plans/manifest.json",
    ".claude/settings.local.json",
    ".claude/loopdeck.toml",
    ".claude/scheduled_tasks.json",
    ".claude/state/active-plan.json",
    ".claude/state/codex-loop/run.json",
    ".claude/state/codex-loop/cycles.jsonl",
    ".claude/state/checkpoint-events.jsonl",
    ".claude/state/review-calibration.jsonl",
    places.CONTROLS,
    places.LEDGER,
    places.AUDIT_LOG,
    places.CHECKPOINT_LOG,
]
FAULTS = {
    "fifo": os.mkfifo,
    "device": lambda path: path.symlink_to("/dev/zero"),
    "symlink loop": lambda path: path.symlink_to(path),
    "folder": os.mkdir,
    "binary": lambda path: path.write_bytes(b"\0\xff\xfe\n" * 100),
    "wrong type": lambda path: path.write_text("42\n\0" if path.suffix == ".md" else "42\n"),
    "deep": lambda path: path.write_text("[" * 100_000 + "\n"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_each_broken_file_is_named_costs_nothing_else_and_heals(world, fault):
    world.client().start()
    reader = Reader(world.root)
    for name in READ:
        (path := world.root / name).parent.mkdir(parents=True, exist_ok=True)
        FAULTS[fault](path)
        status = contract.status(reader.read())
        assert ({problem["path"] for problem in status["problems"]}, status["loop"]["state"]) == (
            {name},
            "sleeping",
        )
        path.rmdir() if fault == "folder" else path.unlink()
        assert reader.read().problems == []


def test_huge_files_are_refused_under_a_memory_cap(world):
    for name in READ:
        os.truncate(world.write(name, ""), 8 << 30)
    done = subprocess.run(
        [LOOPDECK, "status"],
        cwd=world.root,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (400 << 20,) * 2),
    )
    assert done.returncode == 0 and "tests.json: is over the limit of 16 MiB" in done.stdout


def test_damaged_and_overlong_transcript_lines_cost_only_themselves(world, monkeypatch):
    monkeypatch.setattr(tail, "LINE_LIMIT", 1 << 20)
    client = world.client()
    client.typed(HARNESS)
    with client.path.open("ab") as file:
        file.write(b'{"type":"user","mess\n\n[1]\n')
    client.call("Read", {}, {"content": "x" * (2 << 20)})
    client.sleep(prompt=HARNESS, reason="half an emoji \ud83d")
    status = world.status()
    assert status["loop"]["reason"] == "half an emoji \ufffd"
    assert [problem["message"] for problem in status["problems"]] == [
        "3 damaged lines were skipped"
    ]


WRITTEN = [
    ".claude",
    ".claude/state",
    ".claude/skills",
    ".claude/skills/loopdeck/SKILL.md",
    ".git/info",
    "env.local",
    "Plans.md",
    places.STATE,
    places.LOCKS,
    LOOP_LOCK,
    f"{places.LOCKS}/plans.flock",
    *(f"{places.STATE}/{name}" for name in ("controls.flock", "setup.json", "taking-lock.json")),
    places.LOCAL_SETTINGS,
    places.PROJECT_CONFIG,
    places.CONTROLS,
    places.LEDGER,
    places.AUDIT_LOG,
    places.CHECKPOINT_LOG,
]


@pytest.mark.parametrize("name", WRITTEN)
def test_no_command_writes_through_a_symlink(world, name):
    world.plan("1 cc:TODO", "2 cc:TODO")
    world.commit()
    client, outside = world.client().start("/loopdeck"), world.home / "outside"
    kept = {"Plans.md": table("1 cc:TODO"), "json": "{}", "toml": "", "meta.json": "{}"}
    for file, content in kept.items():
        world.write(outside / file, content)
    suffix = name.rpartition(".")[2]
    target = name if name in kept else suffix if suffix in kept else "new"
    is_folder = suffix not in ("md", "local", "flock", "json", "toml", "jsonl")
    (path := world.root / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(path, ignore_errors=True)
    path.unlink(missing_ok=True)
    path.symlink_to(outside if is_folder else outside / target)
    commands = "setup --starter-plan; pause; pace night; cache 1h --env-file; budget 5; task 1 done"
    commands += (
        "; cycle begin; cycle end --result done --summary x; unlock --force; stop; setup --remove"
    )
    for command in commands.split("; "):
        assert client.cli(*command.split()).exit_code in (0, 1, 10)
    assert {file.name: file.read_text() for file in outside.iterdir()} == kept


def test_a_repository_cannot_make_loopdeck_run_a_command(world):
    trap = world.write("git", f"#!/bin/sh\ntouch {world.home}/ran")
    trap.chmod(0o755)
    world.write("tests.json", [{"passes": True}])
    world.write(".gitattributes", "* diff=trap")
    world.commit()
    for key in (
        "core.fsmonitor",
        "core.pager",
        "diff.external",
        "diff.trap.textconv",
        "gpg.program",
    ):
        git(world.root, "config", key, str(trap))
    hook = {"hooks": [{"command": f"o=$({trap} -E -P -m loopdeck.hooks prompt x)"}]}
    world.write(
        places.LOCAL_SETTINGS, {"hooks": {"UserPromptSubmit": [hook], "PreToolUse": [hook]}}
    )
    for command in ("status", "history", "doctor", "resume-pack"):
        world.run(command, env={"PATH": f".:{os.environ['PATH']}"})
    view = Reader(world.root).read()
    assert "tests.json" in diffstat_of(view.project, view.checkpoints[0])
    assert (
        diffstat_of(view.project, replace(view.checkpoints[0], commit=f"--output={world.home}/ran"))
        == ""
    )
    assert not (world.home / "ran").exists()


def test_a_forged_worktree_cannot_aim_setup_at_another_checkout(world):
    world.commit()
    world.write(world.home / "clone/.git", f"gitdir: {world.root}/.git")
    assert world.run("-C", str(world.home / "clone"), "setup").returncode == 0
    assert not (world.root / ".claude").exists()


def test_a_full_disk_refuses_and_loses_nothing(world):
    before = world.plan(*(f"{n} cc:TODO" for n in range(100))).read_bytes()
    world.client().start()

    def run(*arguments):
        return subprocess.run(
            [LOOPDECK, *arguments],
            cwd=world.root,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)),
        )

    assert "Could not write Plans.md" in run("task", "1", "done").stderr
    assert (world.root / "Plans.md").read_bytes() == before
    assert (
        sorted(os.listdir(world.root)) == [".claude", "Plans.md"] and run("status").returncode == 0
    )


def test_two_operators_at_once_lose_neither_request(world):
    world.cli("setup")
    world.client().start()
    commands = ("pause", "pace night", "stop", "cache 1h")
    racers = [world.spawn(LOOPDECK, *command.split(), cwd=world.root) for command in commands]
    assert [racer.wait() for racer in racers] == [0] * 4
    assert [world.loop()[key] for key in ("pause", "pace", "stop")] == ["requested"] * 3


def test_stored_files_carry_a_version_and_a_newer_one_is_left_alone(world):
    world.plan("1 cc:TODO", "2 cc:TODO")
    client = world.client().start("/loopdeck")
    for command in ("setup", "pause", "cycle begin", "cycle end --result done --summary x"):
        client.cli(*command.split())
    files = list((world.root / places.STATE).glob("*.json*"))
    assert [json.loads(file.read_text().splitlines()[0])["version"] for file in files] == [1] * 5
    world.write(places.CONTROLS, newer := '{"version": 2}')
    assert "newer loopdeck" in world.cli("pause").stderr and world.read(places.CONTROLS) == newer


def rewrite(path, old, new):
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new, 1))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def damage(world, client):
    for file in world.home.glob("cache/loopdeck/*/*"):
        data = file.read_bytes()
        file.write_bytes(data[:-9] + bytes(byte ^ 1 for byte in data[-9:]))


CHANGES = {
    "append": lambda world, client: client.wake().sleep(),
    "truncation": lambda world, client: os.truncate(client.path, client.path.stat().st_size // 2),
    "truncation and regrowth": lambda world, client: (
        os.truncate(client.path, 0),
        fill(client, 12),
    ),
    "replacement": lambda world, client: (client.path.unlink(), fill(client, 10)),
    "same-size rewrite": lambda world, client: rewrite(client.path, b'tokens":400', b'tokens":900'),
    "same-size plan": lambda world, client: rewrite(world.root / "Plans.md", b"TODO", b"done"),
    "a subagent": lambda world, client: client.subagent().end_turn(),
    "a commit": lambda world, client: world.commit("Another"),
    "a damaged cache": lambda world, client: (damage(world, client), client.wake()),
}


def fill(client, calls):
    client.typed(HARNESS)
    for _ in range(calls):
        client.call("Read", {}, {"content": "x" * 100_000})
    client.sleep(prompt=HARNESS)


@pytest.mark.parametrize("change", CHANGES)
def test_a_cached_answer_equals_a_cold_one(world, change):
    world.plan("1 cc:TODO")
    world.commit()
    fill(client := world.client(ago=600), 10)
    time.sleep(0.03)
    now, running = time.time(), Reader(world.root)
    before = contract.status(running.read(now))
    running.save()
    CHANGES[change](world, client)
    answers = [contract.status(reader.read(now)) for reader in (running, Reader(world.root))]
    shutil.rmtree(world.home / "cache")
    assert answers == [contract.status(Reader(world.root).read(now))] * 2
    assert answers[0] != before


def test_the_cache_is_used_private_and_dropped_by_an_upgrade(world, monkeypatch):
    fill(world.client(), 30)
    time.sleep(0.03)
    racers = [
        world.spawn(LOOPDECK, "status", "--json", cwd=world.root, stdout=-1) for _ in range(4)
    ]
    assert {json.load(racer.stdout)["usage"]["output_tokens"] for racer in racers} == {
        31 * 400 + 20
    }
    assert not Reader(world.root).read(patience=0).partial
    assert all(
        stat.S_IMODE(path.stat().st_mode) & 0o77 == 0 for path in world.home.glob("cache/**/*")
    )
    monkeypatch.setattr(cache, "_format", lambda: b"another build")
    assert Reader(world.root).read(patience=0).partial


def test_a_clock_that_jumps_does_not_kill_a_live_loop(world, monkeypatch):
    world.client().start()
    for jump in (-86400, 86400):
        with monkeypatch.context() as patch:
            patch.setattr(time, "time", (time.time() + jump).__float__)
            assert world.loop()["liveness"] == "alive" and world.cli("status").stdout
