"""Tokens and cost: in total, by cycle and by task."""

from bisect import bisect_right

from msgspec.structs import replace

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.loop import Loop
from loopdeck.model.picture import CycleCost, Spending
from loopdeck.model.run import Cycle, Session, Transcript
from loopdeck.model.units import HOUR, MINUTE
from loopdeck.model.usage import NO_TOKENS, Tokens, Usage, add_usage
from loopdeck.rules import prices


def usage_of(cycles: list[Cycle]) -> Usage:
    usage: Usage = {}
    for cycle in cycles:
        add_usage(usage, cycle.usage)
    return usage


def session_usage(session: Session) -> Usage:
    cycles = [cycle for run in session.runs for cycle in run.cycles]
    return add_usage(usage_of([session.chat, *cycles]), session.chat_usage)


def cycle_costs(
    loop: Loop, checkpoints: list[Checkpoint], current_task: str | None, models: prices.Models
) -> list[CycleCost]:
    """A cycle's task is the one that a checkpoint made during it names."""
    starts = [cycle.started_at for cycle in loop.cycles]
    tasks: dict[int, str | None] = {len(starts) - 1: current_task} if loop.in_cycle else {}
    for checkpoint in checkpoints:
        if checkpoint.task and (position := cycle_at(loop, starts, checkpoint.at)) is not None:
            tasks[position] = checkpoint.task
    number = (loop.cycles_done or 0) + bool(loop.in_cycle or loop.error)
    number = max(number - sum(cycle.count for cycle in loop.cycles), 0)
    costs = []
    for position, cycle in enumerate(loop.cycles):
        number += cycle.count
        costs.append(
            CycleCost(
                number,
                cycle.count,
                cycle.started_at,
                cycle.ended_at,
                prices.tokens_of(cycle.usage),
                None if loop.kind == "runner" else prices.cost_of(cycle.usage, models),
                cycle.cold,
                tasks.get(position),
            )
        )
    return costs


def cycle_at(loop: Loop, starts: list[float], moment: float) -> int | None:
    position = bisect_right(starts, moment + 1) - 1  # git keeps whole seconds
    if position < 0:
        return None
    running = loop.live and loop.in_cycle and position == len(starts) - 1
    return position if running or moment <= loop.cycles[position].ended_at + MINUTE else None


def of_session(transcript: Transcript, models: prices.Models) -> Spending:
    """For a session in which no loop has run."""
    session = transcript.session
    usage = session_usage(session)
    for agent in transcript.subagents:
        add_usage(usage, agent.usage)
    return _totals(usage, transcript, session.compactions, models)


def _totals(
    usage: Usage, transcript: Transcript, compactions: int, models: prices.Models
) -> Spending:
    use = transcript.session.cache
    window = prices.facts_of(use.model, models).context_window if use else None
    context = use.context if use else None
    return Spending(
        tokens=prices.tokens_of(usage),
        cost=prices.cost_of(usage, models),
        unpriced=[model for model in usage if prices.price(model, usage[model], models) is None],
        model=use.model if use else None,
        context=context,
        context_window=window if window and context and context <= window else None,
        compactions=compactions,
    )


def of_run(
    loop: Loop, cycles: list[CycleCost], tasks_left: int | None, models: prices.Models, now: float
) -> Spending | None:
    if loop.transcript is None:
        return None
    totals = _totals(usage_of(loop.cycles), loop.transcript, loop.compactions, models)
    by_task: dict[str, tuple[Tokens, float | None]] = {}
    for cycle in cycles:
        if cycle.task:
            tokens, cost = by_task.get(cycle.task, (NO_TOKENS, 0.0))
            by_task[cycle.task] = tokens.plus(cycle.tokens), prices.total([cost, cycle.cost])
    # A sleep belongs to the cycle before it; leaving it out would overstate the rate.
    until = max(now, loop.next_wakeup or 0) if loop.live else loop.last_at
    hours = (until - loop.started_at) / HOUR
    known = totals.cost is not None and hours * HOUR >= MINUTE
    return replace(
        totals,
        cycles=cycles,
        by_task=by_task,
        per_hour=(totals.cost or 0) / hours if known else None,
        projected=_projected(loop, cycles, tasks_left, totals.cost),
    )


def _projected(
    loop: Loop, cycles: list[CycleCost], tasks_left: int | None, cost: float | None
) -> float | None:
    finished = cycles[:-1] if loop.in_cycle else cycles
    limits = [tasks_left] if tasks_left is not None else []
    if loop.max_cycles:
        limits.append(max(loop.max_cycles - (loop.cycles_done or 0), 0))
    count = sum(cycle.count for cycle in finished)
    if cost is None or not (loop.live and limits and count):
        return None
    spent = sum(cycle.cost or 0 for cycle in finished)
    return max(spent + min(limits) * spent / count, cost)
