"""How near a run is to each limit that its operator has set."""

from loopdeck.model.control import Guard
from loopdeck.model.loop import Loop
from loopdeck.model.picture import GuardReading, Plateau
from loopdeck.model.plan import Plan
from loopdeck.model.settings import Settings
from loopdeck.model.units import HOUR
from loopdeck.rules import prices
from loopdeck.rules.spending import usage_of


def read_guards(
    settings: Settings, loop: Loop, plan: Plan | None, plateau: Plateau | None, now: float
) -> list[GuardReading]:
    """After the operator resumes, a limit allows as much again before it next trips."""
    guards = settings.guards
    overridden = loop.control.overridden if loop.control else {}
    cycles = sum(cycle.count for cycle in loop.finished_cycles)
    readings = []

    def add(name: Guard, limit: float | None, value: float | None) -> None:
        if limit:
            readings.append(GuardReading(name, value, limit + overridden.get(name, 0)))

    if guards.max_cost_usd:
        add("max_cost_usd", guards.max_cost_usd, _cost(loop, settings))
    add("max_cycles", guards.max_cycles, cycles)
    add("max_hours", guards.max_hours, max(now - loop.started_at, 0) / HOUR)
    if guards.pause_on_plateau:
        # Counted in cycles, so that an overridden plateau must last as long again.
        base = overridden.get("pause_on_plateau")
        limit = 1 if base is None else base + settings.alerts.plateau_cycles
        readings.append(GuardReading("pause_on_plateau", max(cycles, 1) if plateau else 0, limit))
    if guards.pause_when_plan_done:
        done = plan is not None and bool(plan.tasks) and not plan.left and loop.works_plan
        add("pause_when_plan_done", 1, int(done))
    return readings


def _cost(loop: Loop, settings: Settings) -> float | None:
    usage = usage_of(loop.cycles)
    costs = (prices.cost_of(usage, table) for table in (settings.models, settings.user_models))
    return max((cost for cost in costs if cost is not None), default=None)
