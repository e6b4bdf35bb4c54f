"""Writes a transcript in Claude Code's format, with token counts that follow its cache."""

import json
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from loopdeck.model.usage import LIFETIME_SECONDS

Json = dict[str, Any]


class Scribe:
    def __init__(self, path: Path, cwd: Path, clock: float | None = None) -> None:
        """`clock` is the time that records are stamped with; `None` follows the real one."""
        self.path, self.cwd, self.clock = path, cwd, clock
        self.session_id = path.stem
        self.model, self.lifetime = "claude-opus-5-6", "5m"
        self.common: Json = {"version": "2.1.358", "entrypoint": "cli", "isSidechain": False}
        self._context, self._cached, self._requested_at = 24_000, 0, 0.0
        path.parent.mkdir(parents=True, exist_ok=True)

    @property
    def now(self) -> float:
        return time.time() if self.clock is None else self.clock

    def write(self, kind: str, **fields: Any) -> str:
        stamp = datetime.fromtimestamp(self.now, UTC).isoformat(timespec="milliseconds")
        record = {
            "type": kind,
            "uuid": str(uuid.uuid4()),
            "timestamp": stamp.replace("+00:00", "Z"),
            "cwd": str(self.cwd),
            "sessionId": self.session_id,
            **self.common,
            **fields,
        }
        with self.path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record, separators=(",", ":")) + "\n")
        return str(record["uuid"])

    def user(self, content: object, **fields: Any) -> None:
        self.write("user", message={"role": "user", "content": content}, **fields)

    def typed(self, text: str) -> None:
        self.user(text, origin={"kind": "human"})

    def reply(self, block: Json, output: int = 400) -> None:
        warm = self.now - self._requested_at <= LIFETIME_SECONDS[self.lifetime]
        read = self._cached if warm else 0
        written = self._context - read
        usage = {
            "input_tokens": 4,
            "output_tokens": output,
            "cache_read_input_tokens": read,
            "cache_creation_input_tokens": written,
            "cache_creation": {f"ephemeral_{self.lifetime}_input_tokens": written},
        }
        self._cached, self._requested_at = self._context, self.now
        self._context += output
        message = {
            "id": f"msg_{uuid.uuid4().hex}",
            "role": "assistant",
            "model": self.model,
            "content": [block],
            "stop_reason": "tool_use" if block["type"] == "tool_use" else "end_turn",
            "usage": usage,
        }
        self.write("assistant", message=message, promptCacheRequested=self.lifetime)

    def begin_call(self, tool: str, given: Json, output: int = 400) -> str:
        call = f"toolu_{uuid.uuid4().hex}"
        self.reply({"type": "tool_use", "id": call, "name": tool, "input": given}, output)
        return call

    def end_call(self, call: str, result: Json | None = None, error: str | None = None) -> None:
        block = {"type": "tool_result", "tool_use_id": call, "content": error or "ok"}
        self.user([block | {"is_error": error is not None}], toolUseResult=error or result or {})

    def call(
        self, tool: str, given: Json, result: Json | None = None, error: str | None = None
    ) -> None:
        self.end_call(self.begin_call(tool, given), result, error)

    def schedule(self, given: Json, due: float, delay: int | None = None) -> None:
        result = {"scheduledFor": due * 1000, "clampedDelaySeconds": delay or given["delaySeconds"]}
        self.call("ScheduleWakeup", given, result)

    def stop(self) -> None:
        self.call("ScheduleWakeup", {"stop": True}, {"scheduledFor": 0, "stopped": True})

    def end_turn(self, text: str = "Done for now.") -> None:
        self.reply({"type": "text", "text": text}, 20)
        if self.common["entrypoint"] == "cli":
            self.write("system", subtype="turn_duration")

    def fire(self, prompt: str, job: str = "loop") -> str:
        self.write("queue-operation", operation="enqueue", content=prompt)
        self.write("queue-operation", operation="dequeue")
        return self.write("system", subtype="scheduled_task_fire", taskId=job, prompt=prompt)

    def deliver(self, prompt: str, fire: str, job: str = "loop") -> None:
        self.user(prompt, wakeupSource="loop_wakeup", scheduledTaskId=job, scheduledFireId=fire)

    def blocked(self, reason: str) -> None:
        ending = {"ending": {"kind": "blocked_by_hook", "reason": reason}}
        self.write("system", subtype="informational", promptSubmitEnding=ending)

    def notice(self, job: str, status: str, summary: str = "") -> str:
        """Queues the end of a background job, and returns the prompt that announces it."""
        text = f"<task-id>{job}</task-id><status>{status}</status><summary>{summary}</summary>"
        text = f"<task-notification>{text}</task-notification>"
        self.write("queue-operation", operation="enqueue", content=text)
        self.write("queue-operation", operation="dequeue")
        return text

    def compact(self) -> None:
        self._context, self._cached = 24_000, 0
        self.write("system", subtype="compact_boundary", compactMetadata={"postTokens": 24_000})
