"""Reading files that may be missing, huge, half written or not files at all."""

import os
import re
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from io import BufferedReader
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from loopdeck.model.message import Message, Unreadable, msg
from loopdeck.model.units import FAR_FUTURE

T = TypeVar("T")
Stamp = tuple[int, ...] | None

MEGABYTE = 1 << 20
DOCUMENT_LIMIT = 16 * MEGABYTE
LOG_TAIL = MEGABYTE // 8
UNDECODABLE = (msgspec.DecodeError, UnicodeError, RecursionError)
_CLOCK_TICK_NS = 20_000_000


def is_fresh(status: os.stat_result) -> bool:
    """File times advance in ticks, so a file this new could change again and look the same."""
    return 0 <= time.time_ns() - status.st_ctime_ns < _CLOCK_TICK_NS


def stamp(path: Path | str) -> Stamp:
    """A value that changes whenever the file does."""
    try:
        status = os.stat(path)
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return None
    except OSError as error:
        return (0, 0, 0, 0, error.errno or 0)
    nonce = time.monotonic_ns() if is_fresh(status) else 0
    return (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns, nonce)


def modified_at(path: Path | str) -> float:
    found = stamp(path)
    return found[2] / 1e9 if found else 0.0


def names_in(folder: Path | str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise Unreadable(folder, os_cause(error)) from error


def os_cause(error: OSError) -> Message:
    return msg("file.os_error", error=error.strerror or str(error))


def inside(root: Path, name: str | Path) -> Path:
    """`root / name`, refused if it leads out of the project by `..`, `/` or a symlink."""
    if "\0" in str(name) or not Path(os.path.realpath(root / name)).is_relative_to(root):
        raise Unreadable(name, msg("file.outside"))
    return root / name


@contextmanager
def opened(path: Path | str, folder: int | None = None) -> Iterator[BufferedReader]:
    """A regular file. Anything else is refused unopened, since a FIFO would block."""
    try:
        if not stat.S_ISREG(os.stat(path, dir_fd=folder).st_mode):
            raise Unreadable(path, msg("file.not_regular"))
        with open(os.open(path, os.O_RDONLY | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
            yield file
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(path) from None
    except OSError as error:
        raise Unreadable(path, os_cause(error)) from error


def read_bytes(
    path: Path | str, limit: int = DOCUMENT_LIMIT, folder: int | None = None
) -> bytes | None:
    try:
        with opened(path, folder) as file:
            size = os.fstat(file.fileno()).st_size
            if size > limit:
                raise Unreadable(path, msg("file.too_large", limit=limit // MEGABYTE))
            return file.read(size + MEGABYTE)
    except FileNotFoundError:
        return None


def read_tail(path: Path | str, size: int) -> tuple[bytes, bool]:
    """The last `size` bytes, and whether they are the whole file."""
    try:
        with opened(path) as file:
            start = file.seek(max(0, os.fstat(file.fileno()).st_size - size))
            return file.read(size), start == 0
    except FileNotFoundError:
        return b"", True


def decode(data: bytes) -> str:
    return data.decode("utf-8-sig", errors="replace")


def read_text(path: Path | str, limit: int = DOCUMENT_LIMIT) -> str | None:
    data = read_bytes(path, limit)
    return None if data is None else decode(data)


def encoding_doubts(text: str) -> list[Message]:
    found = text.find("\ufffd")
    return [msg("file.not_utf8", line=text.count("\n", 0, found) + 1)] if found >= 0 else []


def parse_json(path: Path | str, text: str, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(text, type=shape)
    except RecursionError:
        raise Unreadable(path, msg("file.too_deep")) from None
    except msgspec.ValidationError as error:
        raise Unreadable(path, msg("file.wrong_shape", error=str(error))) from None
    except msgspec.DecodeError as error:
        if not text.strip():
            raise Unreadable(path, msg("file.empty")) from None
        place = re.search(r"(?:JSON is malformed: )?(.*?)(?: \(byte (\d+)\))?$", str(error))
        assert place
        before = text.encode()[: int(place[2])] if place[2] else text.rstrip().encode()
        cause = msg("file.bad_json", line=before.count(b"\n") + 1, error=place[1])
        raise Unreadable(path, cause) from None


def read_json(path: Path | str, shape: type[T]) -> T | None:
    text = read_text(path)
    return None if text is None else parse_json(path, text, shape)


def read_log(path: Path, shape: type[T], size: int = LOG_TAIL) -> tuple[list[T], list[Message]]:
    """The newest rows of a JSON Lines log. An unfinished last line is no fault."""
    data, whole = read_tail(path, size)
    lines = decode(data).split("\n")[0 if whole else 1 :]
    decoder = msgspec.json.Decoder(shape)
    rows, damaged = [], 0
    for number, line in enumerate(lines, 1):
        try:
            rows.append(decoder.decode(line))
        except UNDECODABLE:
            damaged += number < len(lines) and bool(line.strip())
    return rows, [msg("file.damaged_lines", count=damaged)] if damaged else []


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""


def number_of(value: Any, scale: float = 1) -> float | None:
    """A time or duration in seconds, if `value` can be one."""
    plausible = isinstance(value, int | float) and 0 < value < FAR_FUTURE * scale
    return value / scale if plausible else None


def instant_of(value: Any) -> float | None:
    try:
        moment = datetime.fromisoformat(value)
    except (TypeError, ValueError):
        return None
    return number_of(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
