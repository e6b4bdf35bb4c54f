"""Background jobs, and when Claude Code will cut them off."""

import re

from msgspec import Struct

from loopdeck.model.picture import Activity
from loopdeck.model.run import Job, Session
from loopdeck.model.units import HOUR, MINUTE

_LIMITED_FROM = (2, 1, 285)
_ONLY_UNATTENDED_FROM = (2, 1, 288)
_DEFAULT, _PRINT_DEFAULT, _CEILING = 30 * MINUTE, 10 * MINUTE, 2 * HOUR
_AGENT_TOOLS = ("Agent", "Task")


class Limits(Struct, frozen=True):
    """What is known of the client's settings. Without its process, that is not everything."""

    env: dict[str, str]
    complete: bool
    streams_input: bool = False

    def seconds(self, variable: str) -> float:
        value = self.env.get(variable, "").strip()
        return int(value) / 1000 if value.isdecimal() and len(value) < 13 else 0


def running_jobs(session: Session, client_started_at: float | None) -> list[Job]:
    in_foreground = [
        Job(call.id, "subagent", call.description, call.at)
        for call in session.calls.values()
        if call.tool in _AGENT_TOOLS and session.turn == "open"
    ]
    jobs = [*session.jobs.values(), *in_foreground]
    return [job for job in jobs if job.started_at >= (client_started_at or 0)]


def deadline(job: Job, session: Session, limits: Limits) -> tuple[float | None, bool]:
    """When the job is cut off, if it ever is, and whether that is an estimate."""
    if job.kind != "command":
        return job.timeout and job.started_at + job.timeout, False
    version = tuple(map(int, re.findall(r"\d{1,9}", session.version)[:3]))
    if version and version < _LIMITED_FROM:
        return None, False
    if not session.unattended and not (version and version < _ONLY_UNATTENDED_FROM):
        return None, False
    is_print = session.entrypoint == "sdk-cli" and not limits.streams_input
    default = max(
        _PRINT_DEFAULT if is_print else _DEFAULT, limits.seconds("BASH_DEFAULT_TIMEOUT_MS")
    )
    # A moved command has used up its own timeout, and gets the default from the move.
    if job.timeout and not job.moved:
        limit = min(job.timeout, max(_CEILING, default, limits.seconds("BASH_MAX_TIMEOUT_MS")))
        sure = limits.complete or job.timeout <= _CEILING
    else:
        limit, sure = default, limits.complete
    return job.started_at + limit, not (sure and version)


def activity(session: Session) -> Activity:
    """What the running turn is doing."""
    if call := next(reversed(session.calls.values()), None):
        return Activity(call.at, call.tool, call.description or call.subject)
    return Activity(session.last_at, "", session.said)
