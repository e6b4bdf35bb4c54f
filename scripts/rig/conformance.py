"""Reads every plan, test list, note and recording in a folder, and compares with its labels."""

import json
import os
import shutil
import sqlite3
import sys
from pathlib import Path

from click.testing import CliRunner

from loopdeck.cli.group import loopdeck
from loopdeck.model.plan import STATES
from loopdeck.model.process import Process
from loopdeck.model.run import Session
from loopdeck.rules.fold import fold
from loopdeck.rules.prices import tokens_of
from loopdeck.rules.spending import session_usage
from loopdeck.snapshot.reader import Reader
from loopdeck.sources.transcript import parse_lines
from loopdeck.sources.transcript_files import slug
from loopdeck.text import contract
from rig import readings
from rig.replay import at, jsonl, replay, staged

LATER = at("10:30:00")


def pick(document, path):
    for key in path.split("."):
        if isinstance(document, list):
            document = document[int(key)] if int(key) < len(document) else None
        elif document is not None:
            document = document[key]
    return document


def compare(status, expected):
    return {path: pick(status, path) for path in expected}, expected


def folded(data):
    session = Session()
    fold(session, parse_lines(memoryview(data)))
    return session


def corpus(folder):
    labels = json.loads((folder / "expected.json").read_text())
    for name, label in labels["plans"].items():
        with staged() as stage:
            shutil.copyfile(folder / "plans" / name, stage.root / "Plans.md")
            counts = {state: label.get(state, 0) for state in STATES}
            yield name, *compare(stage.status(LATER), {"plan.counts": counts})
    for name, label in labels["tests"].items():
        with staged() as stage:
            shutil.copyfile(folder / "tests" / name, stage.root / label["filename"])
            counts = {f"tests.{key}": label[key] for key in ("passing", "failing", "not_started")}
            yield name, *compare(stage.status(LATER), counts)
    for name, (title, steps) in readings.NOTES.items():
        with staged() as stage:
            shutil.copyfile(
                folder / "progress" / name, stage.root / labels["progress"][name]["filename"]
            )
            note = stage.status(LATER)["progress"]
            yield name, (title in note["title"], len(note["next_steps"])), (True, steps)
    for name, label in labels["transcripts"].items():
        session = folded((folder / "transcripts" / name).read_bytes())
        used = tokens_of(session_usage(session))
        truth = label["usage_once_per_message_id"]
        keys = (
            "input_tokens",
            "output_tokens",
            "cache_read_input_tokens",
            "ephemeral_1h_input_tokens",
        )
        found = (used.input, used.output, used.cache_read, used.write_1h, session.jobs)
        yield name, found, (*(truth[key] for key in keys), {})


def claude_code(folder):
    scenarios = sorted(path.name for path in folder.iterdir() if path.is_dir())
    yield "every scenario has a reading", scenarios, sorted(readings.CLAUDE_CODE)
    for name, moments in readings.CLAUDE_CODE.items():
        for moment, expected in moments.items():
            with staged() as stage:
                replay(stage, folder / name, at(moment))
                yield (
                    f"{name} at {moment}",
                    *compare(stage.status(at(moment)), expected | {"problems": []}),
                )
        for path in sorted((folder / name).glob("projects/*/*.jsonl")):
            yield f"{name}/{path.stem[:8]} cut off", cuts_that_differ(path), []

    sessions = [folded(path.read_bytes()) for path in folder.glob("cache-ttl/projects/*/*.jsonl")]
    lifetimes = [session.cache.lifetime for session in sorted(sessions, key=lambda s: s.last_at)]
    yield "cache-ttl runs", lifetimes, readings.CACHE_TTL_RUNS
    slugs = sorted(slug(f"/home/dev/{name}") for name in readings.SLUGS)
    yield "slugs", slugs, sorted(os.listdir(folder / "slugs/projects"))
    with staged() as stage:
        os.environ["CLAUDE_CODE_TASK_LIST_ID"] = "my list/1"
        for name, task in jsonl(folder / "task-list/files.jsonl")[-1]["files"].items():
            if "/tasks/" in name:
                (path := stage.claude / name.removeprefix(".claude/")).parent.mkdir(
                    parents=True, exist_ok=True
                )
                path.write_text(json.dumps(task))
        expected = {"task_list.tasks.0.state": "wip", "task_list.tasks.1.needs": ["1"]}
        yield "task-list files", *compare(stage.status(LATER), expected)


