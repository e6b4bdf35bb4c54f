"""Tasks in a plan's list items and headings."""

import re
from itertools import islice

from loopdeck.model.markers import MARKER, STATUS_CELL, state_of
from loopdeck.model.plan import State, Task

# What may follow a marker: nothing, or a note that is plainly set off from it.
NOTE = re.compile(
    r"[`*_~\])）]*+\s*+(?:$|[(（\[`—–✅@#]|-+\s|→(?!\s*`?(?:cc|pm)[:：])|depends[:：]|\d{4}-\d\d"
    r"|[0-9a-f]{7,40}\b)",
    re.IGNORECASE,
)
_CHECKBOX = re.compile(r"\[([ xX~/>!?-])\](?:\s+|$|(?=[^(\[:]))")
_BOX_STATES: dict[str, State] = {" ": "todo", "x": "done", "X": "done"}
_FIELD = re.compile(
    r"[*_]*(?:status|state|marker|ステータス|状態|マーカー|상태|状态)[*_]*\s*[:：][*_]*\s*",
    re.IGNORECASE,
)
_DOD_FIELD = re.compile(r"[*_]*(?:dod|definition of done|完了条件)[*_]*\s*[:：][*_]*\s*", re.I)
_DEPENDS_FIELD = re.compile(r"[*_]*(?:depends(?: on)?|依存)[*_]*\s*[:：][*_]*\s*", re.I)
_DEPENDS = re.compile(r"\bdepends[:：]\s*([^\s,、`]+(?:\s*[,、]\s*[^\s,、`]+)*)", re.IGNORECASE)
_SENTENCE_BEFORE = re.compile(r"(?:\b(?:is|are|all|as|to|be|or|and|now)|すべて|全て|[はをが/])\W*$")
_FREE_NOTE = re.compile(r"`\s+[^a-z\u3040-\u309f\s]")  # not the rest of a sentence
_WORD = re.compile(r"[^\W_]")
_DEFINITION = re.compile(r"[`*]*\s*(?:[:：=→]|means\b)")
_ID = re.compile(
    r"[^\w#]*(?:(?:task|タスク)\s+)?((?:phase\s+)?(?=[A-Za-z0-9_.#-]*\d)#?[A-Za-z0-9][A-Za-z0-9_.-]*?)"
    r"(?:[:：]\s*|\.?\s+(?:[—–-]\s+)?|$)",
    re.IGNORECASE,
)
_NAMED_ID = re.compile(r"([A-Z]+[._-][A-Z][A-Z0-9._-]*)[:：]\s*()")
_MARKERS_TRIED = 20
_NO_DEPENDENCY = {"", "-", "—", "–", "ー", "none", "n/a", "なし", "없음", "无"}


def plain(text: str) -> str:
    """Without the emphasis that Markdown would not show."""
    return text.replace("**", "").replace("~~", "").replace("`", "").replace("\\|", "|").strip()


def is_struck(text: str) -> bool:
    if "~~" not in text:
        return False
    text = text.strip("* ")
    if not text.startswith("~~"):
        text = split_id(text)[1]
    return text.startswith("~~") and NOTE.match(text[2:].partition("~~")[2]) is not None


def split_id(text: str) -> tuple[str | None, str]:
    found = _ID.match(text[:200]) or _NAMED_ID.match(text[:200])
    return (found[1], text[found.end() :]) if found else (None, text)


def split_dependencies(text: str) -> tuple[str, ...]:
    if text.lower() in _NO_DEPENDENCY:
        return ()
    parts = re.split(r"[,、，;+]|\s(?:and|&)\s", re.sub(r"[(（][^()（）]*[)）]", "", plain(text)))
    tokens = [part.strip() for part in parts]
    return tuple(token for token in tokens if token.lower() not in _NO_DEPENDENCY)


def read_field(text: str) -> dict[str, object]:
    """What a line such as `DoD: ...` adds to the task above it."""
    if found := _DOD_FIELD.match(text):
        return {"dod": plain(text[found.end() :])}
    if found := _DEPENDS_FIELD.match(text):
        return {"depends": split_dependencies(text[found.end() :])}
    return {}


def read_status_field(text: str) -> re.Match[str] | None:
    field = _FIELD.match(text)
    return STATUS_CELL.match(text, field.end()) if field else None


def read_line(text: str, *, is_item: bool) -> tuple[Task | None, bool]:
    """The item or heading as a task, if it can be one, and whether it has a marker."""
    box = _CHECKBOX.match(text) if is_item else None
    start = box.end() if box else 0
    box_state = _BOX_STATES.get(box[1], "other") if box else None
    found = _find_marker(text, start, box_state)
    if found:
        before, after = text[start : found.start()], text[found.end() :]
        if not any(map(str.isalnum, before)):  # the marker leads
            title, note = before.rstrip("`*[ ") + after.lstrip("`*]—–-:： "), ""
        else:
            title, note = before.rstrip("`[(（—–-:：| ").removesuffix(" **"), after
        return titled(title, state_of(found[0]), found[0], found.start(), note), True
    if box and box_state:
        return titled(text[start:], box_state, box[0].rstrip(), 0), False
    return None, False


def _find_marker(text: str, start: int, box: State | None) -> re.Match[str] | None:
    """A marker that leads the line or closes it. One in the middle of a sentence is prose."""
    first_word = _WORD.search(text, start)
    for found in islice(MARKER.finditer(text, start), _MARKERS_TRIED):
        if first_word and found.start() <= first_word.start():
            return found if box or not _DEFINITION.match(text, found.end()) else None
        if _SENTENCE_BEFORE.search(text[max(start, found.start() - 20) : found.start()]):
            continue
        if found[0].lower().startswith("cursor") and state_of(found[0]) == "other":
            continue  # CSS
        if NOTE.match(text, found.end()) or (box and _FREE_NOTE.match(text, found.end())):
            return found
    return None


def titled(text: str, state: State, marker: str, column: int, note: str = "") -> Task:
    depends = _DEPENDS.search(f"{text} {note}")
    task_id, title = split_id(plain(_DEPENDS.sub("", text) if depends else text))
    return Task(
        task_id,
        title.strip() or task_id or "",
        "dropped" if is_struck(text + "~~" * (text.count("~~") % 2)) else state,
        marker=marker,
        column=column,
        depends=split_dependencies(depends[1]) if depends else (),
        note=_DEPENDS.sub("", note).replace("`", "").strip("*~ ").removeprefix("]").strip(),
    )
