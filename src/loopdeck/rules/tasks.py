"""Dependencies, selections, and which task comes next."""

import re
from collections import Counter
from graphlib import CycleError, TopologicalSorter
from typing import Literal

from msgspec.structs import replace

from loopdeck.model.message import Refusal
from loopdeck.model.plan import CLOSED, STATES, Plan, PlanText, State, Task
from loopdeck.model.progress import Check, Status

_PHASE = re.compile(
    r"\W*(?:phase|フェーズ|阶段)\s*([A-Za-z0-9]+(?:\.[A-Za-z0-9]+)*)", re.IGNORECASE
)
_RANGE = re.compile(r"\s*(?:\.\.|[〜～~–-])\s*")
_RANGE_LIMIT = 200  # characters, since every dash in a range is tried as its middle
_CHECK_STATES: dict[Status, State] = {"passing": "done", "failing": "todo", "not_started": "todo"}


class _Index:
    """Finds tasks by the names that plans and loops use for them."""

    def __init__(self, tasks: list[Task]) -> None:
        self._tasks = tasks
        self._by_id: dict[str, list[int]] = {}
        self._by_prefix: dict[str, list[int]] = {}
        self._by_phase: dict[str, list[int]] = {}
        by_heading: dict[str, list[int]] = {}
        for position, task in enumerate(tasks):
            by_heading.setdefault(task.phase, []).append(position)
            if task.id:
                key = task.id.lower()
                self._by_id.setdefault(key, []).append(position)
                for prefix in _prefixes(key[:40]):
                    self._by_prefix.setdefault(prefix, []).append(position)
        for heading, positions in by_heading.items():
            if found := _PHASE.match(heading):
                for number in (*_prefixes(found[1].lower()[:40]), found[1].lower()):
                    self._by_phase.setdefault(number, []).extend(positions)

    def named(self, name: str) -> list[int]:
        found = self._by_id.get(name.lower(), [])
        return [position for position in found if self._tasks[position].id == name] or found

    def ranged(self, text: str) -> range | None:
        """`A..B` in file order. An end may be a dotted prefix."""
        for middle in _RANGE.finditer(text[:_RANGE_LIMIT]):
            ends = (text[: middle.start()].lower(), text[middle.end() :].lower())
            first, last = (self._by_id.get(end) or self._by_prefix.get(end) for end in ends)
            if first and last and first[0] <= last[-1]:
                return range(first[0], last[-1] + 1)
        return None

    def required(self, token: str, phase: str) -> list[int] | range:
        """Unknown names require nothing: they may have been archived."""
        if found := self.named(token):
            nearby = [position for position in found if self._tasks[position].phase == phase]
            return nearby or found
        if number := _PHASE.fullmatch(token):
            return self._by_phase.get(number[1].lower(), [])
        return self.ranged(token) or []


def _prefixes(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts))]


def _chosen(index: _Index, tasks: list[Task], name: str) -> list[int]:
    if line := re.fullmatch(r"(?:.*\.md)?:(\d{1,9})", name, re.IGNORECASE):
        return [position for position, task in enumerate(tasks) if task.line == int(line[1])]
    return index.named(name)


def select(tasks: list[Task], selection: str | None) -> list[Task]:
    """The tasks that `all`, an id, `FILE:LINE`, `A..B` or `A-B` stands for."""
    if selection is None or selection.lower() == "all":
        return tasks
    index = _Index(tasks)
    positions = _chosen(index, tasks, selection) or index.ranged(selection)
    if not positions:
        raise Refusal("plan.bad_selection", selection=selection)
    return [tasks[position] for position in positions]


def find_task(tasks: list[Task], name: str) -> Task:
    found = [tasks[position] for position in _chosen(_Index(tasks), tasks, name)]
    if not found:
        raise Refusal("task.unknown", task=name)
    if len(found) > 1:
        lines = ", ".join(str(task.line) for task in found[:10])
        raise Refusal("task.ambiguous", task=name, lines=lines, line=found[0].line)
    return found[0]


def _resolve(tasks: list[Task]) -> tuple[list[Task], list[str]]:
    """Each open task with the dependencies that it still waits for, and one circle if any."""
    waiting = [n for n, task in enumerate(tasks) if task.depends and task.state not in CLOSED]
    if not waiting:
        return tasks, []
    index, resolved = _Index(tasks), list(tasks)
    # Names are nodes too, so that many tasks waiting for a large phase cost one edge each.
    graph: dict[int | tuple[str, str], list[int] | list[tuple[str, str]]] = {}
    for position in waiting:
        task = tasks[position]
        needs = []
        for name in ((token, task.phase) for token in task.depends):
            if name not in graph:
                graph[name] = [n for n in index.required(*name) if tasks[n].state not in CLOSED]
            # A task inside the phase or range that it names is not waiting for itself.
            if graph[name] and (index.named(name[0]) or position not in graph[name]):
                needs.append(name)
        if needs:
            graph[position] = needs
            resolved[position] = replace(task, needs=tuple(token for token, _ in needs))
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        circle = [tasks[node].label for node in error.args[1][:0:-1] if isinstance(node, int)]
        return resolved, circle[:10]
    return resolved, []


def next_task(tasks: list[Task]) -> Task | None:
    in_progress = (task for task in tasks if task.state == "wip")
    runnable = (task for task in tasks if task.state == "todo" and not task.needs)
    return next(in_progress, None) or next(runnable, None)


def judge_plan(
    path: str,
    text: PlanText,
    selection: str | None = None,
    source: Literal["plan", "tests", "claude"] = "plan",
) -> Plan:
    tasks, circular = _resolve(text.tasks)
    try:
        selected = select(tasks, selection)
    except Refusal:  # a model reads its arguments more freely than this does
        selected = tasks
    counted = Counter(task.state for task in tasks)
    return Plan(
        path=path,
        source=source,
        tasks=tasks,
        counts={state: counted[state] for state in STATES},
        next=next_task(selected),
        left=sum(task.state not in CLOSED for task in selected),
        circular=circular,
        doubts=text.doubts,
    )


def as_tasks(checks: list[Check]) -> PlanText:
    return PlanText(
        [Task(c.id, c.name, _CHECK_STATES.get(c.status, "other"), marker=c.status) for c in checks]
    )


def changed(before: list[Task], after: list[Task]) -> list[Task]:
    """Tasks that are new or in a new state. Picking one up and putting it down is no change."""

    def standing(task: Task) -> tuple[str, str, State]:
        return task.phase, task.label, "todo" if task.state == "wip" else task.state

    known = set(map(standing, before))
    moved = {(label, state) for _, label, state in known - set(map(standing, after))}
    return [t for t in after if standing(t) not in known and standing(t)[1:] not in moved]
