"""A run, as judged at one moment."""

from typing import Literal

from msgspec import Struct

from loopdeck.model.control import Control, Options
from loopdeck.model.message import Message
from loopdeck.model.process import Liveness
from loopdeck.model.run import ApiError, Cycle, Kind, Transcript
from loopdeck.model.usage import Replay

LoopState = Literal[
    "dead", "paused", "needs_input", "errored", "overdue", "sleeping", "working", "ended", "idle"
]
PauseState = Literal["off", "requested", "holding", "failed"]
RequestState = Literal["off", "requested", "confirmed", "failed"]


class Loop(Struct, frozen=True, kw_only=True):
    id: str
    state: LoopState
    kind: Kind
    live: bool  # it can still act, or may for all we know
    liveness: Liveness
    started_at: float
    last_at: float  # its latest sign of life, subagents included
    ending: str | None = None
    detail: Message | None = None  # why it ended, died, errored or waits
    error: ApiError | None = None

    sessions: tuple[str, ...] = ()
    pid: int | None = None
    client_started_at: float | None = None
    cwd: str = ""

    next_wakeup: float | None = None
    armed_at: float | None = None
    invoked_at: float = 0.0  # when a person last typed its command
    delay: int | None = None
    pacing: str | None = None
    prompt: str | None = None
    reason: str | None = None
    crons: tuple[str, ...] = ()

    skill: str | None = None
    options: Options = Options()
    plan_file: str | None = None
    works_plan: bool = False
    task: str | None = None

    cycle_started_at: float | None = None
    in_cycle: bool = False
    in_turn: bool = False
    cycles_done: int | None = None
    max_cycles: int | None = None
    cycles: list[Cycle] = []  # with their subagents and the turns typed after them
    wakes: int = 0
    compactions: int = 0
    replay: dict[str, Replay] = {}

    control: Control | None = None
    pause: PauseState = "off"
    pace: RequestState = "off"
    stop: RequestState = "off"

    transcript: Transcript | None = None

    @property
    def session_id(self) -> str | None:
        return self.sessions[-1] if self.sessions else None

    @property
    def name(self) -> str:
        return self.session_id[:8] if self.session_id else self.id

    @property
    def finished_cycles(self) -> list[Cycle]:
        return self.cycles[:-1] if self.in_cycle else self.cycles

    @property
    def delay_in_force(self) -> int | None:
        """The delay from the next scheduling on."""
        return self.control.pace.seconds if self.control and self.control.pace else self.delay
