"""Reads a growing file once: each call yields only the whole lines added since the last."""

import math
import os
import time
import zlib
from collections.abc import Iterator
from typing import BinaryIO

from msgspec import Struct

from loopdeck.sources.files import MEGABYTE, is_fresh

LINE_LIMIT = 128 * MEGABYTE
_CHUNK = MEGABYTE // 4
_SAMPLES, _SAMPLE_SIZE = 16, 4096
_OVERLONG = memoryview(b"(a line past the limit)\n")


class Position(Struct):
    """How far a file has been read, and how to know that it is still the same file."""

    offset: int = 0
    inode: int = 0
    size: int = -1
    changed_ns: int = 0
    settled: bool = False
    fingerprint: int = 0

    def is_current(self, status: os.stat_result) -> bool:
        return self.settled and self._describes(status)

    def _describes(self, status: os.stat_result) -> bool:
        now = (status.st_ino, status.st_size, status.st_ctime_ns)
        return now == (self.inode, self.size, self.changed_ns)

    def continues_in(self, file: BinaryIO, status: os.stat_result) -> bool:
        """Whether the file has only been appended to."""
        grown = status.st_ino == self.inode and status.st_size > self.size
        return (grown or self._describes(status)) and self.fingerprint == _sample(file, self.offset)


def _sample(file: BinaryIO, end: int) -> int:
    """A checksum of the first `end` bytes: all of a small file, evenly spread blocks of a large."""
    last = end - _SAMPLE_SIZE
    if last <= _SAMPLES * _SAMPLE_SIZE:
        return zlib.crc32(os.pread(file.fileno(), end, 0))
    starts = (last * number // _SAMPLES for number in range(_SAMPLES + 1))
    return zlib.crc32(b"".join(os.pread(file.fileno(), _SAMPLE_SIZE, at) for at in starts))


def new_lines(
    file: BinaryIO, status: os.stat_result, position: Position, deadline: float = math.inf
) -> Iterator[memoryview]:
    """Runs of whole lines from `position` on, which is advanced past them."""
    settled, seen = not is_fresh(status), status.st_size
    while (end := _next_break(file, position.offset, status.st_size)) is not None:
        size = end - position.offset
        yield (
            memoryview(os.pread(file.fileno(), size, position.offset))
            if size <= LINE_LIMIT
            else _OVERLONG
        )
        position.offset = end
        if seen - end > _CHUNK and time.monotonic() > deadline:
            seen = end
            break
    position.inode, position.size = status.st_ino, seen
    position.changed_ns, position.settled = status.st_ctime_ns, settled
    position.fingerprint = _sample(file, position.offset)


def _next_break(file: BinaryIO, start: int, size: int) -> int | None:
    """The end of a line about a chunk after `start`, found without holding the line in memory."""
    if size - start > _CHUNK:
        end = _line_end(file, start + _CHUNK, size)
        if end is not None and end - start <= LINE_LIMIT:
            return end
    last = os.pread(file.fileno(), min(_CHUNK, max(size - start, 0)), start).rfind(b"\n")
    return start + last + 1 if last >= 0 else _line_end(file, start, size)


def _line_end(file: BinaryIO, start: int, size: int) -> int | None:
    step = 2 * _SAMPLE_SIZE
    while start < size and (data := os.pread(file.fileno(), min(step, size - start), start)):
        if (found := data.find(b"\n")) >= 0:
            return start + found + 1
        start, step = start + len(data), min(step * 2, MEGABYTE)
    return None
