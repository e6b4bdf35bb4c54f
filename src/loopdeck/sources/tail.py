"""Reads a growing file once: each call yields only the whole lines added since the last."""

import math
import os
import time
import zlib
from collections.abc import Iterator
from io import BufferedReader

from msgspec import Struct

from loopdeck.sources.files import MEGABYTE, is_fresh

LINE_LIMIT = 128 * MEGABYTE
_CHUNK = MEGABYTE // 2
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

    def continues_in(self, file: BufferedReader, status: os.stat_result) -> bool:
        """Whether the file has only been appended to."""
        grown = status.st_ino == self.inode and status.st_size > self.size
        return (grown or self._describes(status)) and self.fingerprint == _sample(file, self.offset)


def _sample(file: BufferedReader, end: int) -> int:
    """A checksum of the first `end` bytes: all of a small file, evenly spread blocks of a large."""
    last = end - _SAMPLE_SIZE
    if last <= _SAMPLES * _SAMPLE_SIZE:
        return zlib.crc32(os.pread(file.fileno(), end, 0))
    starts = (last * number // _SAMPLES for number in range(_SAMPLES + 1))
    return zlib.crc32(b"".join(os.pread(file.fileno(), _SAMPLE_SIZE, at) for at in starts))


def new_lines(
    file: BufferedReader, status: os.stat_result, position: Position, deadline: float = math.inf
) -> Iterator[memoryview]:
    """Runs of whole lines from `position` on, which is advanced past them.

    Each run is good only until the next is asked for.
    """
    settled, seen = not is_fresh(status), status.st_size
    buffer = bytearray(min(_CHUNK, seen - position.offset))
    while file.seek(position.offset) < seen:
        filled = file.readinto(memoryview(buffer)[: seen - position.offset])
        if size := buffer.rfind(b"\n", 0, filled) + 1:
            yield memoryview(buffer)[:size]
        elif end := _line_end(file, position.offset + filled, seen):  # longer than the buffer
            size = end - position.offset
            fits = size <= LINE_LIMIT
            yield memoryview(os.pread(file.fileno(), size, position.offset)) if fits else _OVERLONG
        else:
            break
        position.offset += size
        if seen - position.offset > _CHUNK and time.monotonic() > deadline:
            seen = position.offset
    position.inode, position.size = status.st_ino, seen
    position.changed_ns, position.settled = status.st_ctime_ns, settled
    position.fingerprint = _sample(file, position.offset)


def _line_end(file: BufferedReader, start: int, size: int) -> int | None:
    """Found without holding the line in memory."""
    while start < size and (data := os.pread(file.fileno(), min(_CHUNK, size - start), start)):
        if (found := data.find(b"\n")) >= 0:
            return start + found + 1
        start += len(data)
    return None
