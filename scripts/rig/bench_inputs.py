"""Scratch projects for the benchmark."""

import json
import os
import shutil
import sqlite3
import subprocess
import sys
import time
import uuid

from loopdeck.demo import shop
from loopdeck.demo.scribe import Scribe
from loopdeck.sources import processes
from loopdeck.sources.transcript_files import slug

PROMPT = "/harness-loop all --max-cycles 99"


class Scene:
    """A home with one project, whose loop belongs to this process."""

    def __init__(self, home):
        self.home, self.root, self.claude = home, home / "shop", home / ".claude"
        self.session = str(uuid.uuid4())
        self.root.mkdir(parents=True)
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": str(home),
            "CLAUDE_CONFIG_DIR": str(self.claude),
            "XDG_CACHE_HOME": str(home / "cache"),
            "XDG_CONFIG_HOME": str(home / "config"),
            "CLAUDE_PID": str(os.getpid()),
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
        }
        shop.git(self.root, "init", "-q", "-b", "main")
        shop.write_plan(self.root, ["1.1"])
        shop.commit(self.root, "Start")
        self.scribe = self.new_scribe(self.root, self.session)
        self.register(self.root, self.session, os.getpid())

    def new_scribe(self, root, session=None, clock=None):
        name = f"{session or uuid.uuid4()}.jsonl"
        return Scribe(self.claude / "projects" / slug(str(root)) / name, root, clock)

    def register(self, root, session, name):
        entry = {"pid": os.getpid(), "sessionId": session, "cwd": str(root), "startedAt": 1000}
        entry["procStart"] = processes.probe(os.getpid()).start
        (self.claude / "sessions").mkdir(exist_ok=True)
        (self.claude / f"sessions/{name}.json").write_text(json.dumps(entry))

    def sleep(self, scribe=None, reason="MARK-0"):
        scribe = scribe or self.scribe
        given = {"delaySeconds": 3600, "prompt": PROMPT, "reason": reason}
        scribe.schedule(given, time.time() + 3500)
        scribe.end_turn()
        return self

    def generate(self, size):
        options = ["--cwd", self.root, "--size", size, "--session-id", self.session]
        command = [sys.executable, "-m", "rig.gen_transcript", self.claude, *options]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return self.sleep()

    def forget(self):
        shutil.rmtree(self.home / "cache", ignore_errors=True)

    def append(self):
        self.scribe.typed("continue")
        self.scribe.end_turn()

    def long_plan(self, rows=True):
        lines = ["| Task | Description | DoD | Depends | Status |", "|-|-|-|-|-|"] if rows else []
        for n in range(5000):
            marker = "cc:done" if n < 1000 else "cc:TODO"
            row = f"| T{n} | Task number {n} MARK-0 | its tests pass | T{n - 1} | {marker} |"
            lines.append(
                row if rows else f"- [ ] T{n}: Task {n} MARK-0 `{marker}` depends:T{n - 1}"
            )
        (self.root / "Plans.md").write_text("\n".join(lines))
        return self


def one_long_line(scene):
    scene.scribe.call("Bash", {}, {"stdout": "x" * 50_000_000})


def wakeup_far_from_the_end(scene):
    scene.scribe.typed("a long chat during the sleep")
    for _ in range(5000):
        scene.scribe.call("Bash", {}, {"stdout": "y" * 19_000})
    scene.scribe.end_turn()


def old_sessions(scene):
    for number in range(2000):
        scribe = scene.new_scribe(scene.root, clock=time.time() - 86400 - number * 600)
        scribe.typed("hello")
        scribe.call("Read", {}, {"content": "z" * 20_000})
        os.utime(scribe.path, (scribe.now, scribe.now))


def old_sessions_and_no_loop(scene):
    scene.scribe.path.unlink()
    old_sessions(scene)


def subagents(scene):
    for number in range(300):
        folder = scene.scribe.path.with_suffix("") / "subagents"
        agent = Scribe(folder / f"agent-{number}.jsonl", scene.root, time.time() - 600)
        agent.common["isSidechain"] = True
        for _ in range(20):
            agent.call("Read", {}, {"content": "z" * 5000})


def projects(scene):
    for number in range(49):
        shutil.copytree(scene.root, root := scene.home / f"project-{number}")
        scribe = scene.new_scribe(root)
        scribe.typed(PROMPT)
        scene.sleep(scribe)
        scene.register(root, scribe.session_id, number)


def checkpoints(scene):
    now, stamp = time.time(), time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
    (state := scene.root / ".claude/state/loopdeck").mkdir(parents=True)
    rows = (
        {"at": now - 1e5 + n, "loop": 1, "cycle": n, "task": f"T{n}", "title": "A task"}
        | {"result": "done", "summary": "It works"}
        for n in range(100_000)
    )
    (state / "checkpoints.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    (scene.home / ".harness-mem").mkdir()
    with sqlite3.connect(scene.home / ".harness-mem/harness-mem.db") as database:
        database.executescript(
            """CREATE TABLE mem_sessions (session_id PRIMARY KEY, project);
            CREATE TABLE mem_events (event_id PRIMARY KEY, event_type);
            CREATE TABLE mem_observations (event_id, project, session_id, title, content_redacted,
                privacy_tags_json, archived_at, expires_at, created_at);
            CREATE INDEX recent ON mem_observations (project, archived_at, created_at DESC);"""
        )
        for n in range(100_000):
            database.execute("INSERT INTO mem_events VALUES (?, 'checkpoint')", (n,))
            row = (n, str(scene.root), f"Checkpoint {n}", stamp)
            database.execute(
                "INSERT INTO mem_observations VALUES (?,?,'s',?,'','[]',NULL,NULL,?)", row
            )


def commits(scene):
    (scene.root / "tests.json").write_text('[{"name": "a", "passes": true}]')
    shop.commit(scene.root, "Tests")
    first = int(time.time()) - 100_000 * 60
    stream = "".join(
        f"commit refs/heads/main\ncommitter bench <bench@example.invalid> {first + n * 60} +0000\n"
        f"data 5\nWork\n{'from refs/heads/main^0' + chr(10) if n == 0 else ''}\n"
        for n in range(100_000)
    )
    subprocess.run(
        ["git", "fast-import", "--quiet"], input=stream, text=True, cwd=scene.root, check=True
    )


LARGE = {
    "small (2 MB)": lambda scene: None,
    "2 GB transcript": lambda scene: scene.generate("2GB"),
    "one 50 MB line": one_long_line,
    "wake-up 100 MB before the end": wakeup_far_from_the_end,
    "2,000 old sessions": old_sessions,
    "2,000 old sessions, no loop": old_sessions_and_no_loop,
    "300 subagents": subagents,
    "50 projects (--all)": projects,
    "5,000-task table": Scene.long_plan,
    "5,000-task checklist": lambda scene: scene.long_plan(rows=False),
    "100,000 checkpoints": checkpoints,
    "100,000 commits": commits,
}
