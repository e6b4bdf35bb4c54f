"""The files that loopdeck itself keeps in a project."""

import errno
import os
from pathlib import Path, PurePosixPath
from typing import TypeVar

from msgspec import Struct

from loopdeck import places
from loopdeck.model.checkpoint import Checkpoint, CycleRecord
from loopdeck.model.control import AuditEntry, Controls, Ledger
from loopdeck.model.message import Message, Unreadable, msg
from loopdeck.sources.files import LOG_TAIL, parse_json, read_log, read_text

T = TypeVar("T")
NEWER = "file.newer"


class _Versioned(Struct):
    version: int = 1


def read_stored(path: Path, shape: type[T]) -> T | None:
    text = read_text(path)
    if text is None:
        return None
    if parse_json(path, text, _Versioned).version > 1:
        raise Unreadable(path, msg(NEWER))
    return parse_json(path, text, shape)


def read_controls(root: Path) -> Controls:
    return read_stored(root / places.CONTROLS, Controls) or Controls()


def read_ledger(root: Path) -> Ledger | None:
    return read_stored(root / places.LEDGER, Ledger)


def read_audit(root: Path, size: int = LOG_TAIL) -> tuple[list[AuditEntry], list[Message]]:
    return read_log(root / places.AUDIT_LOG, AuditEntry, size)


def read_records(root: Path, size: int = LOG_TAIL) -> tuple[list[CycleRecord], list[Message]]:
    return read_log(root / places.CHECKPOINT_LOG, CycleRecord, size)


def as_checkpoint(record: CycleRecord) -> Checkpoint:
    title = record.title if record.task == record.title else f"{record.task} {record.title}"
    return Checkpoint(
        record.at, title, ("loopdeck",), record.summary, record.commit, record.task, record.result
    )


def why_unwritable(root: Path) -> Message | None:
    """What would keep a control from being written. It is found out without writing."""
    try:
        read_controls(root)
    except Unreadable as error:
        if error.cause.code == NEWER:
            return error.message
    folders = [*map(str, PurePosixPath(places.CONTROLS).parents)][::-1]
    names = [*folders, f"{places.STATE}/controls.flock", places.CONTROLS]
    present = [name for name in names if os.path.lexists(root / name)]
    for name in present[1:]:
        path = root / name
        if path.is_symlink() or not (path.is_dir() if name in folders else path.is_file()):
            return msg("write.symlink", path=name)
    innermost = next((name for name in reversed(present) if name in folders), ".")
    if not os.access(root / innermost, os.W_OK):
        return msg("write.failed", path=innermost, error=os.strerror(errno.EACCES))
    return None
