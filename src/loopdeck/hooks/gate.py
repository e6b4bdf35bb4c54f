"""Decides what becomes of a wake-up: let it through, hold it, block it, or change its delay."""

import json
import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from loopdeck.actions import locks
from loopdeck.actions.store import audit, editing_control, forget_finished
from loopdeck.hooks.hold import hold
from loopdeck.model.control import Controls, Guard, Pause
from loopdeck.model.loop import Loop
from loopdeck.model.message import Refusal
from loopdeck.model.run import STOP_SIGNATURE, Session
from loopdeck.model.settings import Guards
from loopdeck.rules import controls as rules
from loopdeck.rules.state import choose
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import processes, stored
from loopdeck.sources.transcript import NOTIFICATION, PROMPT_LIMIT
from loopdeck.text import say, use_language

Json = dict[str, Any]
_FIRE_RECORD_LAG = 0.3  # it reaches the disk after the hook has started
_SLOW_DISK = 2.0
_PATIENCE = 30


def answer(name: str, data: bytes, roots: list[str], started: float) -> bytes:
    # Claude Code waits a year for this hook, so only a hold may take long.
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.alarm(_PATIENCE)
    payload = json.loads(data)
    for root in roots:
        gate = _Gate(Path(root), payload["session_id"], started)
        output = {"prompt": gate.on_prompt, "pace": gate.on_scheduling}[name](payload)
        if output:
            return json.dumps(output).encode()
        if gate.loop:
            break
    return b""


class _Gate:
    def __init__(self, root: Path, session_id: str, started: float) -> None:
        self._root, self._session_id, self._started = root, session_id, started
        self._reader = Reader(root, session_id)
        self.loop: Loop | None = None
        self._session = Session()
        self._controls = Controls()

    def _look(self) -> None:
        runs = self._reader.runs()
        self._reader.save()
        self.loop = choose([loop for loop in runs.loops if loop.live], self._session_id)
        own = (t.session for t in runs.transcripts if t.session_id == self._session_id)
        self._session = next(own, self._session)
        with suppress(Refusal):
            self._controls = stored.read_controls(self._root)
            forget_finished(self._root, self._controls, runs.loops)

    def on_scheduling(self, payload: Json) -> Json | None:
        given = payload["tool_input"]
        if payload.get("agent_id") or given.get("stop") or "delaySeconds" not in given:
            return None
        self._look()
        if not (self.loop and self.loop.control and self.loop.control.pace):
            return None
        # The whole input is replaced, not merged.
        updated = given | {"delaySeconds": self.loop.control.pace.seconds}
        return {"hookSpecificOutput": {"hookEventName": "PreToolUse", "updatedInput": updated}}

    def on_prompt(self, payload: Json) -> Json | None:
        prompt = payload["prompt"][:PROMPT_LIMIT].strip()
        if prompt.startswith(NOTIFICATION):
            return None
        self._look()
        stopped_jobs = {job for c in self._controls.runs.values() for job in c.stop_crons}
        asked = self.loop and (self.loop.pause != "off" or self.loop.stop != "off")
        guarded = self._reader.settings().guards != Guards() and self._may_be_wakeup(prompt)
        if not (asked or guarded or stopped_jobs):
            return None

        guard = self._tripped_guard() if guarded and not asked else None
        is_wakeup = bool(asked or guard or stopped_jobs) and self._is_wakeup(prompt)
        fires = (fire for fire in self._session.fires if prompt in fire.prompts)
        if any(fire.job_id in stopped_jobs for fire in fires):
            return self._refusal()
        if not (is_wakeup and (loop := self.loop)):
            return None
        ending = "stopped" if loop.stop != "off" else None
        if not ending and loop.pause != "off":
            ending = hold(self._root, loop)
            guard = self._tripped_guard() if ending == "resumed" else None
        if guard and ending != "stopped":
            with editing_control(self._root, loop) as control:
                control.pause = Pause(time.time(), guard=guard)
            audit(self._root, "guard", loop, guard)
            ending = hold(self._root, loop)
        return self._stop(loop) if ending == "stopped" else None

    def _may_be_wakeup(self, prompt: str) -> bool:
        """Spares a typed prompt the reading of the whole project."""
        loop = self.loop
        return loop is not None and bool(
            loop.crons
            or self._session.fires
            or rules.is_expected(prompt, loop)
            or rules.is_due(loop, time.time())
        )

    def _tripped_guard(self) -> Guard | None:
        if self.loop is None or self._reader.settings().guards == Guards():
            return None
        self._reader.wanted = self.loop.id
        view = self._reader.read()
        self._reader.save()
        return next((reading.name for reading in view.guards if reading.tripped), None)

    def _is_wakeup(self, prompt: str) -> bool:
        if not self._session.unattended:
            time.sleep(max(self._started + _FIRE_RECORD_LAG - time.monotonic(), 0))
        while True:
            self._look()
            loop, session, now = self.loop, self._session, time.time()
            if loop is None:
                return False
            if rules.is_wakeup(prompt, loop, session, now):
                return True
            awaited = (
                rules.is_expected(prompt, loop) and rules.is_due(loop, now) and not session.fires
            )
            if not awaited or time.monotonic() > self._started + _SLOW_DISK:
                return False
            time.sleep(0.1)

    def _stop(self, loop: Loop) -> Json:
        with suppress(Refusal):  # the stop holds even if it cannot be written down
            with editing_control(self._root, loop) as control:
                control.pause, control.stop_crons = None, list(loop.crons)
            audit(self._root, "stopped", loop)
            if client := processes.probe(loop.pid):
                locks.release(self._root, client)
        return self._refusal()

    def _refusal(self) -> Json:
        use_language(self._reader.settings().display.language)
        return {"decision": "block", "reason": f"{STOP_SIGNATURE} {say('hook.stopped')}"}
