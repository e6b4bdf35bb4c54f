"""Test lists: tests.json and its relatives."""

from pathlib import Path
from typing import Any

from loopdeck.model.message import Unreadable, msg
from loopdeck.model.progress import Check, CheckList, Status
from loopdeck.sources.files import parse_json, text_of

NAMES = ("tests.json", "feature_list.json", "prd.json")
FOLDERS = ("", ".claude/", "scripts/ralph/")
_LISTS = ("tests", "features", "userstories", "stories", "tasks")
_TITLES = ("name", "title", "description", "prompt")
_TOTALS = ("total", "passing", "failing", "not_started")
_WORDS: dict[Status, tuple[str, ...]] = {
    "passing": ("passing", "pass", "passed", "passes", "done", "complete", "completed", "true"),
    "failing": ("failing", "fail", "failed", "fails", "false"),
    "not_started": ("not_started", "notstarted", "pending", "todo"),
}
_STATUSES = {word: status for status, words in _WORDS.items() for word in words}


def _normal(word: object) -> str:
    return "_".join(str(word).lower().replace("-", " ").split())


def _fields(value: Any) -> dict[str, Any]:
    return {key.strip().lower(): item for key, item in value.items()}


def _status(entry: dict[str, Any]) -> Status | None:
    for key in ("passes", "passed"):
        if entry.get(key) is not None:
            return _STATUSES.get(_normal(entry[key]), "other")
    if isinstance(entry.get("status"), str):
        return _STATUSES.get(_normal(entry["status"]), "other")
    if isinstance(entry.get("complete"), bool):
        return (
            "passing" if entry["complete"] else "other" if entry.get("started") else "not_started"
        )
    return None


def parse_test_list(path: Path | str, text: str) -> CheckList:
    document: Any = parse_json(path, text, object)
    top = _fields(document) if isinstance(document, dict) else {"tests": document}
    lists = [top[key] for key in _LISTS if isinstance(top.get(key), list)]
    for entries in lists:
        fields = [_fields(entry) for entry in entries if isinstance(entry, dict)]
        statuses = list(map(_status, fields))
        if any(statuses):
            checks = [_check(*pair) for pair in zip(fields, statuses, strict=True)]
            break
    else:
        if not lists or any(lists):  # a badge, runner settings, questions without states
            raise Unreadable(path, msg("tests.not_a_list"))
        checks = []
    declared = {key: top[key] for key in _TOTALS if type(top.get(key)) is int and top[key] < 10**9}
    return CheckList(checks, declared, text_of(top.get("branchname")))


def _check(entry: dict[str, Any], status: Status | None) -> Check:
    given = entry.get("id")
    check_id = str(given) if isinstance(given, str | int) else None
    name = next((text for key in _TITLES if (text := text_of(entry.get(key)).strip())), None)
    return Check(check_id, (name or check_id or "?")[:300], status or "other")
