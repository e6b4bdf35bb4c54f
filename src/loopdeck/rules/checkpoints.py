"""One timeline from every source of checkpoints, with one row for one checkpoint."""

import re

from msgspec.structs import replace

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.loop import Loop
from loopdeck.model.picture import CycleCost
from loopdeck.model.plan import Task
from loopdeck.rules.spending import cycle_at

_SAME_MOMENT = 120
_SHORT_HASH = 7
_RIVALS = 20
_CYCLE_TITLE = re.compile(r"[\w-]+ cycle \d+/\d+\s*[:：]\s*(\S+)")
_COMMIT = re.compile(r"(?i:commit|コミット)[\s:：=`]*([0-9a-f]{7,40})(?![0-9a-zA-Z])")
_HASH = re.compile(r"(?a)\b[0-9a-f]{7,40}\b")
_WORD = re.compile(r"[A-Za-z0-9][\w.-]*\w")
# Whose title is best, first.
_RANK = {"loopdeck": 0, "memory": 1, "transcript": 2, "git": 3, "runner": 4, "plugin": 5}


def merge(rows: list[Checkpoint], tasks: list[Task]) -> list[Checkpoint]:
    """Newest first."""
    titles = {task.id: task.title for task in tasks if task.id}
    by_hash = {found: task.id for task in tasks for found in _hashes(task.note)}
    commits = {row.commit[:_SHORT_HASH] for row in rows if row.commit} | by_hash.keys()
    merged: dict[int, Checkpoint] = {}
    by_key: dict[tuple[str, float], list[int]] = {}
    for number, raw in enumerate(sorted(rows, key=lambda row: (_RANK[row.sources[0]], row.at))):
        row = _described(raw, titles, by_hash, commits)
        keys = {key for shift in (-1, 0, 1) for key in _keys(row, shift)}
        nearby = {n for key in keys for n in by_key.get(key, [])[-_RIVALS:] if n in merged}
        same = [n for n in sorted(nearby) if _same(merged[n], row)]
        same.sort(key=lambda n: abs(merged[n].at - row.at))
        position = same[0] if same else number
        merged[position] = _joined(merged[position], row) if same else row
        for other in same[1:]:  # this row shows that those two are one
            if _fit(merged[position], merged[other]):
                position, other = sorted((position, other))
                merged[position] = _joined(merged[position], merged.pop(other))
        for key in {*_keys(row), *_keys(merged[position])}:
            by_key.setdefault(key, []).append(position)
    return sorted(merged.values(), key=lambda row: row.at)[::-1]


def _fit(a: Checkpoint, b: Checkpoint) -> bool:
    commits = {row.commit[:_SHORT_HASH] for row in (a, b) if row.commit}
    tasks = {a.task, b.task} - {None}
    return set(a.sources).isdisjoint(b.sources) and len(commits) < 2 and len(tasks) < 2


def _hashes(note: str) -> list[str]:
    found = re.match(r"\[([0-9a-f, ]+)\]", note) if note else None
    return [word.strip()[:_SHORT_HASH] for word in found[1].split(",")] if found else []


def _described(
    row: Checkpoint, titles: dict[str, str], by_hash: dict[str, str | None], commits: set[str]
) -> Checkpoint:
    commit, task = row.commit, row.task
    if not commit and row.sources[0] in ("memory", "transcript"):
        known = (found for found in _HASH.findall(row.text) if found[:_SHORT_HASH] in commits)
        commit = named[1] if (named := _COMMIT.search(row.text)) else next(known, None)
    if not task and (cycle := _CYCLE_TITLE.match(row.title)):
        task = cycle[1].rstrip(":：")
    task = task or by_hash.get((commit or "")[:_SHORT_HASH])
    # A bare number in a title is seldom a task.
    words = (word for word in _WORD.findall(row.title) if word in titles and not word.isdigit())
    task = task or next(words, None)
    title = f"{task} {titles[task]}" if task in titles and row.title == task else row.title
    return replace(row, title=title, commit=commit or None, task=task)


def _keys(row: Checkpoint, shift: int = 0) -> list[tuple[str, float]]:
    """What another source's row for the same checkpoint would share with this one."""
    moment = row.at // _SAME_MOMENT + shift
    keys = [(name, moment) for name in (row.title, row.task) if name]
    return [*keys, (row.commit[:_SHORT_HASH], -1)] if row.commit else keys


def _same(known: Checkpoint, row: Checkpoint) -> bool:
    close = abs(known.at - row.at) <= _SAME_MOMENT
    if row.sources[0] in known.sources:
        repeated_call = row.sources[0] == "transcript" and row.text == known.text
        return close and repeated_call and row.title == known.title
    if known.commit and row.commit:
        one_commit = known.commit.startswith(row.commit) or row.commit.startswith(known.commit)
        # Two cycles that leave HEAD where it was name the same commit for different tasks.
        other_task = known.task and row.task and known.task != row.task
        return one_commit and (close or "git" in (*known.sources, *row.sources) or not other_task)
    return close and (known.title == row.title or (bool(row.task) and known.task == row.task))


def _joined(known: Checkpoint, row: Checkpoint) -> Checkpoint:
    return replace(
        known,
        sources=tuple(dict.fromkeys(known.sources + row.sources)),
        text=known.text or row.text,
        commit=max(known.commit or "", row.commit or "", key=len) or None,
        task=known.task or row.task,
        result=known.result or row.result,
    )


def with_costs(rows: list[Checkpoint], loop: Loop, cycles: list[CycleCost]) -> list[Checkpoint]:
    """A cycle's cost stands beside the last checkpoint that it made."""
    starts = [cycle.started_at for cycle in cycles]
    costs = {position: cycle.cost for position, cycle in enumerate(cycles) if cycle.count == 1}
    priced = []
    for row in rows:
        position = cycle_at(loop, starts, row.at)
        cost = None if position is None else costs.pop(position, None)
        priced.append(row if cost is None else replace(row, cost=cost))
    return priced
