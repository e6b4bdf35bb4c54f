"""Takes and removes lock directories."""

import errno
import os
import shutil
import stat
import time
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path, PurePosixPath

import msgspec

from loopdeck import places
from loopdeck.actions import files
from loopdeck.actions.store import audit
from loopdeck.model.message import Message, Refusal, msg
from loopdeck.model.process import Lock, LockFile, Process
from loopdeck.rules.locks import has_ended_a_run, judge_lock
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import processes
from loopdeck.sources.locks import LOOP_LOCK_FOLDER, METADATA, Holder, Metadata, read_lock

FORCE_WORD = "unlock"
_LOOP_LOCK = f"{places.LOCKS}/{LOOP_LOCK_FOLDER}"
# Exists while the lock changes hands, so that an empty one left by a kill is known as ours.
_INTENT = "taking-lock.json"


class LockHeld(Refusal):
    """Another loop has the lock, or may have."""


def choose(locks: list[Lock], name: str | None) -> Lock:
    """The lock that `unlock` means: the named one, else the only one that it could release."""
    if name:
        locks = [
            lock for lock in locks if name in (lock.file.name, os.path.basename(lock.file.path))
        ]
    if not locks:
        raise Refusal("unlock.no_such_lock", name=name) if name else Refusal("unlock.no_lock")
    for verdict in ("stale", "uncertain"):
        found = [lock for lock in locks if lock.verdict == verdict]
        if len(found) > 1:
            raise Refusal("unlock.which", names=", ".join(lock.file.name for lock in found))
        if found:
            return found[0]
    return locks[0]


def obstacle(lock: Lock, *, force: bool) -> Message | None:
    if lock.file.fault == "not_a_folder":
        return msg("write.symlink", path=lock.file.path)
    if lock.verdict == "held" or (lock.verdict == "uncertain" and not force):
        return msg(f"unlock.{lock.verdict}", name=lock.file.name, evidence=lock.evidence)
    return None


def unlock(reader: Reader, seen: Lock, *, force: bool = False) -> Message:
    """Removes the very lock that the operator saw, if a fresh verdict still allows it."""
    root = reader.root

    def check(lock: Lock) -> None:
        if reason := obstacle(lock, force=force):
            raise Refusal(reason.code, **reason.params)

    def is_removable(file: LockFile) -> bool:
        check(judge_lock(file, runs.loops, runs.clients, runs.transcripts, time.time()))
        return True

    check(seen)
    with files.exclusively(root, "lock"):
        runs = reader.runs()
        if not _remove(root, seen.file, is_removable):
            raise Refusal("unlock.changed", name=seen.file.name)
    audit(root, "unlock", detail=seen.file.name)
    return msg("done.unlocked", name=seen.file.name)


def _remove(root: Path, seen: LockFile, allowed: Callable[[LockFile], bool] = bool) -> bool:
    """Empties the directory through its own descriptor, so that a successor cannot be touched.

    The final rmdir goes by name, but fails on any lock that names a holder.
    """
    path = PurePosixPath(seen.path)
    with files.folder(root, path.parent, create=False) as parent, files.refusing(path):
        try:
            inside = os.open(path.name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
        except FileNotFoundError:
            return False
        try:
            file = read_lock(root, path.name, inside)
            if file is None or file.identity != seen.identity or not allowed(file):
                return False
            for name in os.listdir(inside):
                if stat.S_ISDIR(os.lstat(name, dir_fd=inside).st_mode):
                    shutil.rmtree(name, dir_fd=inside)
                else:
                    os.unlink(name, dir_fd=inside)
            if os.lstat(path.name, dir_fd=parent).st_ino != seen.identity[0]:
                return False
            os.rmdir(path.name, dir_fd=parent)
        except OSError as error:
            if error.errno in (errno.ENOENT, errno.ENOTEMPTY):
                return False
            raise
        finally:
            os.close(inside)
    return True


def _is_mine(file: LockFile, client: Process) -> bool:
    return (file.pid, file.start, file.elsewhere) == (client.pid, client.start, False)


def take(reader: Reader, client: Process, session: str | None, arguments: str) -> None:
    """Takes the loop lock for a Claude Code process, which may hold it already."""
    root = reader.root
    holder = Holder(
        start=client.start,
        host=processes.host(),
        pid_domain=processes.pid_domain(),
        session=session,
    )
    started_at = (
        datetime.fromtimestamp(time.time(), UTC)
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z")
    )
    metadata = msgspec.json.encode(Metadata(client.pid, started_at, arguments, loopdeck=holder))
    with files.exclusively(root, "lock"):
        runs = reader.runs()
        # The caller's own run is no rival for a lock that it left behind.
        rivals = [
            loop for loop in runs.loops if loop.pid != client.pid and session not in loop.sessions
        ]
        others = [other for other in runs.clients if other.pid != client.pid]
        for _ in range(5):
            file = read_lock(root, LOOP_LOCK_FOLDER)
            if file is None:
                if _create(root, metadata):
                    return
            elif _is_mine(file, client):
                files.delete(root, f"{places.STATE}/{_INTENT}")
                if has_ended_a_run(runs.loops, client.pid, file.taken_at):  # it is the last loop's
                    files.write(root, f"{_LOOP_LOCK}/{METADATA}", metadata)
                return
            else:
                lock = judge_lock(file, rivals, others, runs.transcripts, time.time())
                abandoned = file.fault == "missing" and (root / places.STATE / _INTENT).exists()
                if lock.verdict != "stale" and not abandoned:
                    raise LockHeld(
                        "cycle.lock_held", session=file.session_id or "?", why=lock.evidence
                    )
                files.write(root, f"{places.STATE}/{_INTENT}", metadata)
                if not _remove(root, file):
                    files.delete(root, f"{places.STATE}/{_INTENT}")
    raise LockHeld("cycle.lock_held", session="?", why=msg("lock.being_taken"))


def _create(root: Path, metadata: bytes) -> bool:
    """mkdir decides the winner, as it does for the plugin."""
    with (
        files.folder(root, places.STATE) as state,
        files.folder(root, places.LOCKS) as locks,
        files.refusing(_LOOP_LOCK),
    ):
        files.write_in(state, _INTENT, metadata)
        try:
            os.mkdir(LOOP_LOCK_FOLDER, dir_fd=locks)
        except FileExistsError:
            os.unlink(_INTENT, dir_fd=state)
            return False
        with files.folder(root, _LOOP_LOCK, create=False) as inside:
            os.rename(_INTENT, METADATA, src_dir_fd=state, dst_dir_fd=inside)
            files.write_in(inside, ".gitignore", files.IGNORE_ALL)
    return True


def release(root: Path, client: Process) -> None:
    """Gives up the loop lock, if this process is its holder."""
    file = read_lock(root, LOOP_LOCK_FOLDER)
    if file and _is_mine(file, client):
        with files.exclusively(root, "lock"):
            # Renamed first: killed half way, it would otherwise leave a lock with no owner.
            if (file := read_lock(root, LOOP_LOCK_FOLDER)) and _is_mine(file, client):
                with files.folder(root, places.LOCKS) as locks, files.refusing(_LOOP_LOCK):
                    released = f".released-{os.urandom(4).hex()}"
                    os.rename(LOOP_LOCK_FOLDER, released, src_dir_fd=locks, dst_dir_fd=locks)
                    shutil.rmtree(released, dir_fd=locks)
