"""Reads the plan for a cycle, and refuses one that cannot be worked."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loopdeck.model.control import Ledger, Options
from loopdeck.model.message import Refusal, Unreadable, msg
from loopdeck.model.plan import Plan
from loopdeck.rules import tasks
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import plugin

_FATAL_DOUBTS = ("plan.conflict", "plan.unclosed")


class BrokenPlan(Refusal):
    pass


@contextmanager
def _as_broken_plan() -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        raise BrokenPlan("cycle.broken_plan", why=refusal.message) from refusal


def read_plan(reader: Reader, options: Options, *, under_way: bool) -> Plan:
    """A loop that is under way may have archived the tasks that its selection names."""
    with _as_broken_plan():
        path = reader.progress.plan_path(options.plan)
        return reader.progress.read_plan(path, options.selection, archived_ok=under_way)


def check_text(plan: Plan) -> None:
    """Can this plan be edited safely?"""
    with _as_broken_plan():
        for doubt in plan.doubts:
            if doubt.code in _FATAL_DOUBTS or not plan.tasks:
                raise Unreadable(plan.path, doubt)


def check(root: Path, plan: Plan, ledger: Ledger) -> None:
    """The quick consistency check: can this plan be worked?"""
    check_text(plan)
    with _as_broken_plan():
        if not (plan.tasks or ledger.under_way):
            raise Unreadable(plan.path, msg("plan.no_tasks"))
        if plan.doubts and plan.counts["other"] == len(plan.tasks):
            raise Unreadable(plan.path, plan.doubts[0])
        if plan.circular:
            raise Refusal("alert.plan_circular", circle=plan.circle)
        tasks.select(plan.tasks, ledger.options.selection, archived_ok=ledger.under_way)
        for task in plugin.contracted_tasks(root):
            plugin.read_contract(root, task)
