"""Test lists and progress notes."""

from typing import Literal, get_args

from msgspec import Struct

Status = Literal["passing", "failing", "not_started", "other"]
STATUSES: tuple[Status, ...] = get_args(Status)


class Check(Struct, frozen=True, array_like=True, gc=False):
    """One entry of a test list."""

    id: str | None
    name: str
    status: Status


class CheckList(Struct, frozen=True):
    checks: list[Check]
    declared: dict[str, int] = {}  # the file's own totals
    edition: str = ""  # a list that is replaced for each feature names its branch


class Tests(Struct, frozen=True):
    path: str
    checks: list[Check]
    counts: dict[Status, int]
    disagreeing: dict[str, int]
    removed: list[str]
    regressed: list[str]


class Note(Struct, frozen=True):
    path: str
    title: str
    text: str
    next_steps: list[str]


class Review(Struct, frozen=True):
    task: str
    approved: bool
    files: frozenset[str]


class Contract(Struct, frozen=True):
    status: str
    checks: list[str]
    non_goals: list[str]
