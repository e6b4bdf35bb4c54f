"""The whole picture of one project at one moment."""

from typing import Literal

from msgspec import Struct

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.control import AuditEntry, Guard
from loopdeck.model.loop import Loop, LoopState
from loopdeck.model.message import Message, Problem
from loopdeck.model.plan import Plan
from loopdeck.model.process import Lock
from loopdeck.model.progress import Note, Tests
from loopdeck.model.run import Job
from loopdeck.model.settings import ClaudeSettings, Settings
from loopdeck.model.usage import Lifetime, Tokens

Severity = Literal["critical", "warning", "info"]
SEVERITIES: tuple[Severity, ...] = ("critical", "warning", "info")
SpanKind = Literal["working", "sleeping", "paused", "stalled"]
PlateauKind = Literal["no_progress", "same_failure", "task_failing", "reviews"]


class Alert(Struct, frozen=True):
    code: str
    severity: Severity
    message: Message
    fix: Message
    key: str  # the same for as long as this occurrence stands
    copy: str | None = None


class CacheAdvice(Struct, frozen=True):
    observed: str | None
    configured: str | None
    expires_at: float | None
    warm_at_wakeup: bool | None
    miss_cost: float | None
    rule: Lifetime | None
    recommended: Lifetime | None
    reason: Message | None
    replayed: dict[Lifetime, float] | None


class CycleCost(Struct, frozen=True):
    number: int
    count: int
    started_at: float
    ended_at: float
    tokens: Tokens
    cost: float | None
    cold: bool
    task: str | None


class Spending(Struct, frozen=True):
    tokens: Tokens
    cost: float | None
    unpriced: list[str]
    model: str | None
    context: int | None
    context_window: int | None
    compactions: int
    cycles: list[CycleCost] = []
    by_task: dict[str, tuple[Tokens, float | None]] = {}
    per_hour: float | None = None
    projected: float | None = None


class RunningJob(Struct, frozen=True):
    job: Job
    deadline: float | None
    estimated: bool
    output: str


class GuardReading(Struct, frozen=True):
    name: Guard
    value: float | None  # None: it cannot be measured
    limit: float

    @property
    def tripped(self) -> bool:
        return self.value is not None and self.value >= self.limit


class Plateau(Struct, frozen=True):
    kind: PlateauKind
    cycles: int
    since: float
    subject: str = ""
    cost: float | None = None


class Span(Struct, frozen=True):
    kind: SpanKind
    start: float
    end: float
    cause: str = ""


class Activity(Struct, frozen=True):
    since: float
    tool: str
    subject: str


class Snapshot(Struct, frozen=True, kw_only=True):
    at: float
    project: str
    settings: Settings
    claude: ClaudeSettings
    branch: str | None = None
    partial: bool = False  # from the end of a large transcript, while the rest is read
    loop: Loop | None = None
    loops: list[Loop] = []
    activity: Activity | None = None
    plan: Plan | None = None
    task_list: Plan | None = None  # the plan, or what stands in for one
    tests: Tests | None = None
    deleted_tests: Tests | None = None  # a list that git had during the run, and that is gone
    note: Note | None = None
    locks: list[Lock] = []
    cache: CacheAdvice | None = None
    spending: Spending | None = None
    checkpoints: list[Checkpoint] = []
    audit: list[AuditEntry] = []
    spans: list[Span] = []
    jobs: list[RunningJob] = []
    finished_jobs: list[Job] = []
    plateau: Plateau | None = None
    guards: list[GuardReading] = []
    unsteerable: Message | None = None  # why a guard could not record its pause
    alerts: list[Alert] = []
    problems: list[Problem] = []

    @property
    def state(self) -> LoopState:
        return self.loop.state if self.loop else "idle"

    @property
    def live_loops(self) -> list[Loop]:
        return [loop for loop in self.loops if loop.live]

    @property
    def needs_operator(self) -> bool:
        return any(alert.severity != "info" for alert in self.alerts)


class History(Struct, frozen=True):
    project: str
    since: float
    until: float
    cycles: list[CycleCost]
    tokens: Tokens
    cost: float | None
    tasks: list[str]
    commits: list[Checkpoint]
    checkpoints: list[Checkpoint]
    stalls: list[Span]
    actions: list[AuditEntry]
    alerts: list[Alert]
    problems: list[Problem]
