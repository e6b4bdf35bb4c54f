"""`status`, its one-line form, and `history`, as lines of text."""

from collections.abc import Iterator

from loopdeck.model.message import msg
from loopdeck.model.picture import Alert, History, Snapshot
from loopdeck.text import catalogue, clean, describe, say, words
from loopdeck.text.describe import Line, Part, dotted, muted
from loopdeck.text.safe import for_tmux

_ROWS = 5
_REASON = 40


def verdict(view: Snapshot) -> Part:
    worst = view.alerts[0].severity if view.needs_operator else None
    if worst is None:
        return Part(say("verdict.fine"), "good bold")
    return Part(say(f"verdict.{worst}"), f"{worst} bold")


def summary(view: Snapshot) -> Line:
    """The verdict, the state and the countdown."""
    return [
        *dotted(verdict(view), Part(describe.project_name(view)), describe.badge(view)),
        describe.DOT,
        *describe.headline(view, view.at),
    ]


def _alerts(alerts: list[Alert]) -> Iterator[Line]:
    for alert in alerts:
        yield [*describe.alert(alert), Part(f" [{alert.code}]", "muted")]
        yield [Part("  → ", "muted"), Part(words(alert.fix))]


def _section(name: str, lines: list[Line]) -> Iterator[Line]:
    if lines := list(filter(None, lines)):
        yield [Part(say(f"pane.{name}"), "accent bold")]
        yield from ([Part("  "), *line] for line in lines)


def status(view: Snapshot) -> Iterator[Line]:
    now, loop, plan = view.at, view.loop, view.task_list
    yield summary(view)
    yield from _alerts(view.alerts)
    yield from map(describe.problem, view.problems)
    yield []
    if loop:
        facts = dotted(
            Part(describe.cycle(loop)), Part(describe.pacing(loop)), muted(f"kind.{loop.kind}")
        )
        others = [other.name for other in view.live_loops if other.id != loop.id]
        also = [muted("head.also_live", names=", ".join(others))] if others else []
        rows = [facts, *describe.requests(loop), describe.doing(view), describe.prompt(loop), also]
        yield from _section("loop", rows)
    if plan:
        upcoming = [muted("tasks.next_is"), *describe.task(plan.next)] if plan.next else []
        where = Part(clean(plan.path), "muted")
        yield from _section("tasks", [[*describe.task_counts(plan), describe.DOT, where], upcoming])
    yield from _section("lock", describe.locks(view, now))
    if view.cache:
        observed = view.cache.observed
        lines = describe.cache(view, now)
        seen = [Part(say("cache.observed", lifetime=observed)), describe.DOT] if observed else []
        yield from _section("cache", [seen + lines[0], *lines[1:]])
    money = describe.money(view.spending) if view.spending else []
    yield from _section("cost", [*money, *map(describe.guard, view.guards)])
    yield from _section("tests", list(_tests(view)))
    yield from _section("jobs", list(_jobs(view)))
    yield from _section("history", list(map(describe.checkpoint, view.checkpoints[:_ROWS])))


def _tests(view: Snapshot) -> Iterator[Line]:
    if view.tests:
        yield from describe.tests(view.tests)
        for reason, name in describe.test_names(view.tests)[:_ROWS]:
            yield [Part("✗ ", "critical"), *dotted(Part(clean(name)), muted(f"tests.is_{reason}"))]
    if view.note:
        yield from describe.note(view.note)[: _ROWS + 1]


def _jobs(view: Snapshot) -> Iterator[Line]:
    for running in view.jobs:
        name, times = describe.job(running, view.at)
        yield [*name, describe.DOT, *times]
        if running.output:
            yield [Part("  " + clean(running.output.splitlines()[-1])[:200], "muted")]
    yield from map(describe.finished_job, view.finished_jobs[:_ROWS])


def one_line(view: Snapshot) -> str:
    """For a status bar. A figure that is not known yet is left out."""
    loop, parts = view.loop, [describe.badge(view).text]
    if view.needs_operator:
        codes = dict.fromkeys(
            a.code for a in view.alerts if a.severity != "info" and a.code != view.state
        )
        parts += [f"▲ {say(f'title.{code}')}" for code in list(codes)[:2]]
    if loop:
        parts += [describe.plain(describe.headline(view, view.at)), describe.cycle(loop)]
        parts += [describe.plain(line) for line in describe.requests(loop) if loop.pace == "off"][
            :1
        ]
    if view.task_list:
        parts.append(say("line.tasks", progress=describe.progress(view.task_list)))
    if view.spending and view.spending.cost is not None:
        parts.append(catalogue.usd(view.spending.cost))
    if loop and loop.reason and loop.state == "sleeping":
        reason = clean(loop.reason)
        parts.append(reason if len(reason) <= _REASON else reason[: _REASON - 1] + "…")
    return for_tmux(" · ".join(filter(None, parts)))


def overview(view: Snapshot) -> Line:
    """One project among many."""
    cycle = Part(describe.cycle(view.loop)) if view.loop else None
    plan, spending = view.task_list, view.spending
    tasks = Part(say("line.tasks", progress=describe.progress(plan))) if plan else None
    cost = Part(describe.cost(spending)) if spending else None
    return [
        *summary(view),
        describe.DOT,
        *dotted(cycle, tasks, cost, Part(clean(view.project), "muted")),
    ]


def fleet(views: list[Snapshot]) -> Iterator[Line]:
    for view in views:
        yield overview(view)
        yield from ([Part("  "), *line] for line in _alerts(view.alerts))
    if not views:
        yield [muted("fleet.empty")]


def history(report: History) -> Iterator[Line]:
    count = sum(cycle.count for cycle in report.cycles)
    cost = say("cost.unknown") if report.cost is None else say("cost.total", cost=report.cost)
    yield [
        Part(say("history.title", project=report.project, since=report.since), "foreground bold")
    ]
    totals = {
        "cycles": count,
        "tasks": len(report.tasks),
        "commits": len(report.commits),
        "stalls": len(report.stalls),
    }
    yield dotted(*(Part(say(f"history.{name}", count=n)) for name, n in totals.items()), Part(cost))
    yield from _alerts(report.alerts)
    yield from map(describe.problem, report.problems)
    yield []
    stalls = [
        [
            Part(
                say(
                    "history.stall",
                    at=s.start,
                    length=s.end - s.start,
                    cause=msg(f"title.{s.cause}"),
                )
            )
        ]
        for s in report.stalls
    ]
    yield from _section("cycles", list(map(describe.cycle_cost, report.cycles)))
    yield from _section(
        "finished", [[Part("✓ ", "good"), Part(clean(t[:200]))] for t in report.tasks]
    )
    yield from _section(
        "history", [describe.checkpoint(row) for row in reversed(report.checkpoints)]
    )
    yield from _section("stalls", stalls)
    yield from _section("actions", list(map(describe.action, report.actions)))
