"""Tasks in a plan's tables."""

import re

from msgspec import Struct

from loopdeck.model.markers import MARKER, STATUS_CELL, plain_state, state_of
from loopdeck.model.plan import State, Task
from loopdeck.sources.plan_lines import NOTE, is_struck, plain, split_dependencies, split_id

_COLUMNS = {
    "status": r"(task |current )?(status|state)|ステータス|状態|状況|進捗|상태|状态",
    "id": r"tasks?|id|#|no\.?|task ?(id|#)|タスク( ?id)?|番号|작업|태스크|任务",
    "title": r"description|title|name|summary|item|content|内容|タイトル|概要|내용|설명|描述",
    "dod": r"dod|definition of done|done when|完了条件|完成标准",
    "depends": r"depends( on)?|dependenc(y|ies)|deps|依存|의존|依赖",
    "meaning": r"meaning|意味|의미|含义",
}
_COLUMN = re.compile("|".join(f"(?P<{role}>{names})" for role, names in _COLUMNS.items()), re.I)
_DELIMITER = re.compile(r"[|:\s]*-[-|:\s]*")
_PIPE = re.compile(r"(?<!\\)\|")
_CODE_SPAN = re.compile(r"`[^`]*`")
_ID_LIMIT = 80
_SHORT_ID = re.compile(r"[A-Za-z0-9#][^\s]{0,39}|\S+\s?[–〜~-]\s?\d\S*|\w+ \d[\w.]*")


class Header(Struct, frozen=True):
    width: int
    columns: dict[str, int]

    @property
    def lists_tasks(self) -> bool:
        """Plainly enough to count even under a legend's heading."""
        return {"id", "status"} <= self.columns.keys() and "meaning" not in self.columns

    @property
    def is_legend(self) -> bool:
        return "id" not in self.columns and (
            "meaning" in self.columns or self.columns.get("status") == 0
        )


def is_delimiter(text: str) -> bool:
    return "|" in text and _DELIMITER.fullmatch(text) is not None


def is_header(text: str, following: str) -> bool:
    """A task is no header, even above a row of dashes that stands for "nothing"."""
    return is_delimiter(following) and "|" in text and not MARKER.search(text)


def _cells(text: str, *, code_spans: bool = False) -> list[tuple[int, str]]:
    """Each cell, with its offset in the row."""
    masked = _CODE_SPAN.sub(lambda m: "x" * len(m[0]), text) if code_spans else text
    cells, start = [], 0
    for part in _PIPE.split(masked):
        cells.append((start, text[start : start + len(part)]))
        start += len(part) + 1
    leading = len(text) - len(text.lstrip("|"))
    return cells[leading : -1 if len(cells) > 1 and not cells[-1][1].strip() else None]


def read_header(text: str) -> Header:
    names = [plain(cell) for _, cell in _cells(text)]
    columns: dict[str, int] = {}
    for index, name in enumerate(names):
        if (role := _COLUMN.fullmatch(name)) and role.lastgroup:
            # In "ID | Task", the second is the title.
            taken = role.lastgroup == "id" and "id" in columns
            columns.setdefault("title" if taken else role.lastgroup, index)
    return Header(len(names), columns)


def read_row(text: str, header: Header | None) -> tuple[Task, bool] | None:
    """The row as a task, and whether it has a marker rather than a plain word, or nothing."""
    if header and header.is_legend:
        return None
    cells = _cells(text)
    if header and len(cells) > header.width:
        merged = _cells(text, code_spans=True)
        cells = merged if len(merged) >= header.width else cells
    if len(cells) < 2:
        return None
    columns = header.columns if header else {}
    surplus = max(len(cells) - header.width, 0) if header else 0
    declared = columns.get("status")
    if declared is None or (header and len(cells) < header.width):
        candidates, declared = range(len(cells) - 1, 0, -1), None
    else:  # raw pipes push the cell to the right
        candidates = range(declared + surplus, declared - 1, -1)
    for index in candidates:
        offset, cell = cells[index]
        found = STATUS_CELL.match(cell)
        if not found:
            continue
        # Outside a Status column, a cell that merely begins with a marker is prose.
        if declared is None and not (":" in found[1] or "：" in found[1] or "status" in columns):
            continue
        if declared is None and not NOTE.match(cell, found.end()):
            continue
        state = "dropped" if is_struck(cell) else state_of(found[1])
        task = _task(cells, index, columns, state, found[1], offset + found.start(1))
        return task, True
    if declared is None:
        return None
    offset, cell = cells[declared + surplus]
    if not any(other.strip() for _, other in cells[1:]):  # a blank or a sub-heading
        return None
    column = offset + len(cell) - len(cell.lstrip())
    state = plain_state(cell) or "other"
    return _task(cells, declared + surplus, columns, state, cell.strip(), column), False


def _task(
    cells: list[tuple[int, str]],
    status: int,
    columns: dict[str, int],
    state: State,
    marker: str,
    column: int,
) -> Task:
    texts = [cell.strip() for _, cell in cells]
    shift = status - columns.get("status", status)
    taken = {status}

    def take(index: int | None, extra: int = 0) -> str:
        if index is None or index in taken or not 0 <= index < len(texts):
            return ""
        span = range(index, index + extra + 1)
        taken.update(span)
        return " | ".join(texts[n] for n in span if n < len(texts) and n != status)

    def spare() -> int | None:
        return next((n for n in range(len(texts)) if n not in taken), None)

    # Surplus cells belong to the prose, so the columns after it are counted from the status.
    depends = take(columns["depends"] + shift) if "depends" in columns else ""
    dod = take(columns.get("dod"), max(shift, 0))
    title = take(columns.get("title"))
    first = take(columns.get("id", spare()))
    if not columns and len(texts) == 5 and status == 4:  # the usual table, without its header
        dod, depends = take(2), take(3)
    struck = is_struck(first) or is_struck(title)
    task_id: str | None = plain(first)
    short = task_id if task_id and len(task_id) <= _ID_LIMIT else ""
    if _SHORT_ID.fullmatch(short) and (title or any(map(str.isdigit, short))):
        title = title or take(spare())
        struck = struck or is_struck(title)
    elif title:
        task_id = task_id or None
    else:
        task_id, title = split_id(plain(first))
    note = cells[status][1].partition(marker)[2] if marker else ""
    return Task(
        task_id,
        plain(title) or task_id or "",
        "dropped" if struck else state,
        marker=marker,
        column=column,
        dod=plain(dod),
        depends=split_dependencies(depends),
        note=note.strip("`*~ "),
    )
