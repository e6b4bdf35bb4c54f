"""What the sections of one project's picture share."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from loopdeck import places
from loopdeck.model.message import Message, Problem, Unreadable
from loopdeck.snapshot.cache import DiskCache, Memo, digest
from loopdeck.sources.files import LOG_TAIL, stamp

T = TypeVar("T")


class Context:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.claude = Path(places.claude_dir())
        self.disk = DiskCache(Path(places.cache_dir(), digest(str(root))))
        self.memo = Memo(self.disk)
        self.problems: list[Problem] = []
        self.watched: set[str] = set()
        self.log_tail = LOG_TAIL

    def begin(self) -> None:
        self.problems, self.watched = [], set()

    def path(self, name: str) -> str:
        return f"{self.root}/{name}"

    def shown(self, path: Path | str) -> str:
        return str(path).removeprefix(f"{self.root}/")

    def report(self, section: str, path: Path | str, doubts: list[Message]) -> None:
        for doubt in doubts:
            if (problem := Problem(section, self.shown(path), doubt)) not in self.problems:
                self.problems.append(problem)

    @contextmanager
    def section(self, name: str) -> Iterator[None]:
        """A file that cannot be read costs only the rest of this block."""
        try:
            yield
        except Unreadable as error:
            self.report(name, error.path, [error.cause])

    def file(self, section: str, path: str, read: Callable[[], T]) -> T | None:
        """The result of `read`, which runs again only when the file has changed."""
        self.watched.add(path)
        with self.section(section):
            return self.memo.get(path, stamp(path), read)
        return None

    def log(
        self, section: str, name: str, read: Callable[[Path, int], tuple[list[T], list[Message]]]
    ) -> list[T]:
        path = self.path(name)
        rows, doubts = self.file(section, path, lambda: read(self.root, self.log_tail)) or ([], [])
        self.report(section, path, doubts)
        return rows
