"""What loopdeck's own loop tells the model."""

from msgspec import Struct

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.control import Outcome
from loopdeck.model.plan import Task
from loopdeck.model.progress import Contract, Note


class ResumePack(Struct, frozen=True):
    """Everything in it has been cut to a fixed size."""

    plan: str
    task: Task | None
    cycle: int | None
    max_cycles: int | None
    contract: Contract | None
    checkpoints: list[Checkpoint]
    commits: list[Checkpoint]
    failing_tests: list[str]
    failing_count: int
    note: Note | None
    init_script: str | None


class Sleep(Struct, frozen=True):
    """The loop goes on, after this call of ScheduleWakeup."""

    delay: int
    prompt: str
    cycles_done: int
    max_cycles: int
    task: str


class End(Struct, frozen=True):
    outcome: Outcome
    cycles_done: int
