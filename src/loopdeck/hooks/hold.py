"""Keeps a wake-up waiting. No request is sent until this returns."""

import os
import signal
import sys
import time
from itertools import count
from pathlib import Path
from typing import Literal

from loopdeck import places
from loopdeck.actions.store import audit, editing_control, editing_controls
from loopdeck.model.control import Control, Hold
from loopdeck.model.loop import Loop
from loopdeck.model.message import Unreadable
from loopdeck.rules.controls import active_pause
from loopdeck.sources import git, processes, stored
from loopdeck.sources.files import read_bytes, stamp

_POLL = 0.1
_SLOW_CHECKS = 5  # polls between looks at the client and the settings


Ending = Literal["resumed", "stopped", "abandoned"]


def hold(root: Path, loop: Loop) -> Ending:
    """Waits for the pause to end, and says how it did."""
    watchdog = signal.alarm(0)
    me = processes.probe(os.getpid())
    assert me
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda *_: sys.exit(0))
    with editing_control(root, loop) as control:
        # Esc kills the hook and starts another for the same wake-up.
        earlier = control.hold if control.hold and control.hold.since > loop.last_at else None
        control.hold = Hold(me.pid, me.start, earlier.since if earlier else time.time())
    if earlier is None:
        audit(root, "held", loop)
    ending = None
    try:
        ending = _wait(root, loop)
    finally:
        _let_go(root, loop, ended=ending is not None)
    signal.alarm(watchdog)
    return ending


def _wait(root: Path, loop: Loop) -> Ending:
    pid = os.environ.get("CLAUDE_PID", "")
    client = processes.probe(int(pid) if pid.isdecimal() else loop.pid)
    parent, was_installed = os.getppid(), _is_installed(root)
    seen: object = ()
    control: Control | None = None
    for poll in count():
        if (current := stamp(root / places.CONTROLS)) != seen:
            seen, control = current, stored.read_controls(root).runs.get(loop.id)
        if control and control.stop_at and control.stop_at > loop.invoked_at:
            return "stopped"
        if active_pause(control, time.time()) is None:
            return "resumed" if control else "abandoned"
        # A killed client does not take its hooks with it.
        if poll % _SLOW_CHECKS == 0 and (
            os.getppid() != parent
            or (client and not processes.is_running(client.pid, client.start))
            or (was_installed and not _is_installed(root))
        ):
            break
        time.sleep(_POLL)
    return "abandoned"


def _is_installed(root: Path) -> bool:
    """`setup --remove` in one worktree takes the hooks from all, and must release them all."""
    try:
        repository = git.find_repository(root)
        home = repository.main_checkout if repository else root
        settings = read_bytes(home / places.LOCAL_SETTINGS)
    except Unreadable:
        return True
    is_whole = settings is None or settings.rstrip().endswith(b"}")  # else it is being rewritten
    return not is_whole or b"loopdeck.hooks" in (settings or b"")


def _let_go(root: Path, loop: Loop, *, ended: bool) -> None:
    if not (root / places.CONTROLS).exists():
        return
    with editing_controls(root) as controls:
        if control := controls.runs.get(loop.id):
            control.released_at = time.time()
            if ended and control.hold and control.hold.pid == os.getpid():
                control.hold, control.pause = None, active_pause(control, time.time())
    if ended:
        audit(root, "released", loop)
