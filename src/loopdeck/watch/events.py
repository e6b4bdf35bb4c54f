"""File events, as a hint that the picture has changed. Rescans make up for any that are lost."""

import os
from collections.abc import Callable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

# Reading a file raises events too, and would keep the handler busy for ever.
_CHANGES: list[type[events.FileSystemEvent]] = [
    events.FileCreatedEvent,
    events.FileModifiedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]
_REMOTE = ("nfs", "cifs", "smb", "fuse", "9p", "virtiofs", "vboxsf", "afs", "ceph", "lustre")


def is_remote(path: str) -> bool:
    """Whether writes from another machine can go unannounced."""
    with suppress(OSError), open("/proc/self/mounts", errors="replace") as table:
        mounts = [line.split()[1:3] for line in table]
        holding = [
            (len(at), kind) for at, kind in mounts if f"{path}/".startswith(f"{at.rstrip('/')}/")
        ]
        return bool(holding) and max(holding)[1].startswith(_REMOTE)
    return False


class Watcher(events.FileSystemEventHandler):
    """Follows paths that may not exist yet. One that ends in a slash stands for all inside it."""

    def __init__(self, changed: Callable[[], None]) -> None:
        self._changed = changed
        self._observer = Observer(timeout=60)
        self._observer.daemon = True
        self._observer.start()
        self._watches: dict[tuple[str, int], ObservedWatch] = {}
        self._paths: frozenset[str] = frozenset()
        self._relevant: frozenset[str] = frozenset()
        self._deleted: set[str] = set()
        self._remote = False
        self.is_reliable = True

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        paths = [os.fsdecode(path) for path in (event.src_path, event.dest_path) if path]
        if isinstance(event, events.DirDeletedEvent):  # its successor may get the same inode
            self._deleted.add(paths[0])
        if any(p in self._relevant or f"{os.path.dirname(p)}/" in self._paths for p in paths):
            self._changed()

    def follow(self, paths: set[str]) -> None:
        if paths != self._paths:
            self._paths = frozenset(paths)
            self._relevant = frozenset(part for path in paths for part in _lineage(path))
            self._remote = any(map(is_remote, set(map(os.path.dirname, paths))))
        wanted = set(filter(None, map(_nearest_folder, set(map(os.path.dirname, paths)))))
        deleted, self._deleted = self._deleted, set()
        for key in [key for key in self._watches if key not in wanted or key[0] in deleted]:
            with suppress(KeyError, OSError):
                self._observer.unschedule(self._watches.pop(key))
        failed = False
        for key in wanted - self._watches.keys():
            try:
                self._watches[key] = self._observer.schedule(
                    self, key[0], event_filter=_CHANGES, follow_symlink=True
                )
            except OSError:  # inotify's limits
                failed = True
            else:
                self._changed()  # it may have changed before the watch began
        self.is_reliable = not (failed or self._remote) and self._observer.is_alive()

    def close(self) -> None:
        self._observer.stop()


def _lineage(path: str) -> list[str]:
    parts = path.rstrip("/").split("/")
    return ["/".join(parts[:length]) for length in range(2, len(parts) + 1)]


def _nearest_folder(folder: str) -> tuple[str, int] | None:
    while folder != "/":
        with suppress(OSError, ValueError):
            return folder, os.stat(folder).st_ino
        folder = os.path.dirname(folder)
    return None
