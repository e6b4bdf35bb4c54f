"""The plugin's checkpoint events, reviews and sprint contracts."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.message import Message, Unreadable, msg
from loopdeck.model.progress import Contract, Review
from loopdeck.sources.files import (
    inside,
    instant_of,
    names_in,
    parse_json,
    read_json,
    read_log,
    read_text,
    text_of,
)

EVENT_LOG = ".claude/state/checkpoint-events.jsonl"
REVIEW_LOG = ".claude/state/review-calibration.jsonl"
_CONTRACTS = ".claude/state/contracts"
_CONTRACT_SUFFIX = ".sprint-contract.json"


class _Event(Struct):
    timestamp: Any = None
    task: Any = None
    commit: Any = None


def read_events(root: Path, size: int) -> tuple[list[Checkpoint], list[Message]]:
    """A row's `status` is not read: a stock install records `failed` for every good commit."""
    rows, doubts = read_log(root / EVENT_LOG, _Event, size)
    return [
        Checkpoint(
            at,
            text_of(row.task),
            ("plugin",),
            commit=text_of(row.commit) or None,
            task=text_of(row.task) or None,
        )
        for row in rows
        if (at := instant_of(row.timestamp))
    ], doubts


class _Named(Struct):
    id: Any = None


class _Gap(Struct):
    location: Any = None


class _Reviewed(Struct):
    files_changed: list[str] | None = None


class _Review(Struct):
    task: _Named | None = None
    verdict: Any = None
    gaps: list[_Gap] | None = None
    review_result_snapshot: _Reviewed | None = None


def read_reviews(root: Path) -> list[Review]:
    """As in the plugin, one malformed line leaves no verdict."""
    reviews = []
    for number, line in enumerate((read_text(root / REVIEW_LOG) or "").split("\n"), 1):
        if not line.strip():
            continue
        try:
            row = parse_json(REVIEW_LOG, line, _Review)
        except Unreadable:
            raise Unreadable(root / REVIEW_LOG, msg("file.bad_line", line=number)) from None
        changed = row.review_result_snapshot and row.review_result_snapshot.files_changed
        located = [text_of(gap.location).partition(":")[0] for gap in row.gaps or ()]
        files = frozenset(filter(None, changed or located))
        reviews.append(Review(text_of(row.task and row.task.id), row.verdict == "APPROVE", files))
    return reviews


class _Check(Struct):
    description: Any = None


class _Terms(Struct):
    checks: list[_Check] | None = None
    non_goals: list[Any] | None = None


class _Approval(Struct):
    status: Any = None


class _Contract(Struct):
    contract: _Terms | None = None
    review: _Approval | None = None


def contracted_tasks(root: Path) -> list[str]:
    names = names_in(root / _CONTRACTS)
    return [n.removesuffix(_CONTRACT_SUFFIX) for n in names if n.endswith(_CONTRACT_SUFFIX)]


def read_contract(root: Path, task: str | None) -> Contract | None:
    if not task or not re.fullmatch(r"\w[\w.-]{0,100}", task):
        return None
    found = read_json(inside(root, f"{_CONTRACTS}/{task}{_CONTRACT_SUFFIX}"), _Contract)
    if found is None:
        return None
    terms = found.contract or _Terms()
    return Contract(
        text_of(found.review and found.review.status),
        [text_of(check.description) for check in terms.checks or ()],
        [text_of(goal) for goal in terms.non_goals or ()],
    )
