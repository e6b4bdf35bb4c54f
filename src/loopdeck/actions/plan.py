"""Changes one task's marker, and no other byte of the plan."""

import codecs
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator
from difflib import SequenceMatcher
from operator import eq

from loopdeck import places
from loopdeck.actions import files
from loopdeck.model.control import Claim
from loopdeck.model.markers import MARKER, state_of
from loopdeck.model.message import Refusal
from loopdeck.model.plan import State, Task
from loopdeck.snapshot.reader import Reader
from loopdeck.sources.files import inside
from loopdeck.sources.plan import PlanParser

_FLOCK_WAIT = 10
_REWORDING = 0.5  # of a title that must survive
_BOXES: dict[State, str] = {"todo": "[ ]", "done": "[x]"}
_DEFAULTS: dict[State, tuple[str, str, str]] = {  # English, Japanese, Korean
    "todo": ("cc:TODO", "cc:TODO", "cc:TODO"),
    "wip": ("cc:WIP", "cc:WIP", "cc:WIP"),
    "done": ("cc:done", "cc:完了", "cc:완료"),
    "blocked": ("cc:blocked",) * 3,
    "dropped": ("cc:withdrawn", "cc:不要", "cc:withdrawn"),
}
_WORDS: dict[State, tuple[str, str, str]] = {
    "todo": ("todo", "未着手", "대기"),
    "wip": ("in progress", "進行中", "진행중"),
    "done": ("done", "完了", "완료"),
    "blocked": ("blocked",) * 3,
    "dropped": ("dropped", "中止", "폐기"),
}


def _identity(task: Task | Claim) -> tuple[str | None, str, str]:
    return task.id, task.title, task.phase


def _neighbours(tasks: list[Task], position: int) -> tuple[str, str]:
    before, after = (
        tasks[n].label if 0 <= n < len(tasks) else "" for n in (position - 1, position + 1)
    )
    return before, after


def claim(tasks: list[Task], task: Task) -> Claim:
    has_twin = sum(_identity(other) == _identity(task) for other in tasks) > 1
    return Claim(*_identity(task), task.line, _neighbours(tasks, tasks.index(task)), has_twin)


def find_claimed(tasks: list[Task], wanted: Claim) -> Task:
    """The same task, though lines may have moved and its title been reworded. Never a guess."""

    def neighbours_kept(position: int) -> int:
        return sum(map(eq, _neighbours(tasks, position), wanted.neighbours))

    def is_reworded(position: int, task: Task) -> bool:
        if wanted.id or task.id or neighbours_kept(position) < 2:
            return False
        return SequenceMatcher(None, task.title[:200], wanted.title[:200]).ratio() > _REWORDING

    found = [n for n, task in enumerate(tasks) if _identity(task) == _identity(wanted)]
    if not found and not wanted.has_twin:
        found = [n for n, task in enumerate(tasks) if task.label == (wanted.id or wanted.title)]
    found = found or [n for n, task in enumerate(tasks) if is_reworded(n, task)]
    if wanted.has_twin or len(found) > 1:
        best = max([1, *map(neighbours_kept, found)])
        found = [n for n in found if neighbours_kept(n) == best]
        found = [n for n in found if tasks[n].line == wanted.line] or found
    if len(found) != 1:
        raise Refusal("task.unknown", task=wanted.id or wanted.title)
    return tasks[found[0]]


def find_seen(tasks: list[Task], seen: Task) -> Task:
    """The task that the operator chose on the screen. A twin that has moved is refused."""
    same = [task for task in tasks if _identity(task) == _identity(seen)]
    found = [task for task in same if task.line == seen.line] or same
    if len(found) != 1:
        raise Refusal("task.unknown", task=seen.label)
    return found[0]


def is_bare_checkbox(task: Task) -> bool:
    return re.fullmatch(r"\[.\]", task.marker) is not None


def set_state(reader: Reader, path: str, find: Callable[[list[Task]], Task], state: State) -> Task:
    """`find` picks the task from the plan as it is at the moment of each attempt."""
    root = reader.root
    name = os.path.relpath(os.path.realpath(inside(root, path)), root)
    parser, edited = reader.progress.parser, []

    def edit(old: bytes) -> bytes:
        bom = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
        text = old[len(bom) :].decode(errors="surrogateescape")
        new, task = with_state(parser, text, find, state)
        edited.append(task)
        return bom + new.encode(errors="surrogateescape")

    with files.flocked(root, f"{places.LOCKS}/plans.flock", _FLOCK_WAIT):
        files.rewrite(root, name, edit)
    return edited[-1]


def with_state(
    parser: PlanParser, text: str, find: Callable[[list[Task]], Task], state: State
) -> tuple[str, Task]:
    tasks = parser.parse(text).tasks
    task = find(tasks)
    if task.state == state:
        return text, task
    lines = re.split(r"(\r\n|\r|\n)", text)
    index = 2 * ((task.line or 1) - 1)
    line, end = lines[index], task.column + len(task.marker)
    expected = [state if other is task else other.state for other in tasks]
    for marker in _markers(text, tasks, task, state):
        if is_bare_checkbox(task) and marker not in _BOXES.values():  # it has no such box
            lines[index] = f"{line.rstrip()} `{marker}`{line[len(line.rstrip()) :]}"
        else:
            lines[index] = line[: task.column] + marker + line[end:]
        new = "".join(lines)
        # Reading it back catches whatever would make this edit mean something else.
        if [other.state for other in parser.parse(new).tasks] == expected:
            return new, task
    raise Refusal("task.cannot_edit", task=task.label, line=task.line)


def _markers(text: str, tasks: list[Task], task: Task, state: State) -> Iterator[str]:
    """Ways to write the state, the file's own first."""
    if is_bare_checkbox(task) and state in _BOXES:
        yield _BOXES[state]
    written = "".join({other.marker for other in tasks})
    language = 2 if re.search("[가-힣]", written) else 1 if re.search("[ぁ-鿿]", written) else 0
    used = Counter(other.marker for other in tasks if other.state == state)
    if not any(MARKER.match(other.marker) or is_bare_checkbox(other) for other in tasks):
        yield from (word for word, _ in used.most_common(1))
        if task.marker != "blocked" or len(written) > len("blocked"):
            yield _WORDS[state][language]
    # A pm: marker is the project manager's word, which loopdeck cannot give.
    mentioned = (found[0] for found in MARKER.finditer(text))
    for marker in (*(marker for marker, _ in used.most_common(5)), *dict.fromkeys(mentioned)):
        own = marker.lower().startswith("cc") or marker == "blocked"
        if own and state_of(marker) == state:
            yield marker
    default = _DEFAULTS[state][language]
    lower = any(other.marker in ("cc:todo", "cc:wip") for other in tasks)
    yield default.lower() if lower else default
