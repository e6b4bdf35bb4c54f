"""Dependencies, selections, and which task comes next."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Literal

from msgspec.structs import replace

from loopdeck.model.message import Refusal
from loopdeck.model.plan import CLOSED, STATES, Plan, PlanText, State, Task
from loopdeck.model.progress import Check, Status

_PHASE = re.compile(
    r"\W*(?:phase|フェーズ|阶段)\s*([A-Za-z0-9]+(?:\.[A-Za-z0-9]+)*)", re.IGNORECASE
)
_RANGE = re.compile(r"\.\.|[〜～~–-]")
_MIDDLES = 12  # every dash in a range is tried as its middle
_ID_PREFIX = re.compile(r"(?:tasks?|タスク)?\s*#?", re.IGNORECASE)
_CHECK_STATES: dict[Status, State] = {"passing": "done", "failing": "todo", "not_started": "todo"}


_Key = tuple[str, ...]  # a kind of name, the name, and perhaps the phase that it is sought in
_Awaited = range | dict[int, None]


class _Index:
    """Finds tasks by the names that plans and loops use for them."""

    def __init__(self, tasks: list[Task]) -> None:
        self.groups: dict[_Key, list[int]] = {}
        by_heading: dict[str, list[int]] = {}
        for position, task in enumerate(tasks):
            by_heading.setdefault(task.phase, []).append(position)
            if task.id:
                lower = task.id.lower()
                self.groups.setdefault(("exact", task.id), []).append(position)
                self.groups.setdefault(("id", lower), []).append(position)
                for prefix in _prefixes(lower[:40]):
                    self.groups.setdefault(("prefix", prefix), []).append(position)
        for key, positions in list(self.groups.items()):
            if len(positions) > 1 and key[0] != "prefix":
                for position in positions:
                    self.groups.setdefault((*key, tasks[position].phase), []).append(position)
        for heading, positions in by_heading.items():
            if found := _PHASE.match(heading):
                for number in (*_prefixes(found[1].lower()[:40]), found[1].lower()):
                    self.groups.setdefault(("phase", number), []).extend(positions)

    def _first(self, *keys: _Key) -> _Key:
        for key in keys:
            if key in self.groups:
                return key
        return ()

    def named(self, name: str) -> list[int]:
        return self.groups.get(self._first(("exact", name), ("id", name.lower())), [])

    def ranged(self, text: str) -> range | None:
        """`A..B` in file order. An end may be a dotted prefix."""
        for start, _, end in _splits(text):
            first = self.groups.get(self._first(("id", start), ("prefix", start)))
            last = self.groups.get(self._first(("id", end), ("prefix", end)))
            if first and last and first[0] <= last[-1]:
                return range(first[0], last[-1] + 1)
        return None

    def required(self, token: str, phase: str) -> _Key | range:
        """Unknown names require nothing: they may have been archived."""
        bare = token
        if not (key := self._first(("exact", token), ("id", token.lower()))):
            bare = _ID_PREFIX.sub("", token.lower(), count=1)
            key = self._first(("id", bare), ("id", f"#{bare}"), ("id", f"task {bare}"))
        if key:
            return self._first((*key, phase), key)
        if number := _PHASE.fullmatch(token):
            return self._first(("phase", number[1].lower()))
        return self.ranged(token) or self.ranged(bare) or ()


def _splits(text: str) -> Iterator[tuple[str, str, str]]:
    """Each way to read the text as a range: its start, its middle and its end."""
    text = text.lower()
    for middle in islice(_RANGE.finditer(text), _MIDDLES):
        yield text[: middle.start()].strip(), middle[0], text[middle.end() :].strip()


def _natural(name: str) -> list[str]:
    """Sorts 1.9 before 1.10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.lower()).split(".")


