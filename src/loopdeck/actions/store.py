"""Writes the controls and the audit log."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from loopdeck import places
from loopdeck.actions import files
from loopdeck.model.control import Action, AuditEntry, Control, Controls
from loopdeck.model.loop import Loop
from loopdeck.model.message import Refusal, Unreadable
from loopdeck.model.units import DAY, MINUTE
from loopdeck.sources import processes, stored

_CRON_LIFETIME = 30 * DAY


def audit(root: Path, action: Action, loop: Loop | None = None, detail: str = "") -> None:
    """The action has been taken by now, so a log that cannot be written does not undo it."""
    text = os.fsencode(detail).decode(errors="replace")
    entry = AuditEntry(at=time.time(), action=action, run=loop.id if loop else None, detail=text)
    with suppress(Refusal):
        files.append_line(root, places.AUDIT_LOG, msgspec.json.encode(entry))


@contextmanager
def editing_controls(root: Path) -> Iterator[Controls]:
    with files.exclusively(root, "controls"):
        try:
            controls = stored.read_controls(root)
        except Unreadable as error:
            if error.cause.code == stored.NEWER:
                raise
            controls = Controls()  # no hook could obey it either
        yield controls
        if controls.runs:
            files.write(root, places.CONTROLS, msgspec.json.encode(controls))
        else:  # the hook's quickest way out
            files.delete(root, places.CONTROLS)


@contextmanager
def editing_control(root: Path, loop: Loop) -> Iterator[Control]:
    with editing_controls(root) as controls:
        control = controls.runs.get(loop.id)
        if control is None or control.client_started_at not in (None, loop.client_started_at):
            control = controls.runs[loop.id] = Control()
        control.sessions = list(loop.sessions)
        control.pid = loop.pid if loop.liveness == "alive" else None
        control.client_started_at = loop.client_started_at
        yield control


def forget_finished(root: Path, controls: Controls, loops: list[Loop]) -> None:
    """Drops the controls that can no longer matter, so that hooks have nothing to do again."""
    now, known = time.time(), {loop.id: loop for loop in loops}

    def is_spent(run: str, control: Control) -> bool:
        if control.stop_crons:  # --resume brings a fixed-interval job back
            return now - (control.stop_at or 0) > _CRON_LIFETIME
        if loop := known.get(run):
            if not loop.live:
                return now - loop.last_at > MINUTE  # a Stop hook can still carry its turn on
            asks = control.pause or control.pace or control.stop_at or control.overridden
            return not (asks or control.hold) and now - (control.released_at or 0) > 5 * MINUTE
        return processes.probe(control.pid) is None

    if any(is_spent(*entry) for entry in controls.runs.items()):
        with editing_controls(root) as current:
            current.runs = {run: c for run, c in current.runs.items() if not is_spent(run, c)}
