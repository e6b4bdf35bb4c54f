"""What the operator has asked of a run. These records are stored, so each has a version."""

from typing import Literal

from msgspec import Struct
from msgspec.structs import asdict, replace

from loopdeck.model.checkpoint import CycleRecord
from loopdeck.model.units import Amount, Count, Instant, Pid

PRESETS = {"worker": 270, "ci": 270, "plateau": 1200, "night": 3600}
PACE_STEPS = (60, 270, 1200, 3600)
DEFAULT_MAX_CYCLES = 8

Guard = Literal[
    "max_cost_usd", "max_cycles", "max_hours", "pause_on_plateau", "pause_when_plan_done"
]
Action = Literal[
    "pause", "resume", "pace", "stop", "unlock", "cache", "task", "budget", "setup", "remove",
    "guard", "held", "released", "stopped",
]  # fmt: skip


class Pause(Struct, frozen=True):
    at: Instant
    until: Instant | None = None
    guard: Guard | None = None


class Pace(Struct, frozen=True):
    at: Instant
    seconds: Count


class Hold(Struct, frozen=True):
    """The hook process that is keeping a wake-up waiting."""

    pid: Pid
    start: str
    since: Instant


class Control(Struct, kw_only=True):
    sessions: list[str] = []
    pid: Pid | None = None
    client_started_at: Instant | None = None
    pause: Pause | None = None
    hold: Hold | None = None
    released_at: Instant | None = None
    pace: Pace | None = None
    stop_at: Instant | None = None
    stop_crons: list[str] = []
    overridden: dict[Guard, Amount] = {}  # the guard's reading when the operator resumed


class Controls(Struct, kw_only=True):
    version: Literal[1] = 1
    runs: dict[str, Control] = {}


class AuditEntry(Struct, frozen=True, kw_only=True):
    version: Literal[1] = 1
    at: Instant
    action: Action
    run: str | None = None
    detail: str = ""


Outcome = Literal[
    "cycle_limit", "plan_done", "nothing_runnable", "plateau", "operator", "broken_plan"
]


class Options(Struct, frozen=True):
    """The arguments of a loop skill. `None` is "not given"."""

    selection: str | None = None
    plan: str | None = None
    max_cycles: Count | None = None
    pacing: str | None = None
    cycles_done: Count | None = None

    @property
    def scope(self) -> tuple[str, str | None]:
        """Which tasks, of which plan."""
        return self.selection or "all", self.plan

    def overlaid(self, later: "Options") -> "Options":
        return replace(self, **{k: v for k, v in asdict(later).items() if v is not None})


class Claim(Struct, frozen=True):
    """Enough of a task to find it again after the plan has been edited."""

    id: str | None
    title: str
    phase: str
    line: Count | None
    neighbours: tuple[str, str] = ("", "")  # the labels of the tasks before and after it
    has_twin: bool = False


class Ledger(Struct, kw_only=True):
    """Where loopdeck's own loop has got to."""

    version: Literal[1] = 1
    pid: Pid
    start: str
    started_at: Instant
    options: Options
    done: Count = 0
    task: Claim | None = None
    base_commit: str | None = None
    closing: CycleRecord | None = None  # a `cycle end` that may have been cut short
    outcome: Outcome | None = None
    ended_at: Instant | None = None

    @property
    def under_way(self) -> bool:
        return bool(self.done or self.task)
