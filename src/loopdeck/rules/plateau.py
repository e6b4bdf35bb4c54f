"""Whether a loop is spinning in place."""

import re
from collections.abc import Callable
from itertools import combinations

from msgspec import Struct

from loopdeck.model.checkpoint import Checkpoint, CycleRecord
from loopdeck.model.loop import Loop
from loopdeck.model.picture import Plateau, PlateauKind
from loopdeck.model.plan import Plan
from loopdeck.model.progress import Review
from loopdeck.rules import prices
from loopdeck.rules.spending import usage_of

FAILURES_IN_A_ROW = 3
_REVIEWS = 3
_OVERLAP = 0.7
# Durations, clock times, addresses and temporary names differ each time a failure repeats.
_INCIDENTAL = re.compile(r"\d+(?:\.\d+)? ?(?:ms|s|sec|seconds)\b|\d\d:\d\d:\d\d\S*|0x\w+|/tmp/\S+")


class Overlap(Struct, frozen=True):
    """The plugin's verdict on a task's reviews."""

    entries: int
    mean: float | None
    all_approved: bool = False

    @property
    def pivot(self) -> bool:
        return self.mean is not None and self.mean > _OVERLAP


def review_overlap(reviews: list[Review], task: str) -> Overlap:
    own = [review for review in reviews if review.task == task]
    if len(own) < _REVIEWS:
        return Overlap(len(own), None)
    last = own[-_REVIEWS:]
    pairs = [
        round(len(a & b) / len(a | b), 4) if a or b else 1.0
        for a, b in combinations((review.files for review in last), 2)
    ]
    return Overlap(len(own), round(sum(pairs) / len(pairs), 4), all(r.approved for r in last))


def reviews_repeat(reviews: list[Review], task: str) -> bool:
    """The plugin's rule ignores verdicts, and so takes three approvals for a plateau."""
    overlap = review_overlap(reviews, task)
    return overlap.pivot and not overlap.all_approved


def keeps_failing(results: list[CycleRecord] | list[Checkpoint]) -> str | None:
    """The task that the latest cycles all failed. `results` are oldest first."""
    last = results[-FAILURES_IN_A_ROW:]
    failed = {row.task if row.result == "failed" else None for row in last}
    return failed.pop() if len(last) == FAILURES_IN_A_ROW and len(failed) == 1 else None


def find_plateau(
    loop: Loop,
    plan: Plan | None,
    checkpoints: list[Checkpoint],
    reviews: list[Review],
    advanced_since: Callable[[float], bool | None],
    length: int,
    models: prices.Models,
) -> Plateau | None:
    """`advanced_since` says whether a task has changed or a test begun to pass; None if unknown."""
    if not loop.works_plan:
        return None
    finished = [cycle for cycle in loop.finished_cycles if cycle.count == 1 and not cycle.errored]

    def plateau(kind: PlateauKind, count: int, subject: str = "") -> Plateau:
        since = finished[-count:][0].started_at if finished else loop.started_at
        spent = usage_of([cycle for cycle in loop.cycles if cycle.started_at >= since])
        return Plateau(
            kind, count, since, subject, prices.cost_of(spent, models) if spent else None
        )

    def stalled(count: int) -> bool:
        since = finished[-count].started_at
        if any(row.result in ("done", "blocked") and row.at >= since for row in checkpoints):
            return False
        advanced = advanced_since(since)
        cycles = [cycle for cycle in loop.cycles if cycle.started_at >= since]
        if advanced is not False and any(cycle.edited_plan for cycle in cycles):
            # Git cannot date a change that was never committed.
            return not any(cycle.moved_tasks for cycle in cycles)
        return not advanced

    results = [row for row in reversed(checkpoints) if row.result and row.at >= loop.started_at]
    if task := keeps_failing(results):
        return plateau("task_failing", FAILURES_IN_A_ROW, task)
    if plan and len(finished) >= length:
        failures = {_INCIDENTAL.sub("", cycle.failure) for cycle in finished[-length:]}
        if len(failures) == 1 and failures != {""} and stalled(length):
            return plateau("same_failure", length, finished[-1].failure.splitlines()[-1])
        committed_at = max((row.at + 1 for row in checkpoints if "git" in row.sources), default=0)
        barren = sum(cycle.started_at > committed_at for cycle in finished)
        # Nothing to do is not the same as getting nowhere; other alerts cover it.
        if barren >= length and plan.next and stalled(length):
            return plateau("no_progress", barren if stalled(barren) else length)
    if reviews:
        upcoming = plan.next.id if plan and plan.next else None
        task = loop.task or (upcoming if plan else reviews[-1].task)
        if task and reviews_repeat(reviews, task):
            return plateau("reviews", _REVIEWS, task)
    return None