def cuts_that_differ(path):
    """Grows the file a line at a time. A half-written line must change nothing, in a warm reader
    or a cold one."""
    faults = []
    with staged() as stage:
        live = stage.put_transcript(path.name, [])
        stage.register(path.stem, at("09:00:00"))
        warm = Reader(stage.root)
        for number, line in enumerate(
            path.read_text().replace("/home/dev/project", str(stage.root)).splitlines(keepends=True)
        ):
            before, data = contract.status(warm.read(LATER)), line.encode()
            with live.open("ab", buffering=0) as file:
                file.write(data[: len(data) // 2])
                if contract.status(Reader(stage.root).read(LATER)) != before:
                    faults.append(number)
                warm.read(LATER)
                file.write(data[len(data) // 2 :])
    return faults


def harness(folder):
    for name, (alive, expected) in readings.RUNNER.items():
        with staged() as stage:
            stage.copy_project(folder / name)
            now = at((folder / name / "captured-at.txt").read_text()[11:19])
            pid = json.loads((stage.root / ".claude/state/codex-loop/run.json").read_text())["pid"]
            if alive:
                stage.alive[pid] = Process(pid, "1", now - 60)
            yield (
                name,
                *compare(stage.status(now), expected | {"loop.kind": "runner", "problems": []}),
            )
    for name, expected in readings.PLUGIN.items():
        with staged() as stage:
            stage.copy_project(folder / name)
            yield name, *compare(stage.status(LATER), expected)
    with staged() as stage:
        stage.copy_project(folder / "lock-no-trap")
        replay(stage, folder.parent / "claude-code/loop-harness-skill", at("09:57:00"))
        stage.register(next(stage.claude.glob("projects/*/*.jsonl")).stem, at("09:50:00"))
        expected = {"locks.0.verdict": "uncertain", "alerts.0.code": "lock_will_block"}
        yield "lock-no-trap beside its loop", *compare(stage.status(at("09:57:00")), expected)
    with staged() as stage:
        stage.copy_project(folder / "plans-named")
        os.environ["HARNESS_PLAN_NAME"] = "escape"
        expected = {"plan": None, "problems.0.message": "leads outside the project"}
        yield "plans-named escape", *compare(stage.status(LATER), expected)
    with staged() as stage:
        shutil.copyfile(folder / "plans-edge/edge.md", stage.root / "Plans.md")
        ids = [task["id"] for task in stage.status(LATER)["plan"]["tasks"]]
        yield "plans-edge", (len(ids), "9.9" in ids), (17, False)
    yield from plateaus(folder / "plateau")
    yield from memory(folder / "harness-mem/harness-mem.db")


def plateaus(folder):
    for case in json.loads((folder / "expected.json").read_text()):
        with staged() as stage:
            (log := stage.root / ".claude/state/review-calibration.jsonl").parent.mkdir(
                parents=True
            )
            shutil.copyfile(folder / case["file"], log)
            result = CliRunner().invoke(loopdeck, ["-C", str(stage.root), "plateau", case["task"]])
            printed = dict(line.split(": ", 1) for line in result.stdout.splitlines())
            keys = ("status", "entries", "jaccard_avg")
            found = (result.exit_code, *(printed.get(key.upper()) for key in keys))
            yield f"plateau {case['task']}", found, (case["exit"], *(case[key] for key in keys))


def memory(database):
    with staged() as stage:
        copy = os.environ["HARNESS_MEM_DB_PATH"] = str(stage.folder / "mem.db")
        shutil.copyfile(database, copy)
        with sqlite3.connect(copy) as connection:
            for table in ("mem_observations", "mem_sessions"):
                moved = (str(stage.root), "/home/dev/shop")
                connection.execute(f"UPDATE {table} SET project = ? WHERE project = ?", moved)
        tasks = [row["task"] for row in stage.status(LATER)["checkpoints"]]
        yield "harness-mem", tasks, ["1.4", "1.3", "1.2", "1.1"]


def main(folder):
    shared, passed, failed = Path(folder).resolve(), 0, 0
    for checks in (
        corpus(shared / "corpus"),
        claude_code(shared / "recordings/claude-code"),
        harness(shared / "recordings/harness"),
    ):
        for name, found, expected in checks:
            passed, failed = passed + (found == expected), failed + (found != expected)
            if found != expected:
                print(f"{name}:\n  found    {found}\n  expected {expected}")
    print(f"conformance: {passed} passed, {failed} failed")
    sys.exit(bool(failed))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 2 else sys.exit("usage: scripts/conformance DIR")
