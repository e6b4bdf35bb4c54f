"""A scratch project, with real processes standing in for Claude Code."""

import json
import os
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

from click.testing import CliRunner

from loopdeck.cli.group import loopdeck
from loopdeck.demo import shop
from loopdeck.demo.scribe import Scribe
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import processes
from loopdeck.sources.transcript_files import slug
from loopdeck.text import contract

LOOPDECK = str(Path(sys.executable).with_name("loopdeck"))
POLL = "/loop check the build"
HARNESS = "/harness-loop all"
LOOP_LOCK = ".claude/state/locks/loop-session.lock.d"
NO_SUCH_PID = 4_194_999
HEADER = "| Task | Description | DoD | Depends | Status |\n|---|---|---|---|---|\n"


def table(*rows):
    """Each row is "ID MARKER [DEPENDS]"."""
    cells = [[*row.split(" ", 2), "-"] for row in rows]
    return HEADER + "".join(
        f"| {c[0]} | Do {c[0]} | {c[0]} works | {c[2]} | {c[1]} |\n" for c in cells
    )


def iso(moment):
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def wait_for(condition, seconds=20):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


class Client(Scribe):
    """A session, whose clock starts `ago` seconds back and moves only when told to."""

    def __init__(self, world, ago, cwd, env):
        folder = world.claude / "projects" / slug(str(cwd))
        super().__init__(folder / f"{uuid.uuid4()}.jsonl", cwd, time.time() - ago)
        self.world, self.process = world, world.spawn(env=env)
        self.started_at, self.prompt, self.due = self.now - 10, None, None
        self.register()

    def register(self, **fields):
        entry = {
            "pid": self.process.pid,
            "sessionId": self.session_id,
            "cwd": str(self.cwd),
            "startedAt": self.started_at * 1000,
            "procStart": processes.probe(self.process.pid).start,
            **fields,
        }
        self.world.write(self.world.claude / f"sessions/{self.process.pid}.json", json.dumps(entry))

    def kill(self):
        self.process.kill()
        self.process.wait()

    def resume(self):
        self.kill()
        self.clock = time.time()
        self.process, self.started_at = self.world.spawn(), self.now - 0.01
        self.register()

    def clear(self):
        self.write("cost-state")
        self.path = self.path.with_name(f"{uuid.uuid4()}.jsonl")
        self.session_id = self.path.stem
        self.carry(wakeup={"prompt": self.prompt, "scheduledFor": self.due * 1000})
        self.register()

    def carry(self, **fields):
        self.write("attachment", attachment={"type": "session_cron_carry", "tasks": [], **fields})

    def tick(self, seconds):
        self.clock += seconds
        return self

    def sleep(self, delay=270, prompt=None, due=None, reason="waiting for CI"):
        self.prompt, self.due = prompt or self.prompt, round(due or self.now + delay)
        self.schedule({"delaySeconds": delay, "prompt": self.prompt, "reason": reason}, self.due)
        self.end_turn()
        return self

    def start(self, prompt=POLL, delay=270, **options):
        self.typed(prompt)
        return self.sleep(delay, prompt, **options)

    def wake(self):
        self.clock = max(self.clock, self.due)
        self.deliver(self.prompt, self.fire(self.prompt))
        return self

    def cron(self, expression="* * * * *", due=None, **more):
        self.typed("/loop 1m check")
        result = {"id": "job1", "nextFireAt": (due or self.now + 30) * 1000, **more}
        self.call("CronCreate", {"cron": expression, "prompt": "check"}, result)
        self.end_turn()
        self.prompt = "check"
        return self

    def background(self, job="b1", result=None, **given):
        started = {"backgroundTaskId": job, **(result or {})}
        self.call("Bash", {"command": "make e2e", "description": "e2e", **given}, started)

    def subagent(self, name="a1"):
        agent = Scribe(
            self.path.with_suffix("") / f"subagents/agent-{name}.jsonl", self.cwd, self.now
        )
        agent.common["isSidechain"] = True
        return agent

    @property
    def env(self):
        return {
            "CLAUDE_PID": str(self.process.pid),
            "CLAUDE_CODE_SESSION_ID": self.session_id,
            "CLAUDE_PROJECT_DIR": str(self.cwd),
        }

    def cli(self, *arguments):
        return self.world.cli(*arguments, env=self.env)

    def hook(self, event="UserPromptSubmit", **payload):
        """Starts the installed hook, as Claude Code would."""
        settings = json.loads((self.world.root / ".claude/settings.local.json").read_text())
        command = settings["hooks"][event][-1]["hooks"][0]["command"]
        hook = self.world.spawn(
            "/bin/sh", "-c", command, env=self.env, cwd=self.cwd, stdin=-1, stdout=-1, stderr=-1
        )
        hook.stdin.write(json.dumps({"session_id": self.session_id, **payload}).encode())
        hook.stdin.close()
        return hook

    def fire_hook(self, job="loop"):
        self.clock = None
        self.fired = self.fire(self.prompt, job)
        return self.hook(prompt=self.prompt)