def _between(tasks: list[Task], selection: str) -> list[Task]:
    """A range by the order of its ids, for when an end is no longer in the plan."""
    for start, middle, end in sorted(_splits(selection), key=lambda split: split[1] == "-"):
        # A dash may be part of a single id, as in H-1 or 1-2.
        dashed = middle == "-"
        if not start or (dashed and re.split(r"\d", start)[0] != re.split(r"\d", end)[0]):
            continue
        low, high = _natural(start), _natural(end)
        return [
            task
            for task in tasks
            if task.id
            and not (dashed and task.id.count("-") != start.count("-"))
            and low <= (key := _natural(task.id))
            and key[: len(high)] <= high
        ]
    return []


def _prefixes(name: str) -> list[str]:
    parts = name.split(".")
    return [".".join(parts[:length]) for length in range(1, len(parts))]


def _chosen(index: _Index, tasks: list[Task], name: str) -> list[int]:
    if line := re.fullmatch(r"(?:.*\.md)?:(\d{1,9})", name, re.IGNORECASE):
        return [position for position, task in enumerate(tasks) if task.line == int(line[1])]
    return index.named(name)


def select(tasks: list[Task], selection: str | None, *, archived_ok: bool = False) -> list[Task]:
    """The tasks that `all`, an id, `FILE:LINE`, `A..B` or `A-B` stands for.

    With `archived_ok`, the tasks that it names may have left the plan since it was checked.
    """
    if selection is None or selection.lower() == "all":
        return tasks
    index = _Index(tasks)
    if positions := _chosen(index, tasks, selection) or index.ranged(selection):
        return [tasks[position] for position in positions]
    if archived_ok:
        return _between(tasks, selection)
    raise Refusal("plan.bad_selection", selection=selection)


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
    is_open = bytearray(task.state not in CLOSED for task in tasks)
    # Ranges are never spelled out and groups are shared, so a large one costs no more than an id.
    shared: dict[_Key, dict[int, None]] = {(): {}}
    waits: dict[int, list[_Awaited]] = {}
    for position in waiting:
        task, needs = tasks[position], []
        for token in task.depends:
            name = index.required(token, task.phase)
            awaited: _Awaited
            if isinstance(name, range):
                awaited = name if is_open.find(1, name.start, name.stop) >= 0 else {}
            else:
                if name not in shared:
                    shared[name] = {n: None for n in index.groups[name] if is_open[n]}
                awaited = shared[name]
            # A task inside the phase or range that it names is not waiting for itself.
            if awaited and (position not in awaited or name[0] in ("exact", "id")):
                needs.append(token)
                waits.setdefault(position, []).append(awaited)
        if needs:
            resolved[position] = replace(task, needs=tuple(needs))
    return resolved, [tasks[position].label for position in _circle(waits, len(tasks))[:10]]


def _circle(waits: dict[int, list[_Awaited]], count: int) -> list[int]:
    """A depth-first search, which uses up `waits` as it clears each task."""
    suspect = bytearray(position in waits for position in range(count))

    def first_suspect(awaited: _Awaited) -> int:
        if isinstance(awaited, range):
            return suspect.find(1, awaited.start, awaited.stop)
        while awaited and not suspect[next(reversed(awaited))]:
            awaited.popitem()
        return next(reversed(awaited), -1)

    for start in waits:
        path = {start: 0}  # each task, with its place on the path
        while path:
            here = next(reversed(path))
            if not waits[here]:
                suspect[path.popitem()[0]] = 0
            elif (following := first_suspect(waits[here][-1])) < 0:
                waits[here].pop()
            elif following in path:
                return list(path)[path[following] :]
            else:
                path[following] = len(path)
    return []


def next_task(tasks: list[Task]) -> Task | None:
    in_progress = (task for task in tasks if task.state == "wip")
    runnable = (task for task in tasks if task.state == "todo" and not task.needs)
    return next(in_progress, None) or next(runnable, None)


def judge_plan(
    path: str,
    text: PlanText,
    selection: str | None = None,
    source: Literal["plan", "tests", "claude"] = "plan",
    *,
    archived_ok: bool = False,
) -> Plan:
    tasks, circular = _resolve(text.tasks)
    try:
        selected = select(tasks, selection, archived_ok=archived_ok)
    except Refusal:  # a model reads its arguments more freely than this does
        selected = _between(tasks, selection or "") or tasks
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
