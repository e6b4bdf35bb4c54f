"""Writes that stay inside the project and leave either the old file or the new."""

import errno
import fcntl
import os
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path, PurePosixPath

from loopdeck import places
from loopdeck.model.message import Refusal
from loopdeck.sources.files import read_bytes

IGNORE_ALL = b"*\n"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW
_WAIT = 30


class Changed(Exception):
    """The file is no longer the one that was read."""


@contextmanager
def refusing(path: str | PurePosixPath) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ELOOP, errno.ENOTDIR):
            raise Refusal("write.symlink", path=str(path)) from error
        raise Refusal("write.failed", path=str(path), error=error.strerror or str(error)) from error


@contextmanager
def folder(root: Path, name: str | PurePosixPath, *, create: bool = True) -> Iterator[int]:
    """An open directory, reached from `root` without following a symlink."""
    with ExitStack() as opened:
        walked = PurePosixPath()
        with refusing(str(root)):
            descriptor = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        opened.callback(os.close, descriptor)
        for part in PurePosixPath(name).parts:
            walked, made = walked / part, False
            with refusing(walked):
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=descriptor)
                        made = True
                descriptor = os.open(part, _FOLDER, dir_fd=descriptor)
                opened.callback(os.close, descriptor)
                unmarked = (
                    create and str(walked) == places.STATE and not _status(descriptor, ".gitignore")
                )
                if unmarked or (made and str(walked) == places.LOCKS):
                    write_in(descriptor, ".gitignore", IGNORE_ALL)
        yield descriptor


def _status(parent: int, name: str) -> os.stat_result | None:
    try:
        status = os.stat(name, dir_fd=parent, follow_symlinks=False)
    except FileNotFoundError:
        return None
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.ELOOP, name)
    return status


def write_in(parent: int, name: str, data: bytes, replacing: bytes | None = None) -> None:
    """Keeps the file's mode and owner. With `replacing`, only if it still holds those bytes."""
    old = _status(parent, name)
    temporary = f".{name}.{os.urandom(4).hex()}.tmp"
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    try:
        with open(os.open(temporary, flags, 0o600 if old else 0o666, dir_fd=parent), "wb") as file:
            if old:
                with suppress(PermissionError):
                    os.fchown(file.fileno(), old.st_uid, old.st_gid)
                os.fchmod(file.fileno(), stat.S_IMODE(old.st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if replacing is not None and (read_bytes(name, folder=parent) or b"") != replacing:
            raise Changed
        os.replace(temporary, name, src_dir_fd=parent, dst_dir_fd=parent)
    finally:
        with suppress(FileNotFoundError):
            os.unlink(temporary, dir_fd=parent)
    os.fsync(parent)


def write(root: Path, name: str, data: bytes, replacing: bytes | None = None) -> None:
    path = PurePosixPath(name)
    with folder(root, path.parent) as parent, refusing(name):
        write_in(parent, path.name, data, replacing)


def rewrite(root: Path, name: str, edit: Callable[[bytes], bytes | None]) -> None:
    """Edits a file that others write too, starting again if one does. `None` deletes it."""
    for _ in range(5):
        old = read_bytes(root / name) or b""
        new = edit(old)
        with suppress(Changed):
            if new is None:
                delete(root, name)
            elif new != old:
                write(root, name, new, replacing=old)
            return
    raise Refusal("write.keeps_changing", path=name)


def with_line(data: bytes, line: bytes) -> bytes:
    """`data`, whose last line may be unfinished, and one more."""
    return data + b"\n" * (data[-1:] not in b"\n") + line


def delete(root: Path, name: str) -> None:
    path = PurePosixPath(name)
    if os.path.lexists(root / name):
        with folder(root, path.parent, create=False) as parent, refusing(name):
            if _status(parent, path.name):
                os.unlink(path.name, dir_fd=parent)


def delete_if_empty(root: Path, name: str) -> None:
    path = PurePosixPath(name)
    with suppress(Refusal, OSError), folder(root, path.parent, create=False) as parent:
        os.rmdir(path.name, dir_fd=parent)


@contextmanager
def _regular(root: Path, name: str, flags: int) -> Iterator[int]:
    path = PurePosixPath(name)
    with folder(root, path.parent) as parent, refusing(name):
        _status(parent, path.name)
        flags |= os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
        descriptor = os.open(path.name, flags, 0o666, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def append_line(root: Path, name: str, line: bytes) -> None:
    with _regular(root, name, os.O_APPEND) as descriptor, refusing(name):
        _take_flock(descriptor, name, _WAIT)
        status = os.fstat(descriptor)
        if status.st_nlink > 1:  # it is also a file somewhere else
            raise OSError(errno.ELOOP, name)
        torn = status.st_size and os.pread(descriptor, 1, status.st_size - 1) != b"\n"
        data = b"\n" * bool(torn) + line + b"\n"
        if os.write(descriptor, data) < len(data):
            os.ftruncate(descriptor, status.st_size)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        os.fsync(descriptor)


def _take_flock(descriptor: int, name: str, seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with refusing(name), suppress(BlockingIOError):
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        time.sleep(0.01)
    raise Refusal("write.busy", path=name)


@contextmanager
def flocked(root: Path, name: str, seconds: float = _WAIT) -> Iterator[None]:
    with _regular(root, name, 0) as descriptor:
        _take_flock(descriptor, name, seconds)
        yield


def exclusively(root: Path, purpose: str) -> AbstractContextManager[None]:
    """Keeps other loopdeck processes out. The kernel lets go when this one dies."""
    return flocked(root, f"{places.STATE}/{purpose}.flock")
