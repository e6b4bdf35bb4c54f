"""What each kind of loop allows, and how far each request has got."""

from typing import Literal

from msgspec.structs import replace

from loopdeck.model.control import PACE_STEPS, AuditEntry, Control, Controls, Pause
from loopdeck.model.loop import Loop, PauseState, RequestState
from loopdeck.model.message import Message, msg
from loopdeck.model.run import Kind, Run, Session
from loopdeck.rules.arguments import arrives_as
from loopdeck.rules.fold import EARLY_FIRE

Steering = Literal["pause", "pace", "stop"]
Means = Literal["hook", "signal", "flag"]

MEANS: dict[Kind, dict[Steering, Means]] = {
    "wakeup": {"pause": "hook", "pace": "hook", "stop": "hook"},
    "cron": {"pause": "hook", "stop": "hook"},
    "runner": {"pause": "signal", "stop": "flag"},
}
_IN_FLIGHT = 1  # a wake-up this soon after a request had already passed the hook
_HOOK_RELOAD = 3


def obstacle(loop: Loop | None, steering: Steering) -> Message | None:
    """Why this cannot be done to this loop now."""
    if loop is None or not loop.live:
        return msg("steer.no_run")
    if steering not in MEANS[loop.kind]:
        return msg(f"steer.no_pace_{loop.kind}")
    if loop.kind == "runner" and loop.in_cycle:
        return msg("steer.runner_busy")
    return None


def step_pace(loop: Loop, direction: int) -> int | None:
    """The next slower (1) or faster (-1) step, if there is one."""
    current = loop.delay_in_force or PACE_STEPS[1]
    beyond = [step for step in PACE_STEPS[::direction] if (step - current) * direction > 0]
    return beyond[0] if beyond else None


def control_of(loop: Loop, controls: Controls | None) -> Control | None:
    """A fixed-interval job outlives its client, but what was asked of that client does not."""
    control = controls.runs.get(loop.id) if controls else None
    starts = {control and control.client_started_at, loop.client_started_at} - {None}
    return control if len(starts) < 2 else None


def active_pause(control: Control | None, now: float) -> Pause | None:
    pause = control.pause if control else None
    return pause if pause and (pause.until is None or now < pause.until) else None


def was_stopped(loop: Loop, run: Run, audit: list[AuditEntry]) -> bool:
    """Whether the stop hook or `cycle end` obeyed a stop, and nothing has been scheduled since."""
    armed_at = max(loop.armed_at or 0, run.woken_at or 0) if not run.ending else 0
    return any(e.action == "stopped" and e.run == loop.id and e.at >= armed_at for e in audit)


def with_requests(loop: Loop, run: Run, control: Control | None, now: float) -> Loop:
    if control is None:
        return loop

    def woken_after(moment: float) -> bool:
        return (run.woken_at or 0) > moment + _IN_FLIGHT

    stop: RequestState = "off"
    # Typing the loop's command again overrules an earlier stop.
    if control.stop_at and run.invoked_at < control.stop_at:
        stop = "failed" if woken_after(control.stop_at) else "requested"
    if not loop.live:
        return replace(loop, stop="confirmed" if stop == "requested" else "off")

    if run.replaced_at and (loop.in_turn or (loop.armed_at or 0) >= run.replaced_at):
        control = _asked_since(control, run.replaced_at)

    pause: PauseState = "off"
    if asked := active_pause(control, now):
        failed = woken_after(asked.at)
        pause = "holding" if loop.state == "paused" else "failed" if failed else "requested"
    elif loop.state == "paused":  # the hook is about to notice
        loop = replace(loop, state="sleeping")

    pace: RequestState = "off"
    if wanted := control.pace:
        armed_after = (loop.armed_at or 0) - wanted.at
        if armed_after >= 0 and loop.delay == wanted.seconds:
            pace = "confirmed"
        else:
            pace = "failed" if armed_after > _HOOK_RELOAD else "requested"
    return replace(loop, control=control, pause=pause, pace=pace, stop=stop)


def _asked_since(control: Control, moment: float) -> Control:
    pause, pace = control.pause, control.pace
    return replace(
        control,
        pause=pause if pause and pause.at > moment else None,
        pace=pace if pace and pace.at > moment else None,
    )


def is_wakeup(prompt: str, loop: Loop, session: Session, now: float) -> bool:
    """Tells a wake-up from a typed prompt. The hook's payload does not."""
    if session.unattended:  # no fire record is written; only streamed input can be typed
        return is_expected(prompt, loop) or is_due(loop, now)
    since = loop.client_started_at or 0
    fired = any(prompt in fire.prompts and fire.at >= since for fire in session.fires)
    return fired and not session.requeued


def is_expected(prompt: str, loop: Loop) -> bool:
    return arrives_as(loop.prompt or "", prompt)


def is_due(loop: Loop, now: float) -> bool:
    return loop.state == "errored" or now > (loop.next_wakeup or float("inf")) - EARLY_FIRE
