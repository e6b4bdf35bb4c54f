"""The morning-after report."""

import time
from pathlib import Path

from loopdeck.model.picture import History
from loopdeck.model.usage import NO_TOKENS
from loopdeck.rules import prices, spending
from loopdeck.rules.spans import spans_of
from loopdeck.snapshot.reader import Reader

_ROWS = 5000


def read_history(root: Path, seconds: float, now: float | None = None) -> History:
    now = now or time.time()
    since = max(now - seconds, 1)
    reader = Reader(root)
    reader.reach_back(since, _ROWS)
    view = reader.read(now)
    loops = sorted(view.loops, key=lambda loop: loop.started_at)
    cycles = [
        cycle
        for loop in loops
        for cycle in spending.cycle_costs(loop, view.checkpoints, None, view.settings.models)
        if cycle.ended_at >= since
    ]
    rows = [row for row in view.checkpoints if row.at >= since]
    tasks = {row.task: row.title for row in reversed(rows) if row.task and row.result == "done"}
    if view.plan:
        closed = reader.progress.tasks_changed_since(view.plan, reader.repository(), since)
        if closed is None:  # git has no earlier plan, so go by what the checkpoints name
            named = {row.task for row in rows}
            closed = [task for task in view.plan.tasks if task.id and task.id in named]
        for task in closed:
            if task.state == "done":
                tasks[task.label] = f"{task.id} {task.title}" if task.id else task.title
    tokens = NO_TOKENS
    for cycle in cycles:
        tokens = tokens.plus(cycle.tokens)
    stalls = [
        span
        for loop, after in zip(loops, [*loops[1:], None], strict=False)
        # A dead loop stalled only until another took over.
        for span in spans_of(
            loop,
            view.audit,
            view.settings.alerts,
            after.started_at if after and not loop.live else now,
        )
        if span.kind == "stalled" and span.end >= max(since, span.start)
    ]
    return History(
        project=view.project,
        since=since,
        until=now,
        cycles=cycles,
        tokens=tokens,
        cost=prices.total([cycle.cost for cycle in cycles]),
        tasks=list(tasks.values()),
        commits=[row for row in rows if "git" in row.sources],
        checkpoints=rows,
        stalls=stalls,
        actions=[entry for entry in view.audit if entry.at >= since],
        alerts=view.alerts,
        problems=view.problems,
    )
