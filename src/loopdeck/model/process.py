"""Processes, and the files that name them."""

from typing import Literal

from msgspec import Struct

from loopdeck.model.message import Message

Liveness = Literal["alive", "gone", "unknown"]
Verdict = Literal["held", "stale", "uncertain"]
LOOP_LOCK = "loop-session"
RUNNER_LOCK = "codex-loop"


class Process(Struct, frozen=True):
    """A process that is running now."""

    pid: int
    start: str  # with the pid, its identity; unaffected by changes of the clock
    started_at: float
    suspended: bool = False


class Client(Struct, frozen=True):
    """An entry of Claude Code's session registry."""

    pid: int
    session_id: str
    cwd: str
    started_at: float | None = None
    start: str | None = None
    session_since: float | None = None
    status: str = ""
    status_at: float | None = None
    waiting_for: str = ""
    elsewhere: bool = False  # another host or pid namespace
    process: Process | None = None


class Registry(Struct, frozen=True):
    clients: list[Client]
    complete: bool  # if so, a session without an entry has no process


class RunnerFile(Struct, frozen=True):
    """The state of the plugin's background runner."""

    run_id: str
    status: str
    started_at: float
    updated_at: float
    written_at: float
    pid: int | None = None
    selection: str = "all"
    plan_file: str | None = None
    pacing: str | None = None
    delay: int | None = None
    cycles_done: int = 0
    max_cycles: int | None = None
    task: str | None = None
    job_running: bool = False
    stop_requested: bool = False
    exit_reason: str | None = None
    error: str | None = None


class LockFile(Struct, frozen=True):
    name: str
    path: str  # within the project
    identity: tuple[int, ...]  # differs for a successor at the same path
    taken_at: float
    maker: Literal["loopdeck", "plugin", "runner", "nobody"]
    fault: Literal["missing", "unparsable", "not_a_folder"] | None = None
    pid: int | None = None
    start: str | None = None
    session_id: str | None = None
    host: str | None = None
    elsewhere: bool = False
    process: Process | None = None


class Lock(Struct, frozen=True):
    file: LockFile
    verdict: Verdict
    evidence: Message
