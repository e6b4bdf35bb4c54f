"""The files that loopdeck itself keeps in a project."""

from pathlib import Path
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
