"""Which processes are running, and where "here" is."""

import os
import sys
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from msgspec import Struct

from loopdeck.model.process import Process


class Launch(Struct, frozen=True):
    """How a process was started."""

    command: list[str]
    cwd: str
    env: dict[str, str]


def probe(pid: int | None) -> Process | None:
    """The process with this id. A zombie is gone."""
    if not pid or not 0 < pid < 2**31:
        return None
    return _probe_procfs(pid) if sys.platform == "linux" else _probe_psutil(pid)


def _probe_procfs(pid: int) -> Process | None:
    # psutil's start time moves with the clock. The ticks do not, and Claude Code records them.
    try:
        with open(f"/proc/{pid}/stat", "rb") as file:
            fields = file.read().rpartition(b")")[2].decode().split()
    except OSError:
        return None
    if len(fields) < 20 or fields[0] in "ZX":
        return None
    age = time.clock_gettime(time.CLOCK_BOOTTIME) - int(fields[19]) / os.sysconf("SC_CLK_TCK")
    return Process(pid, fields[19], round(time.time() - age, 1), suspended=fields[0] == "T")


def _probe_psutil(pid: int) -> Process | None:
    import psutil

    try:
        process = psutil.Process(pid)
        status, created = process.status(), process.create_time()
    except psutil.Error:
        return None
    if status == psutil.STATUS_ZOMBIE:
        return None
    return Process(pid, f"{created:.2f}", created, suspended=status == psutil.STATUS_STOPPED)


def is_running(pid: int, start: str) -> bool:
    process = probe(pid)
    return process is not None and process.start == start


def launch_of(pid: int, variables: tuple[str, ...]) -> Launch | None:
    """Only the named variables are kept: an environment holds secrets."""
    import psutil

    try:
        process = psutil.Process(pid)
        env = {name: value for name, value in process.environ().items() if name in variables}
        return Launch(process.cmdline(), process.cwd(), env)
    except psutil.Error:
        return None


def runner_project(pid: int) -> str | None:
    """The folder that this process works on, if it is the plugin's runner."""
    launch = launch_of(pid, ("PROJECT_ROOT",))
    if launch is None or not _is_runner(launch.command):
        return None
    return os.path.realpath(os.path.join(launch.cwd, launch.env.get("PROJECT_ROOT", "")))


def _is_runner(command: list[str]) -> bool:
    # The script is the program or its first argument; an editor's later argument is not.
    script = any(os.path.basename(word) == "codex-loop.sh" for word in command[:2])
    return script and "run" in command[1:3]


def runner_folders() -> list[str]:
    import psutil

    found = psutil.process_iter(["cmdline"])
    runners = [process.pid for process in found if _is_runner(process.info["cmdline"] or [])]
    return list(filter(None, map(runner_project, runners)))


def host() -> str:
    return os.uname().nodename


@cache
def pid_domain() -> str:
    """This machine and pid namespace, in the form of Claude Code's `pidDomain`."""
    machine = namespace = ""
    with suppress(OSError):
        machine = Path("/etc/machine-id").read_text().strip()
    with suppress(OSError):
        namespace = os.readlink("/proc/self/ns/pid")
    return f"{sys.platform}:{machine}:{namespace}"


def is_elsewhere(domain: str) -> bool:
    """Whether pids from `domain` mean nothing here. Blank and all-zero parts name nothing."""
    parts = zip(domain.split(":", 2), pid_domain().split(":", 2), strict=False)
    return any(theirs.strip("0") and ours and theirs != ours for theirs, ours in parts)
