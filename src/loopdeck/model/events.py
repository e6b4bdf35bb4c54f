"""What a transcript says happened, one fact at a time."""

from typing import Literal

from msgspec import Struct

from loopdeck.model.run import Call, CronJob, JobKind, JobOutcome, Wakeup
from loopdeck.model.usage import Tokens

UNREMARKABLE_GAP = 30  # seconds between records


class Event(Struct, gc=False):
    at: float


class Context(Event):
    """Where, and in which client, the session runs."""

    cwd: str
    version: str
    entrypoint: str


class Prompt(Event):
    # An aside is text that the client added. Older clients deliver wake-ups as one.
    source: Literal["typed", "wakeup", "notification", "aside"]
    text: str
    from_person: bool = False  # older clients do not say
    job_id: str = ""
    fire_id: str = ""


class Continued(Event):
    """The turn goes on, as when a Stop hook refuses to let it end."""


class Requested(Event):
    """The main conversation sent an API request."""


class Reply(Event):
    until: float
    id: str
    model: str
    tokens: Tokens
    lifetime: str  # as requested; empty where the client does not say
    aside: bool  # a subagent's, in the main file
    final: bool = False
    calls: list[Call] = []
    said: str = ""


class Failed(Event):
    """The API refused, and the turn is over."""

    cause: str
    text: str
    resets_at: float | None


class Returned(Event):
    call_id: str
    error: str | None


class Scheduled(Event):
    call_id: str
    due: float
    delay: int | None


class Stopped(Event):
    pass


class CronCreated(Event):
    call_id: str
    id: str
    due: float | None
    recurring: bool
    durable: bool


class JobStarted(Event):
    call_id: str
    id: str
    kind: JobKind
    output_path: str = ""
    moved: bool = False
    timeout: float | None = None


class JobEnded(Event):
    id: str
    outcome: JobOutcome
    notifies: bool


class Fired(Event):
    """A wake-up came due. Hooks have yet to let it through."""

    id: str
    job_id: str
    prompt: str


class Queued(Event):
    content: str | None


class Dequeued(Event):
    pass


class PromptBlocked(Event):
    reason: str


class Carried(Event):
    """What is still scheduled after a compaction, /clear, Esc or exit."""

    wakeup: Wakeup | None
    crons: list[CronJob]
    ended: list[str]


class TurnEnded(Event):
    pass


class Interrupted(Event):
    pass


class Compacted(Event):
    context: int | None


class Exited(Event):
    pass


class Damaged(Event):
    """A whole line that is not a record."""
