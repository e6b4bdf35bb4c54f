"""Tasks in a plan's list items and headings."""

import re
from itertools import islice

from loopdeck.model.markers import MARKER, STATUS_CELL, is_state_word, state_of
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
_DEPENDS = re.compile(
    r"([(（\[])?\bdepends(?: on)?[:：]\s*"
    r"(?P<names>[^\s,、`()（）\[\]]++(?:\s*[,、]\s*[^\s,、`()（）\[\]]++)*)(?(1)[)）\]])",
    re.IGNORECASE,
)
_ID_RUN = re.compile(r"(?:tasks? )?((?:#?[A-Za-z_-]*+\d[\w.-]*+(?<!-)(?:[ /]++|$)){2,})", re.I)
_SENTENCE_BEFORE = re.compile(r"(?:\b(?:is|are|(all)|as|to|be)|すべて|全て|[はをが])\W*$")
_LISTED = re.compile(r"[`*\]]*+\s*+(?:/|,?\s*(?:and|or))\s*+[`*\[]*+")  # between two markers
_FREE_NOTE = re.compile(r"`\s+[^a-z\u3040-\u309f\s]")  # not the rest of a sentence
_SENTENCE_AFTER = re.compile(r"`\**+\s*+[a-z]|[`*\]]*+\s*+[\u3040-\u309f]")
_WORD = re.compile(r"[^\W_]")
_DEFINITION = re.compile(r"[`*]*\s*(?:[:：=→]|means\b)")
_ID = re.compile(
    r"[^\w#]*(?:(?:task|タスク)\s+)?((?:phase\s+)?(?=[A-Za-z0-9_.#-]*\d)#?[A-Za-z0-9][A-Za-z0-9_.-]*?)"
    r"(?:[:：]\s*|\.?\s+(?:[—–-]\s+)?|$)",
    re.IGNORECASE,
)
_PRODUCT = re.compile(  # OAuth2, IPv6, 2FA
    r"(?!(?i:task|step|phase))(?:[A-Za-z]+[a-z]\d+|\d+[A-Z]{2,}) +[^\s—–-]"
)
_HEADING_ID = re.compile(r"([A-Z]|[a-z][a-z_-]{1,39})[:：]\s+")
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
    if not found or _PRODUCT.match(text[:200]):
        return None, text
    return found[1], text[found.end() :]


def split_dependencies(text: str) -> tuple[str, ...]:
    if text.lower() in _NO_DEPENDENCY:
        return ()
    parts = re.split(r"[,、，;+]|\s(?:and|&)\s", re.sub(r"[(（][^()（）]*[)）]", "", plain(text)))
    tokens: list[str] = []
    for part in map(str.strip, parts):
        if (" " in part or "/" in part) and (run := _ID_RUN.fullmatch(part)):
            tokens += run[1].replace("/", " ").split()
        elif part.lower() not in _NO_DEPENDENCY:
            tokens.append(part)
    return tuple(tokens)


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


def read_lone_marker(text: str) -> re.Match[str] | None:
    """A marker with nothing on its line but a note."""
    found = STATUS_CELL.match(text)
    return found if found and MARKER.match(found[1]) and NOTE.match(text, found.end()) else None


def read_line(text: str, *, is_item: bool) -> tuple[Task | None, bool]:
    """The item or heading as a task, if it can be one, and whether it has a marker."""
    box = _CHECKBOX.match(text) if is_item else None
    start = box.end() if box else 0
    box_state = _BOX_STATES.get(box[1], "other") if box else None
    first_word = _WORD.search(text, start)
    found = MARKER.search(text, start)
    if found and first_word and found.start() <= first_word.start():  # the marker leads
        title, note = _around(text, start, found), ""
        if not box and (_DEFINITION.match(text, found.end()) or is_state_word(title)):
            return None, False
    elif found and (closing := closing_marker(text, start, boxed=bool(box))):
        found = closing
        title, note = title_before(text[start : found.start()]), text[found.end() :]
    elif found and _is_status_amid_text(text, found, boxed=bool(box)):
        title, note = title_before(text[start : found.start()]), text[found.end() :]
        task_id, rest = split_id(plain(title))
        if task_id and not rest:
            title, note = f"{task_id}: {_around(text, found.start(), found)}", ""
        elif is_item and not box:
            return None, False
    elif box and box_state:
        return titled(text[start:], box_state, box[0].rstrip(), 0, heading=False), False
    else:
        return None, False
    task = titled(title, state_of(found[0]), found[0], found.start(), note, heading=not is_item)
    return task, True


def title_before(text: str) -> str:
    return text.rstrip("`[(（—–-:：| ").removesuffix(" **")


def _around(text: str, start: int, marker: re.Match[str]) -> str:
    return text[start : marker.start()].rstrip("`*[ ") + text[marker.end() :].lstrip("`*]—–-:： ")


def _ends_sentence(text: str, marker: re.Match[str], boxed: bool) -> bool:
    found = _SENTENCE_BEFORE.search(text, max(marker.start() - 20, 0), marker.start())
    return bool(found and not (boxed and found[1]))


def closing_marker(text: str, start: int = 0, *, boxed: bool = False) -> re.Match[str] | None:
    """A marker that closes the line. One in the middle of a sentence is prose."""
    previous = None
    for found in islice(MARKER.finditer(text, start), _MARKERS_TRIED):
        listed = previous and _LISTED.fullmatch(text, previous.end(), found.start())
        previous = found
        if listed or _ends_sentence(text, found, boxed):
            continue
        if found[0].lower().startswith("cursor") and state_of(found[0]) == "other":
            continue  # CSS
        if NOTE.match(text, found.end()) or (boxed and _FREE_NOTE.match(text, found.end())):
            return found
    return None


def _is_status_amid_text(text: str, marker: re.Match[str], *, boxed: bool) -> bool:
    """With free text after it, a marker must be the line's only one, and no `cc:alice`."""
    word = marker[0][3:]
    return (
        (state_of(marker[0]) != "other" or (word.isascii() and word.isupper()))
        and not MARKER.search(text, marker.end())
        and not _SENTENCE_AFTER.match(text, marker.end())
        and not _ends_sentence(text, marker, boxed)
    )


def titled(
    text: str, state: State, marker: str, column: int, note: str = "", *, heading: bool
) -> Task:
    depends = _DEPENDS.search(whole) if "depends" in (whole := f"{text} {note}").lower() else None
    task_id, title = split_id(plain(_DEPENDS.sub("", text) if depends else text))
    if heading and not task_id and (named := _HEADING_ID.match(title)):
        task_id, title = named[1], title[named.end() :]
    note = _DEPENDS.sub("", note) if depends else note
    return Task(
        task_id,
        title.strip() or task_id or "",
        "dropped" if is_struck(text + "~~" * (text.count("~~") % 2)) else state,
        marker=marker,
        column=column,
        depends=split_dependencies(depends["names"]) if depends else (),
        note=note.replace("`", "").strip("*~ ").removeprefix("]").lstrip(".,:。：").strip(),
    )
