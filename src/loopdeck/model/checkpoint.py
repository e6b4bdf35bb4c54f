"""Points at which a loop recorded its progress."""

from typing import Literal

from msgspec import Struct

from loopdeck.model.units import Count, Instant

Source = Literal["loopdeck", "memory", "transcript", "runner", "plugin", "git"]
Result = Literal["done", "failed", "blocked"]
CHECKPOINT_TOOL = "record_checkpoint"


class Checkpoint(Struct, frozen=True, omit_defaults=True):
    at: float
    title: str
    sources: tuple[Source, ...]
    text: str = ""
    commit: str | None = None
    task: str | None = None
    result: Result | None = None
    cost: float | None = None


class CycleRecord(Struct, frozen=True, kw_only=True):
    """A line of loopdeck's own checkpoint log."""

    version: Literal[1] = 1
    at: Instant
    loop: Instant  # when its loop began
    cycle: Count
    task: str
    title: str
    result: Result
    summary: str
    commit: str | None = None
