"""Lock directories: the loop's, the runner's, and the ownerless ones that stand in for flock."""

import os
import re
import stat
import zlib
from pathlib import Path
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import replace

from loopdeck.model.message import Unreadable
from loopdeck.model.process import LOOP_LOCK, RUNNER_LOCK, LockFile
from loopdeck.places import LOCKS
from loopdeck.sources import processes
from loopdeck.sources.files import (
    MEGABYTE,
    decode,
    instant_of,
    names_in,
    os_cause,
    parse_json,
    read_bytes,
    text_of,
)

LOOP_LOCK_FOLDER = f"{LOOP_LOCK}.lock.d"
METADATA = "meta.json"
_SUFFIXES = (".lock.d", ".lock.dir", ".flock.dir")


class Holder(Struct, kw_only=True):
    """loopdeck's part of the loop lock's metadata.

    The session id is in here because the plugin blocks compaction on a top-level one.
    """

    version: Literal[1] = 1
    start: str
    host: str
    pid_domain: str
    session: str | None = None


class Metadata(Struct, omit_defaults=True):
    pid: Any = None
    started_at: Any = None
    args: Any = None
    session_id: Any = None
    loopdeck: Holder | None = None


def lock_folders(root: Path) -> list[str]:
    return [name for name in names_in(root / LOCKS) if name.endswith(_SUFFIXES)]


def read_lock(root: Path, folder: str, opened: int | None = None) -> LockFile | None:
    """With `opened`, reads that very directory, whatever is at its path by now."""
    path = root / LOCKS / folder
    try:
        status = os.lstat(path) if opened is None else os.fstat(opened)
    except FileNotFoundError:
        return None
    except OSError as error:
        raise Unreadable(path, os_cause(error)) from error
    name = folder.rsplit(".", 2)[0]
    lock = LockFile(
        name, f"{LOCKS}/{folder}", (status.st_ino, status.st_mtime_ns), status.st_mtime, "nobody"
    )
    if not stat.S_ISDIR(status.st_mode):
        return replace(lock, fault="not_a_folder")
    if name not in (LOOP_LOCK, RUNNER_LOCK):
        return replace(lock, fault="missing")
    lock = replace(lock, maker="plugin" if name == LOOP_LOCK else "runner")
    file = METADATA if name == LOOP_LOCK else "pid"
    try:
        data = read_bytes(path / file if opened is None else file, MEGABYTE, opened)
    except Unreadable:
        return replace(lock, fault="unparsable")
    if not data or not data.strip():
        return replace(lock, fault="missing")
    lock = replace(lock, identity=(*lock.identity, zlib.crc32(data)))
    lock = (
        _with_metadata(lock, decode(data)) if name == LOOP_LOCK else _with_pid(lock, decode(data))
    )
    return replace(lock, process=None if lock.elsewhere else processes.probe(lock.pid))


def _with_pid(lock: LockFile, text: str) -> LockFile:
    if re.fullmatch(r"[1-9][0-9]{0,8}", text.strip()):
        return replace(lock, pid=int(text))
    return replace(lock, fault="unparsable")


def _with_metadata(lock: LockFile, text: str) -> LockFile:
    try:
        metadata = parse_json(METADATA, text, Metadata)
    except Unreadable:
        # The plugin does not escape its arguments, but the pid comes before them.
        pid = re.search(r'"pid"\s*:\s*(\d+)', text)
        return replace(_with_pid(lock, pid[1] if pid else ""), fault="unparsable")
    session = text_of(metadata.session_id)
    lock = replace(
        _with_pid(lock, str(metadata.pid)),
        taken_at=instant_of(metadata.started_at) or lock.taken_at,
        session_id=None if session in ("", "unknown") else session,
    )
    if not (holder := metadata.loopdeck):
        return lock
    return replace(
        lock,
        maker="loopdeck",
        start=holder.start,
        session_id=holder.session,
        host=holder.host,
        elsewhere=holder.host != processes.host() or processes.is_elsewhere(holder.pid_domain),
    )
