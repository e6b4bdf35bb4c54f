"""Claude Code's registry of running sessions."""

import os
from pathlib import Path
from typing import Any

from msgspec import Struct

from loopdeck.model.message import Unreadable
from loopdeck.model.process import Client
from loopdeck.model.units import Pid
from loopdeck.sources import processes
from loopdeck.sources.files import names_in, number_of, read_json, text_of


class _Entry(Struct, rename="camel"):
    pid: Pid
    session_id: str
    cwd: str = ""
    started_at: Any = None
    proc_start: Any = None
    pid_domain: Any = None
    session_since: Any = None
    status: Any = None
    status_updated_at: Any = None
    waiting_for: Any = None


def entry_paths(folder: Path) -> list[str] | None:
    """None where this Claude Code keeps no registry."""
    if not folder.is_dir():
        return None
    return [os.path.join(folder, name) for name in names_in(folder) if name.endswith(".json")]


def read_client(path: str) -> Client | None:
    """The entry, without its process. One that is being rewritten is tried once more."""
    try:
        entry = read_json(path, _Entry)
    except Unreadable:
        entry = read_json(path, _Entry)
    if entry is None:
        return None
    return Client(
        pid=entry.pid,
        session_id=entry.session_id,
        cwd="" if "\0" in entry.cwd else entry.cwd,
        started_at=number_of(entry.started_at, 1000),
        start=None if entry.proc_start is None else str(entry.proc_start),
        session_since=number_of(entry.session_since, 1000),
        status=text_of(entry.status),
        status_at=number_of(entry.status_updated_at, 1000),
        waiting_for=text_of(entry.waiting_for),
        elsewhere=processes.is_elsewhere(text_of(entry.pid_domain)),
    )