def output_of(hook):
    """What a hook answers. It must do so by itself, with exit 0 and nothing on stderr."""
    assert (hook.wait(20), hook.stderr.read()) == (0, b"")
    return json.loads(hook.stdout.read() or "null")


class World:
    def __init__(self, home):
        self.home, self.claude, self.root = home, home / "claude", home / "shop"
        self.root.mkdir()
        self._children = []

    def close(self):
        for child in self._children:
            if child.poll() is None:
                os.killpg(child.pid, 9)
            child.wait()

    def spawn(self, *command, env=None, **options):
        command = command or ("sleep", "600")
        child = subprocess.Popen(
            command, env=os.environ | (env or {}), start_new_session=True, **options
        )
        self._children.append(child)
        return child

    def client(self, ago=60, cwd=None, env=None):
        return Client(self, ago, cwd or self.root, env)

    def write(self, name, content):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = content if isinstance(content, str | bytes) else json.dumps(content)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def plan(self, *rows):
        return self.write("Plans.md", table(*rows))

    def config(self, text):
        return self.write(self.home / "config/loopdeck/config.toml", text)

    def commit(self, subject="Work", at=None):
        if not (self.root / ".git").exists():
            shop.git(self.root, "init", "-q", "-b", "main")
        return shop.commit(self.root, subject, at)

    def plugin_lock(self, pid=NO_SUCH_PID, ago=30, session="unknown"):
        meta = {"pid": pid, "session_id": session, "started_at": iso(time.time() - ago), "args": ""}
        self.write(f"{LOOP_LOCK}/meta.json", meta)

    def runner(self, status="waiting", genuine=True, **fields):
        script = self.write(self.home / "codex-loop.sh", "while :; do sleep 1; done")
        command = ("sh", str(script), "run", "--run-id", "r1") if genuine else ()
        process = self.spawn(*command, env={"PROJECT_ROOT": str(self.root)})
        now = iso(time.time())
        run = {"run_id": "r1", "status": status, "pid": process.pid, "delay_seconds": 270}
        self.write(
            ".claude/state/codex-loop/run.json",
            run | {"started_at": now, "updated_at": now} | fields,
        )
        return process

    def status(self, now=None):
        return json.loads(contract.encode(contract.status(Reader(self.root).read(now))))

    def loop(self, now=None):
        return self.status(now)["loop"]

    def alerts(self, now=None):
        """The codes of those that need a person."""
        return [a["code"] for a in self.status(now)["alerts"] if a["severity"] != "info"]

    def cli(self, *arguments, env=None):
        arguments = ["-C", str(self.root), *arguments]
        return CliRunner().invoke(loopdeck, arguments, env=env, catch_exceptions=False)

    def run(self, *arguments, env=None):
        """As a process of its own."""
        return subprocess.run(
            [LOOPDECK, *arguments],
            cwd=self.root,
            env=os.environ | (env or {}),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=60,
        )
