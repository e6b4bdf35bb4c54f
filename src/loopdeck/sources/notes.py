"""Progress notes: the newest entry, and its next steps."""

import re
from typing import Any

from loopdeck.model.message import Unreadable, msg
from loopdeck.model.progress import Note
from loopdeck.sources.files import parse_json, text_of
from loopdeck.sources.plan_blocks import LINE_COUNT_LIMIT, split_lines

_TEXT_LIMIT = 8000
_STEP_LIMIT = 500
_STEP_COUNT = 20
_DATE = r"\d{4}[-/]\d\d[-/]\d\d"
_SESSION = r"(?:session|iteration|セッション)"
# What entries can be ordered by, best first.
_ORDERS = (
    re.compile(r"(\d{4})[-/](\d\d)[-/](\d\d)"),
    re.compile(rf"{_SESSION}[ :：#]*(\d+)(?![\d/:-]\d|\d)", re.IGNORECASE),
    re.compile(r"(?<![\d:+-])(\d\d?)[:：](\d\d)"),
)
_OPENER = re.compile(
    rf"(?:#{{1,3}} |={{2,}} ?)[\[ ]*(?:{_SESSION}(?![a-z]| [a-z][^\d(]*+(?:$|\())|{_DATE})"
    rf"|(?:\[[^\]]*\] ?|\[)?{_DATE}[ T]\d\d[:：]\d\d|[#= ]*session start[= ]*$"
    rf"|[= ]*session start\W+{_DATE}|session \d+\b",
    re.IGNORECASE,
)
_PREVIOUS = re.compile(r"#{1,3} previous session", re.IGNORECASE)
_NEXT = re.compile(
    r"[\W_]*+(?:next(?: (?:steps?|milestones?|actions?|session|up|tasks?))?|todo|to do"
    r"|下一步(?:操作)?|次のステップ|次のアクション|次にやること|다음 단계)"
    r"(?: [(（][^)）]*+[)）]| for [^:：]*+)?"
    r"[^\w:：.?]*+_*+(?:[:：][*_]*\s*(.*))?$",
    re.IGNORECASE,
)
_BULLET = re.compile(r"\s*+(?:[-*+•・]|\d++[.)、])\s*+(?:\[.\] )?(?=\W*+\w)(.*)")
_RULE = re.compile(r"\s*(?:-{3,}+|={3,}+|\*{3,}+|_{3,}+)$")


def parse_note(path: str, text: str) -> Note | None:
    if "\0" in text[:100]:  # UTF-16
        raise Unreadable(path, msg("file.not_utf8", line=1))
    if path.lower().endswith(".json"):
        return _from_json(path, parse_json(path, text, object))
    lines = [line.rstrip() for line in split_lines(text.replace("\u3000", " "))]
    if len(lines) > LINE_COUNT_LIMIT:
        raise Unreadable(path, msg("plan.too_many_lines", limit=LINE_COUNT_LIMIT))
    newest = [line for line in _newest(lines) if not _RULE.match(line)]
    body = "\n".join(newest).strip()
    if not body:
        return None
    title, _, rest = body.partition("\n")
    return Note(path, title.strip("#= ")[:200], rest.strip()[:_TEXT_LIMIT], _next_steps(newest))


def _newest(lines: list[str]) -> list[str]:
    fenced, prose = False, []
    for number, line in enumerate(lines):
        fenced ^= line.lstrip().startswith("```")
        if not fenced:
            prose.append((number, line[:200]))
    if previous := next((number for number, line in prose if _PREVIOUS.match(line)), 0):
        # Newest first. A long first entry may itself be several, split by rules.
        entries = re.split(r"(?m)^-{3,}$", "\n".join(lines[:previous]))
        bodied = (e for e in entries if any(line[:1] not in "#" for line in e.split("\n")))
        return next(bodied, entries[0]).split("\n")
    starts = [number for number, line in prose if _OPENER.match(line)]
    if not starts:
        return lines
    if _is_later(lines[starts[0]][:200], lines[starts[-1]][:200]):
        return lines[starts[0] : starts[1]]
    return lines[starts[-1] :]


def _is_later(opener: str, other: str) -> bool:
    for order in _ORDERS:
        first, last = order.search(opener), order.search(other)
        if first and last and first.groups() != last.groups():
            return list(map(int, first.groups())) > list(map(int, last.groups()))
    return False


def _level(line: str) -> int:
    return len(line) - len(line.lstrip("#"))


def _next_steps(lines: list[str]) -> list[str]:
    sections = [(n, found) for n, line in enumerate(lines) if (found := _NEXT.match(line[:500]))]
    if not sections:
        return []
    start, heading = sections[-1]
    steps = [heading[1]] if heading[1] else []
    indent = len(lines[start]) - len(lines[start].lstrip())
    is_bullet, after_gap = re.match(r"\s*[-*+] ", lines[start]), False
    level = _level(lines[start])
    for line in lines[start + 1 :]:
        bullet = _BULLET.match(line[:1000])
        if not line:
            after_gap = bool(steps)
        elif 0 < level < _level(line):  # a sub-heading
            after_gap = False
        elif line.startswith(("#", "==")) or (
            is_bullet and len(line) - len(line.lstrip()) <= indent
        ):
            break
        elif bullet:
            steps.append(bullet[1])
        elif after_gap or line.endswith((":", "：")):
            break
        elif line[0].isspace() and steps:
            steps[-1] = f"{steps[-1]} {line.strip()}"[:_STEP_LIMIT]
        else:
            steps.append(line)
    return [step[:_STEP_LIMIT] for step in steps[:_STEP_COUNT]]


def _from_json(path: str, document: Any) -> Note | None:
    entry = document
    if isinstance(entry, dict):
        logs = (entry.get(key) for key in ("sessions", "entries", "log", "history", "progress"))
        entry = next((log for log in logs if isinstance(log, list) and log), entry)
    if isinstance(entry, list):
        if not entry:
            return None
        entry = entry[-1]
    if isinstance(entry, str):
        entry = {"summary": entry}
    if not isinstance(entry, dict):
        raise Unreadable(path, msg("note.not_a_note"))
    fields = {**(document if isinstance(document, dict) else {}), **entry}
    fields = {key.lower().replace("_", ""): value for key, value in fields.items()}
    steps: Any = next((fields[k] for k in ("nextsteps", "next", "todo") if fields.get(k)), [])
    titles = (fields.get(key) for key in ("title", "date", "timestamp", "updatedat", "session"))
    words = ("summary", "notes", "note", "message", "status")
    text = "\n".join(filter(None, (text_of(fields.get(key)) for key in words)))
    scalars = (f"{key}: {value}" for key, value in entry.items() if isinstance(value, str | int))
    return Note(
        path,
        str(next(filter(None, titles), path))[:200],
        (text or "\n".join(scalars))[:_TEXT_LIMIT],
        [
            str(step)[:_STEP_LIMIT]
            for step in (steps if isinstance(steps, list) else [steps])[:_STEP_COUNT]
        ],
    )
