"""Delivers a fresh picture whenever files change, and every few seconds regardless."""

import queue
import threading
import time
from collections.abc import Callable
from typing import Generic, Protocol, TypeVar

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

_SAVE_EVERY = 30
_SUSPEND = 10
_BURST_GAP = 0.02


class Source(Protocol[T_co]):
    awake_since: float
    rescan: float

    def read(self) -> T_co: ...
    def save(self) -> None: ...
    def watched(self) -> set[str]: ...


class Feed(Generic[T]):
    """Owns its source: everything that touches it runs on the thread that calls `run`."""

    def __init__(self, source: Source[T], deliver: Callable[[T], None]) -> None:
        self._source, self._deliver = source, deliver
        self._wake = threading.Event()
        self._jobs: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._closed = False
        self.is_polling = False

    def submit(self, job: Callable[[], None]) -> None:
        self._jobs.put(job)
        self._wake.set()

    def close(self) -> None:
        self._closed = True
        self._wake.set()

    def run(self) -> None:
        self._deliver(self._source.read())  # before the watcher, which is slow to import
        from loopdeck.watch.events import Watcher

        watcher = Watcher(self._wake.set)
        saved_at, skew = 0.0, _clock_skew()
        try:
            while not self._closed:
                watcher.follow(self._source.watched())
                self.is_polling = not watcher.is_reliable
                if time.monotonic() - saved_at > _SAVE_EVERY:
                    self._source.save()
                    saved_at = time.monotonic()
                self._wake.wait(self._source.rescan)
                self._wake.clear()
                if abs(skew - (skew := _clock_skew())) > _SUSPEND:
                    self._source.awake_since = time.time()
                while not self._jobs.empty():
                    self._jobs.get()()
                began = time.thread_time()
                self._deliver(self._source.read())
                # A storm of events is collapsed, and gets at most half of a core.
                time.sleep(min(max(time.thread_time() - began, _BURST_GAP), 0.2))
        finally:
            watcher.close()
            self._source.save()


def _clock_skew() -> float:
    """Jumps when the machine has been suspended, or its clock set."""
    return time.time() - time.monotonic()
