"""Whether the prompt cache will be warm, and which lifetime to use."""

from loopdeck.model.loop import Loop
from loopdeck.model.message import Message, msg
from loopdeck.model.picture import CacheAdvice
from loopdeck.model.run import CacheUse
from loopdeck.model.usage import LIFETIME_SECONDS, Lifetime, Tokens
from loopdeck.rules import prices

LONG_RUN = 1800
_REPLAY_FROM_CYCLES = 3
_WORTH_SWITCHING = 0.9


def advise(
    use: CacheUse | None,
    loop: Loop | None,
    configured: str | None,
    models: prices.Models,
    now: float,
) -> CacheAdvice:
    seconds = LIFETIME_SECONDS.get(use.lifetime or "") if use else None
    expires_at = use.requested_at + seconds if use and seconds else None
    warm = miss = None
    if use and expires_at and loop and loop.next_wakeup and not loop.in_cycle:
        warm = max(loop.next_wakeup, now if loop.state != "sleeping" else 0) <= expires_at
        missed = prices.as_written(use.prefix, use.lifetime or "")
        miss = prices.price(use.model, missed.minus(Tokens(cache_read=use.prefix)), models)
    rule = recommended = reason = costs = None
    if loop and loop.kind != "runner":
        rule, reason = _rule(loop, now)
        recommended, costs = rule, _replay(loop, models)
    if costs:
        cheaper, dearer = sorted(costs, key=costs.__getitem__)
        if costs[cheaper] < costs[dearer] * _WORTH_SWITCHING:
            recommended = cheaper
            reason = msg("cache.cheaper", lifetime=cheaper, low=costs[cheaper], high=costs[dearer])
    return CacheAdvice(
        observed=use.lifetime if use else None,
        configured=configured,
        expires_at=expires_at,
        warm_at_wakeup=warm,
        miss_cost=miss,
        rule=rule,
        recommended=recommended,
        reason=reason,
        replayed=costs,
    )


def expected_length(loop: Loop, now: float) -> float:
    """The time so far, and the cycles that are left at the present pace."""
    if not loop.live:
        return loop.last_at - loop.started_at
    left = max((loop.max_cycles or 0) - (loop.cycles_done or 0), 0)
    recent = [cycle for cycle in loop.finished_cycles[-10:] if cycle.count == 1]
    work = sum(cycle.ended_at - cycle.started_at for cycle in recent) / max(len(recent), 1)
    return now - loop.started_at + left * (work + (loop.delay_in_force or 0))


def _rule(loop: Loop, now: float) -> tuple[Lifetime, Message]:
    delay, length = loop.delay_in_force, expected_length(loop, now)
    if delay and delay > LIFETIME_SECONDS["5m"]:
        return "1h", msg("cache.long_delay", delay=delay)
    if length > LONG_RUN:
        return "1h", msg("cache.long_run")
    return "5m", msg("cache.short_run")


def _replay(loop: Loop, models: prices.Models) -> dict[Lifetime, float] | None:
    delay = loop.delay_in_force
    if not delay or sum(cycle.count for cycle in loop.finished_cycles) < _REPLAY_FROM_CYCLES:
        return None
    costs: dict[Lifetime, float] = {}
    lifetime: Lifetime
    for lifetime in ("5m", "1h"):
        usage = {model: prices.replayed(r, lifetime, delay) for model, r in loop.replay.items()}
        if not (cost := prices.cost_of(usage, models)):
            return None
        costs[lifetime] = cost
    return costs
