"""The hour that the demo's loop has behind it when the cockpit opens."""

import os
import random
from pathlib import Path

import msgspec

from loopdeck import places
from loopdeck.actions import files
from loopdeck.cycle.steps import loop_prompt
from loopdeck.demo import shop
from loopdeck.demo.scribe import Json, Scribe
from loopdeck.model.checkpoint import CycleRecord
from loopdeck.model.control import AuditEntry, Options

OPTIONS = Options(max_cycles=16)
# For each cycle: its minutes of work, and how long its successor was held by a pause.
_CYCLES = ((6, 0), (9, 0), (4, 11), (12, 0), (7, 0))
_DELAY = 270
LENGTH = sum(60 * (work + held) + _DELAY for work, held in _CYCLES) - _DELAY


def steps_for(task: str) -> list[tuple[str, Json]]:
    module = shop.TASKS.get(task, ("work",))[0].lower().replace(" ", "_")
    return [
        ("Read", {"file_path": f"src/{module}.py"}),
        ("Edit", {"file_path": f"src/{module}.py"}),
        ("Bash", {"command": f"pytest tests/test_{module}.py"}),
    ]


def write_past(root: Path, scribe: Scribe, now: float, sleep: float) -> tuple[list[str], str]:
    """Leaves the loop asleep for `sleep` seconds. Returns the finished tasks and its prompt."""
    started = scribe.clock = now - LENGTH
    done: list[str] = []
    shop.git(root, "init", "-q", "-b", "main")
    shop.write_plan(root, done)
    shop.write_progress(root, done)
    shop.commit(root, "Plan the shop", started - 600)
    prompt, dice = f"/loopdeck all --max-cycles {OPTIONS.max_cycles}", random.Random(7)
    scribe.typed(prompt)
    for (minutes, held), task in zip(_CYCLES, shop.TASKS, strict=False):
        for tool, given in steps_for(task) * minutes:
            call = scribe.begin_call(tool, given, dice.randint(300, 1900))
            scribe.clock = scribe.now + 20
            scribe.end_call(call)
        done.append(task)
        title, dod, _ = shop.TASKS[task]
        shop.write_plan(root, done)
        shop.write_progress(root, done)
        record = CycleRecord(
            at=scribe.now,
            loop=started,
            cycle=len(done),
            task=task,
            title=title,
            result="done",
            summary=f"Checked that {dod}.",
            commit=shop.commit(root, f"{task} {title}", scribe.now - 1),
        )
        _append(root, places.CHECKPOINT_LOG, record)
        prompt, last = loop_prompt(OPTIONS, len(done)), len(done) == len(_CYCLES)
        due = scribe.now + (sleep if last else _DELAY)
        scribe.schedule(
            {"delaySeconds": _DELAY, "prompt": prompt, "reason": f"{title} is done"}, due
        )
        scribe.end_turn()
        if not last:
            scribe.clock = due
            fire = scribe.fire(prompt)
            scribe.clock = due + held * 60
            if held:
                run = f"run-{round(started * 1000)}"
                _append(root, places.AUDIT_LOG, AuditEntry(at=due, action="held", run=run))
                _append(
                    root, places.AUDIT_LOG, AuditEntry(at=scribe.now, action="released", run=run)
                )
                scribe.compact()
            scribe.deliver(prompt, fire)
    scribe.clock = None
    return done, prompt


def _append(root: Path, name: str, row: object) -> None:
    files.append_line(root, name, msgspec.json.encode(row))


def leave_a_stale_lock(root: Path, at: float) -> None:
    """So that `x` has something to release. No process has so high an id."""
    folder = f"{places.LOCKS}/codex-loop.lock.d"
    files.write(root, f"{folder}/pid", b"4194999\n")
    os.utime(root / folder, (at, at))
