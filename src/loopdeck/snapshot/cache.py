"""What has been worked out before: in memory, and on disk for the next process."""

import os
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import msgspec

from loopdeck import __version__
from loopdeck.model.message import Unreadable
from loopdeck.sources.files import MEGABYTE, read_bytes

T = TypeVar("T")
_LIMIT = 256 * MEGABYTE
_CHECKSUM = 4
_RESULTS = 48


@cache
def _format() -> bytes:
    """Differs for any other build, whose rules might fold the same bytes differently."""
    package = Path(__file__).parent.parent
    layers = (os.scandir(package / layer) for layer in ("model", "sources", "rules", "snapshot"))
    newest = max(file.stat().st_mtime_ns for layer in layers for file in layer if file.is_file())
    return f"loopdeck {__version__} {newest}\n".encode()


def digest(text: str) -> str:
    data = os.fsencode(text)
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"


class DiskCache:
    """Private files that are safe to delete. One that is damaged or cannot be written is a miss."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def load(self, name: str, shape: type[T]) -> T | None:
        with suppress(Unreadable, msgspec.DecodeError):
            data = read_bytes(self._folder / name, _LIMIT) or b""
            body = memoryview(data)[len(_format()) + _CHECKSUM :]
            if data.startswith(_header(body)):
                return msgspec.msgpack.decode(body, type=shape)
        return None

    def store(self, name: str, value: object) -> None:
        temporary = self._folder / f".{name}.{os.urandom(4).hex()}"
        try:
            body = msgspec.msgpack.encode(value)
            self._folder.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._folder.mkdir(0o700, exist_ok=True)
            with open(
                os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb"
            ) as file:
                file.write(_header(body) + body)
            temporary.replace(self._folder / name)
        except (OSError, UnicodeError, OverflowError):
            with suppress(OSError):
                temporary.unlink()


def _header(body: bytes | memoryview) -> bytes:
    return _format() + zlib.crc32(body).to_bytes(_CHECKSUM)


class _Entry(msgspec.Struct):
    key: str
    value: msgspec.Raw


class Memo:
    """The latest result of each computation, kept for as long as its key stays the same."""

    def __init__(self, disk: DiskCache) -> None:
        self._disk = disk
        self._results: dict[str, tuple[object, Any]] = {}
        self._unsaved: set[str] = set()

    def get(self, name: str, key: object, compute: Callable[[], T]) -> T:
        known = self._results.pop(name, None)
        if known is None or known[0] != key:
            try:
                known = key, compute()
            except Unreadable as error:
                known = key, error.with_traceback(None)
        self._results[name] = known
        if len(self._results) > _RESULTS:  # some names hold a time, and would pile up
            unused = next(iter(self._results))
            del self._results[unused]
            self._unsaved.discard(unused)
        if isinstance(known[1], Unreadable):
            raise Unreadable(known[1].path, known[1].cause)
        return cast(T, known[1])

    def get_stored(self, name: str, key: object, shape: type[T], compute: Callable[[], T]) -> T:
        """As `get`, for work that is worth sparing the next process."""
        is_first = name not in self._results

        def recall() -> T:
            entry = self._disk.load(name, _Entry) if is_first else None
            if entry and entry.key == repr(key):
                return msgspec.msgpack.decode(entry.value, type=shape)
            value = compute()
            self._unsaved.add(name)
            return value

        return self.get(name, key, recall)

    def save(self) -> None:
        for name in self._unsaved:
            key, value = self._results[name]
            if not isinstance(value, Unreadable):
                self._disk.store(name, {"key": repr(key), "value": value})
        self._unsaved.clear()
