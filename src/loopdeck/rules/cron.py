"""When a fixed-interval job fires next."""

from datetime import datetime
from functools import lru_cache

from loopdeck.model.run import CronJob


@lru_cache(maxsize=64)
def _slot(expression: str, moment: float, *, reverse: bool = False) -> float | None:
    from cronsim import CronSim, CronSimError

    try:
        return next(CronSim(expression, datetime.fromtimestamp(moment), reverse)).timestamp()
    except (CronSimError, StopIteration, ValueError, OverflowError):
        return None


def next_fire(job: CronJob, client_started_at: float | None) -> float | None:
    """Each job fires a fixed jitter after its slots, which its first due time gives away."""
    after = max(job.fired_at or 0, client_started_at or 0)
    if job.first_due and job.fired_at is None and after < job.first_due:
        return job.first_due
    anchor = job.first_due or job.fired_at
    slot = _slot(job.expression, anchor + 1, reverse=True) if anchor else None
    jitter = anchor - slot if anchor and slot else 0
    following = _slot(job.expression, max(after, job.armed_at) - jitter + 1)
    return following + jitter if following else None


def interval(job: CronJob) -> int | None:
    first = _slot(job.expression, job.armed_at)
    second = _slot(job.expression, first) if first else None
    return round(second - first) if first and second else None
