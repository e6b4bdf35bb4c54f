"""Pause, resume, pace and stop. Each only asks; the hook or the transcript confirms."""

import time
from pathlib import Path

from loopdeck.actions import runner
from loopdeck.actions.store import audit, editing_control
from loopdeck.model.control import Pace, Pause
from loopdeck.model.loop import Loop
from loopdeck.model.message import Message, Refusal, msg
from loopdeck.model.picture import Snapshot
from loopdeck.model.usage import LIFETIME_SECONDS
from loopdeck.rules.alerts import is_forgotten
from loopdeck.rules.controls import MEANS, Steering, obstacle, step_pace
from loopdeck.rules.state import matches

__all__ = ["HooksNeeded", "obstacle", "pace", "pause", "resume", "step", "stop", "target"]


class HooksNeeded(Refusal):
    """Setup has to be run first."""


def target(view: Snapshot, session: str | None) -> Loop:
    """The run that a command means. With several, it does not guess."""
    live = [
        loop
        for loop in view.live_loops
        if not is_forgotten(loop, view.settings.alerts, view.at)
        and (session is None or matches(loop, session))
    ]
    if not live:
        raise Refusal("steer.no_such_run", session=session) if session else Refusal("steer.no_run")
    if len(live) > 1:
        raise Refusal("steer.which_run", names=", ".join(loop.name for loop in live))
    return live[0]


def _check(view: Snapshot, loop: Loop, steering: Steering) -> Path:
    if reason := obstacle(loop, steering):
        raise Refusal(reason.code, **reason.params)
    if MEANS[loop.kind][steering] == "hook" and view.claude.hooks != "installed":
        refuse = Refusal if view.claude.hooks == "disabled" else HooksNeeded
        raise refuse(f"steer.hooks_{view.claude.hooks}")
    return Path(view.project)


def pause(view: Snapshot, loop: Loop, seconds: float | None = None) -> Message:
    root, now = _check(view, loop, "pause"), time.time()
    if loop.kind == "runner":
        if seconds:
            raise Refusal("steer.runner_timed")
        runner.suspend(root, loop)
        audit(root, "pause", loop)
        return msg("done.runner_paused")
    if loop.pause != "off" and loop.control and loop.control.pause and loop.control.pause.guard:
        return msg("done.already_paused")  # only `resume` overrides a guard
    until = now + seconds if seconds else None
    with editing_control(root, loop) as control:
        control.pause = Pause(now, until)
    audit(root, "pause", loop, f"{seconds:.0f}s" if seconds else "")
    if until:
        return msg("done.pause_until", until=until)
    if loop.pause == "holding":
        return msg("done.already_paused")
    return msg("done.pause_after_cycle" if loop.in_cycle else "done.pause")


def resume(view: Snapshot, loop: Loop) -> Message:
    """Lifts a pause, overrides the guards that have tripped, and takes back a pending stop."""
    root = Path(view.project)
    if loop.kind == "runner" and loop.state == "paused":
        runner.carry_on(root, loop)
    elif loop.kind == "runner" or (loop.pause == "off" and loop.stop == "off"):
        return msg("done.not_paused")
    else:
        with editing_control(root, loop) as control:
            if control.pause and control.pause.guard:
                tripped = (reading for reading in view.guards if reading.tripped)
                control.overridden |= {reading.name: reading.value or 0 for reading in tripped}
            control.pause = control.stop_at = None
            control.released_at = time.time() if control.hold else control.released_at
    audit(root, "resume", loop)
    return msg("done.resumed" if loop.pause == "holding" else "done.withdrawn")


def pace(view: Snapshot, loop: Loop, seconds: int | None) -> Message:
    """`None` hands the pacing back to the loop."""
    root = Path(view.project) if seconds is None and loop.control else _check(view, loop, "pace")
    with editing_control(root, loop) as control:
        control.pace = Pace(time.time(), seconds) if seconds else None
    audit(root, "pace", loop, f"{seconds}s" if seconds else "auto")
    if seconds is None:
        return msg("done.pace_auto")
    observed = view.cache.observed if view.cache else None
    effect = msg("cache.effect_unknown")
    if observed in LIFETIME_SECONDS:
        warm = seconds <= LIFETIME_SECONDS[observed]
        effect = msg("cache.effect_warm" if warm else "cache.effect_cold", lifetime=observed)
    code = "done.pace" if loop.in_cycle else "done.pace_next"
    return msg(code, seconds=seconds, effect=effect)


def step(view: Snapshot, loop: Loop, direction: int) -> Message:
    _check(view, loop, "pace")
    seconds = step_pace(loop, direction)
    if seconds is None:
        raise Refusal("steer.slowest" if direction > 0 else "steer.fastest")
    return pace(view, loop, seconds)


def stop(view: Snapshot, loop: Loop) -> Message:
    root = _check(view, loop, "stop")
    if loop.kind == "runner":
        runner.ask_to_stop(root, loop)
    else:
        with editing_control(root, loop) as control:
            control.stop_at = time.time()
    audit(root, "stop", loop)
    return msg(f"done.stop_{loop.kind}")
