"""Stands in for Claude Code: runs /loopdeck's cycles, and obeys whatever hooks are installed."""

import json
import os
import random
import shutil
import signal
import subprocess
import sys
import threading
import time
import uuid
from contextlib import suppress
from pathlib import Path

from loopdeck import places
from loopdeck.actions import locks, setup
from loopdeck.cycle.steps import Steps, caller
from loopdeck.demo import past, shop
from loopdeck.demo.scribe import Json, Scribe
from loopdeck.model.cycle import ResumePack, Sleep
from loopdeck.model.message import Refusal
from loopdeck.rules.arguments import parse_prompt
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import claude_settings, processes
from loopdeck.sources.transcript_files import slug
from loopdeck.text import for_model, say

_STEP = 30  # seconds that a tool call takes, before the speed-up
_BETWEEN_LOOPS = 30


class Simulator:
    def __init__(self, root: Path, speed: float) -> None:
        self._root, self._speed = root, speed
        self._claude = Path(places.claude_dir())
        session = str(uuid.uuid4())
        self._scribe = Scribe(
            self._claude / "projects" / slug(str(root)) / f"{session}.jsonl", root
        )
        self._started_at = time.time() - past.LENGTH - 60
        self._done: list[str] = []
        os.environ.update(
            CLAUDE_PID=str(os.getpid()),
            CLAUDE_CODE_SESSION_ID=session,
            CLAUDE_PROJECT_DIR=str(root),
        )

    def run(self) -> None:
        now = round(time.time())
        wakeup = self._prepare(now)
        print("ready", flush=True)
        while True:
            while wakeup and self._wake(*wakeup):
                wakeup = self._cycle(wakeup[0])
            time.sleep(_BETWEEN_LOOPS)  # then somebody starts it again
            if len(self._done) >= len(shop.TASKS) - 1:
                self._done = []
                shop.write_plan(self._root, [])
                shop.write_progress(self._root, [])
                shop.commit(self._root, "Start over", time.time() - 2)
            self._scribe.typed(prompt := "/loopdeck all --max-cycles 16")
            wakeup = self._cycle(prompt)

    def _prepare(self, now: float) -> tuple[str, float] | None:
        sleep = 270 / self._speed
        self._done, prompt = past.write_past(self._root, self._scribe, now, sleep)
        past.leave_a_stale_lock(self._root, self._started_at - 3600)
        self._register("idle")
        setup.install(self._root, say("hook.holding"))
        locks.take(Reader(self._root), caller(), self._scribe.session_id, "all")
        return prompt, now + sleep

    def _register(self, status: str) -> None:
        entry = {
            "pid": os.getpid(),
            "sessionId": self._scribe.session_id,
            "cwd": str(self._root),
            "startedAt": self._started_at * 1000,
            "procStart": caller().start,
            "pidDomain": processes.pid_domain(),
            "status": status,
            "statusUpdatedAt": time.time() * 1000,
        }
        if not caller().start.isdecimal():  # only the start time identifies it on this system
            del entry["procStart"]
        path = self._claude / "sessions" / f"{os.getpid()}.json"
        path.parent.mkdir(exist_ok=True)
        path.with_suffix(".new").write_text(json.dumps(entry))
        path.with_suffix(".new").replace(path)

    def _settings(self) -> Json:
        with suppress(Refusal):
            return claude_settings.read_settings(self._root / places.LOCAL_SETTINGS)
        return {}

    def _hooks(self, event: str, **payload: object) -> Json:
        given = json.dumps(
            {"session_id": self._scribe.session_id, "hook_event_name": event, **payload}
        )
        answer: Json = {}
        for group in claude_settings.groups_of(self._settings(), event):
            for hook in filter(claude_settings.interpreter_of, group["hooks"]):
                done = subprocess.run(
                    hook["command"],
                    shell=True,
                    cwd=self._root,
                    input=given,
                    text=True,
                    capture_output=True,
                )
                answer |= json.loads(done.stdout or "{}")
        return answer

    def _wake(self, prompt: str, due: float) -> bool:
        time.sleep(max(due - time.time(), 0))
        fire = self._scribe.fire(prompt)
        self._register("busy")
        answer = self._hooks("UserPromptSubmit", prompt=prompt)
        if answer.get("decision") == "block":
            self._scribe.blocked(answer["reason"])
            self._register("idle")
            return False
        self._scribe.deliver(prompt, fire)
        return True

    def _cycle(self, prompt: str) -> tuple[str, float] | None:
        scribe, wakeup = self._scribe, None
        self._register("busy")
        scribe.lifetime = self._settings().get("promptCacheTtl", "5m")
        step: object = None
        with suppress(Refusal):
            step = Steps(self._root).begin(parse_prompt(prompt)[1])
            if isinstance(step, ResumePack) and step.task:
                summary = self._work(step.task.label, step.task.title)
                step = Steps(self._root).end("done", summary)
        if isinstance(step, Sleep):
            given = for_model.as_json(step)["schedule_wakeup"]
            answer = self._hooks("PreToolUse", tool_name="ScheduleWakeup", tool_input=given)
            delay = answer.get("hookSpecificOutput", {}).get("updatedInput", given)["delaySeconds"]
            wakeup = step.prompt, round(time.time() + delay / self._speed + 0.5)
            scribe.schedule(given, wakeup[1], delay)
        else:
            scribe.stop()
        scribe.end_turn()
        self._register("idle")
        return wakeup

    def _work(self, task: str, title: str) -> str:
        job = uuid.uuid4().hex[:9]
        output = self._claude / f"{job}.output"
        started = {"backgroundTaskId": job, "backgroundOutputPath": str(output)}
        self._scribe.call(
            "Bash", {"command": "make e2e", "description": "End-to-end tests"}, started
        )
        for number, (tool, given) in enumerate(past.steps_for(task), 1):
            output.write_text(f"{number * 12} passed\n")
            call = self._scribe.begin_call(tool, given, random.randint(3000, 14000))
            time.sleep(_STEP / self._speed)
            self._scribe.end_call(call)
        self._scribe.notice(job, "completed")
        if task in shop.TASKS and task not in self._done:
            self._done.append(task)
        shop.write_progress(self._root, self._done)
        shop.commit(self._root, f"{task} {title}")
        return f"{title} works, and its test passes."


def _end_with_parent() -> None:
    """The pipe closes however the cockpit ends, even by SIGKILL."""
    os.read(0, 1)
    signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGTERM)


def main() -> None:
    root, speed = Path(sys.argv[1]), float(sys.argv[2])
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    threading.Thread(target=_end_with_parent, daemon=True).start()
    try:
        Simulator(root, speed).run()
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.killpg(os.getpid(), signal.SIGTERM)  # this process leads a group: itself and its hooks
        for _ in range(20):  # a dying hook may write once more
            shutil.rmtree(root.parent, ignore_errors=True)
            time.sleep(0.05)
            if not root.parent.exists():
                break


if __name__ == "__main__":
    main()
