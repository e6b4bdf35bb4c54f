"""Plans and their tasks."""

from typing import Literal, get_args

from msgspec import Struct

from loopdeck.model.message import Message

State = Literal["todo", "wip", "done", "blocked", "dropped", "other"]
STATES: tuple[State, ...] = get_args(State)
CLOSED: frozenset[State] = frozenset({"done", "dropped"})


class Task(Struct, frozen=True, array_like=True, gc=False):
    id: str | None
    title: str
    state: State
    line: int | None = None
    marker: str = ""  # as written
    column: int = 0  # where the marker starts in its line
    phase: str = ""
    dod: str = ""
    depends: tuple[str, ...] = ()
    note: str = ""  # what follows the marker
    needs: tuple[str, ...] = ()  # dependencies that are still open

    @property
    def label(self) -> str:
        return self.id or self.title


class PlanText(Struct, frozen=True):
    """A plan as parsed, before its dependencies are resolved."""

    tasks: list[Task]
    doubts: list[Message] = []


class Plan(Struct, frozen=True):
    path: str
    source: Literal["plan", "tests", "claude"]
    tasks: list[Task]
    counts: dict[State, int]
    next: Task | None
    left: int  # open tasks within the loop's selection
    circular: list[str] = []
    doubts: list[Message] = []

    @property
    def total(self) -> int:
        return len(self.tasks) - self.counts["dropped"]

    @property
    def circle(self) -> str:
        return " → ".join(self.circular + self.circular[:1])
