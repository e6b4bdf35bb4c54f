"""The fold of one transcript. These records change as it grows, and are cached on disk."""

from typing import Literal

from msgspec import Struct, field

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.usage import Replay, Tokens, Usage

Kind = Literal["wakeup", "cron", "runner"]
Ending = Literal["stopped", "cancelled", "interrupted", "exited", "lapsed", "blocked", "lost"]
JobKind = Literal["command", "monitor", "subagent"]
JobOutcome = Literal[
    "completed", "failed", "stopped", "time_limit", "expired", "timed_out", "sleep_timed_out"
]

# Opens the reason that the stop hook gives, so that the transcript shows who blocked a tick.
STOP_SIGNATURE = "loopdeck:"


class Wakeup(Struct):
    due: float
    prompt: str
    reason: str = ""
    delay: int | None = None
    armed_at: float = 0.0


class CronJob(Struct):
    id: str
    expression: str
    prompt: str
    armed_at: float
    first_due: float | None = None
    recurring: bool = True
    durable: bool = False
    fired_at: float | None = None


class Fire(Struct):
    """A wake-up that has come due and has been neither delivered nor blocked."""

    id: str
    at: float
    job_id: str
    prompts: list[str]


class ApiError(Struct):
    at: float
    cause: str
    text: str
    resets_at: float | None = None


class Job(Struct):
    id: str
    kind: JobKind
    description: str
    started_at: float
    timeout: float | None = None
    moved: bool = False
    output_path: str = ""
    outcome: JobOutcome | None = None
    ended_at: float | None = None
    command: str = ""


class Cycle(Struct, omit_defaults=True):
    started_at: float
    ended_at: float
    # 0 for a turn typed during a sleep; over 1 for old cycles that were summed to bound memory.
    count: int = 1
    declared_done: int | None = None  # the prompt's own --cycles-done
    due: float | None = None
    usage: Usage = {}
    cold: bool = False
    errored: bool = False
    edited_plan: bool = False
    moved_tasks: bool = False  # or may have: the edit was more than rewording
    failure: str = ""
    failed_command: str = ""
    quiet_from: float = 0.0
    quiet_for: float = 0.0


class Run(Struct):
    cycles: list[Cycle]
    kind: Kind = "wakeup"
    invocation: str = ""
    invoked_at: float = 0.0
    replaced_at: float = 0.0  # when another loop's command was typed over its sleep
    wakeup: Wakeup | None = None
    last_wakeup: Wakeup | None = None
    crons: list[CronJob] = []
    stopped_crons: list[str] = []
    owns_turn: bool = True  # the session's latest turn is this run's work
    carried: frozenset[str] = frozenset()  # the schedule that a /clear brought into this file
    wakes: int = 0
    woken_at: float | None = None
    error: ApiError | None = None
    ending: Ending | None = None
    ended_at: float | None = None
    compactions: int = 0
    replay: dict[str, Replay] = {}

    def schedule_keys(self) -> frozenset[str]:
        wakeup = [f"{self.wakeup.due} {self.wakeup.prompt}"] if self.wakeup else []
        return frozenset(wakeup + [job.id for job in self.crons])


class CacheUse(Struct, gc=False):
    """The main conversation's latest request."""

    requested_at: float
    model: str
    lifetime: str | None
    prefix: int
    context: int | None


class Call(Struct, gc=False):
    id: str
    at: float
    tool: str
    subject: str  # the command, path, skill, schedule or title that the call is about
    description: str = ""
    prompt: str = ""
    timeout: float | None = None
    rewords: bool = False  # an edit that leaves every state in its text as it was


class Session(Struct):
    cwd: str = ""
    version: str = ""
    entrypoint: str = ""
    first_at: float = 0.0
    last_at: float = 0.0
    exited: bool = False
    damaged_lines: int = 0

    runs: list[Run] = []
    chat: Cycle = field(default_factory=lambda: Cycle(0.0, 0.0))  # the turn outside any run
    chat_usage: Usage = {}  # earlier turns outside any run
    in_run: bool = False
    compactions: int = 0

    turn: Literal["open", "answered", "closed"] = "closed"
    turn_at: float = 0.0
    calls: dict[str, Call] = {}
    said: str = ""

    asked_at: float = 0.0
    just_woken: bool = False
    replies: dict[str, Tokens] = {}
    cache: CacheUse | None = None

    fires: list[Fire] = []
    last_queued: str = ""
    requeued: bool = False

    jobs: dict[str, Job] = {}
    finished_jobs: list[Job] = []
    notified_at: float | None = None  # a cycle's job has ended and its turn has yet to start
    checkpoints: list[Checkpoint] = []

    @property
    def unattended(self) -> bool:
        return self.entrypoint.startswith("sdk")


class Subagent(Struct, frozen=True):
    id: str
    started_at: float
    last_at: float
    usage: Usage
    edited_plan: bool
    moved_tasks: bool
    doing: str


class Transcript(Struct, frozen=True):
    session_id: str
    session: Session
    subagents: list[Subagent] = []
