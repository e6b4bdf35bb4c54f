"""How a run's time was spent: working, sleeping, paused or stalled."""

from loopdeck.model.control import AuditEntry
from loopdeck.model.loop import Loop
from loopdeck.model.picture import Span
from loopdeck.model.run import Cycle
from loopdeck.model.settings import Thresholds
from loopdeck.model.units import MINUTE


def spans_of(loop: Loop, audit: list[AuditEntry], limits: Thresholds, now: float) -> list[Span]:
    """Later spans lie over earlier ones."""
    end = now if loop.live or loop.state == "dead" else loop.last_at
    pauses = _pauses(loop, audit, end)
    spans, stalls = [Span("sleeping", loop.started_at, end)], []
    followers = [*(cycle.started_at for cycle in loop.cycles[1:]), end]
    for cycle, following in zip(loop.cycles, followers, strict=False):
        running = cycle is loop.cycles[-1] and loop.live and loop.in_cycle
        spans.append(Span("working", cycle.started_at, end if running else cycle.ended_at))
        if cycle.due:
            held_until = (pause.end for pause in pauses if pause.start < cycle.started_at)
            late_from = max([cycle.due, *held_until])
            if cycle.started_at - late_from > limits.overdue_seconds:
                stalls.append(Span("stalled", late_from, cycle.started_at, "overdue"))
        quiet_end = cycle.quiet_from + cycle.quiet_for
        if cycle.quiet_for > limits.silent_minutes * MINUTE and not _was_busy(loop, pauses, cycle):
            stalls.append(Span("stalled", cycle.quiet_from, quiet_end, "silent"))
        if cycle.errored:
            stalls.append(Span("stalled", cycle.ended_at, following, "errored"))
    if loop.state == "overdue":
        stalls.append(Span("stalled", loop.next_wakeup or end, end, "overdue"))
    elif loop.state in ("dead", "needs_input"):
        stalls.append(Span("stalled", loop.last_at, end, loop.state))
    elif loop.state == "working" and end - loop.last_at > limits.silent_minutes * MINUTE:
        stalls.append(Span("stalled", loop.last_at, end, "silent"))
    return spans + stalls + pauses


def _was_busy(loop: Loop, pauses: list[Span], cycle: Cycle) -> bool:
    """Whether a hold or a subagent accounts for the cycle's longest silence."""
    middle = cycle.quiet_from + cycle.quiet_for / 2
    agents = loop.transcript.subagents if loop.transcript else []
    return any(pause.start <= middle <= pause.end for pause in pauses) or any(
        agent.started_at <= middle <= agent.last_at for agent in agents
    )


def _pauses(loop: Loop, audit: list[AuditEntry], end: float) -> list[Span]:
    begins, ends = ("pause", "resume") if loop.kind == "runner" else ("held", "released")
    pauses, since = [], None
    for entry in (entry for entry in audit if entry.run == loop.id):
        if entry.action == begins:
            since = since or entry.at
        elif entry.action in (ends, "stopped") and since:
            pauses.append(Span("paused", since, entry.at))
            since = None
    return [*pauses, Span("paused", since, end)] if since and loop.state == "paused" else pauses
