"""Signals the plugin's runner, once its pid is known to be this project's runner."""

import os
import signal
import time
from pathlib import Path

import msgspec

from loopdeck.actions import files
from loopdeck.model.loop import Loop
from loopdeck.model.message import Refusal
from loopdeck.sources import processes
from loopdeck.sources.files import decode, parse_json
from loopdeck.sources.runner import RUN_FILE, read_runner


def _signal(root: Path, loop: Loop, number: signal.Signals) -> None:
    # run.json comes with the repository, and can name any process.
    if not loop.pid or processes.runner_project(loop.pid) != str(root):
        raise Refusal("steer.not_the_runner", pid=loop.pid)
    try:
        os.kill(loop.pid, number)
    except OSError as error:
        raise Refusal("steer.signal_failed", pid=loop.pid, error=error.strerror) from error


def _is_waiting(root: Path, loop: Loop) -> bool:
    file = read_runner(root)
    return file is not None and (file.run_id, file.status) == (loop.id, "waiting")


def suspend(root: Path, loop: Loop) -> None:
    _signal(root, loop, signal.SIGSTOP)
    waiting = False
    try:
        waiting = _is_waiting(root, loop)
    finally:
        if not waiting:  # it began a cycle just before the signal
            carry_on(root, loop)
    if not waiting:
        raise Refusal("steer.runner_busy")


def carry_on(root: Path, loop: Loop) -> None:
    _signal(root, loop, signal.SIGCONT)


def ask_to_stop(root: Path, loop: Loop) -> None:
    def flagged(old: bytes) -> bytes:
        run = parse_json(root / RUN_FILE, decode(old), dict[str, object])
        if run.get("status") != "waiting":  # mid-job, the flag would cancel the job
            raise Refusal("steer.runner_busy")
        run["stop_requested_at"] = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())
        return msgspec.json.format(msgspec.json.encode(run)) + b"\n"

    files.rewrite(root, RUN_FILE, flagged)
    if loop.state == "paused":
        carry_on(root, loop)
