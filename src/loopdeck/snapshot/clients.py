"""The machine's Claude Code processes. Many projects can share one reading of the registry."""

from pathlib import Path

from msgspec.structs import replace

from loopdeck import places
from loopdeck.model.message import Problem, Unreadable
from loopdeck.model.process import Client, Registry
from loopdeck.sources import processes, registry
from loopdeck.sources.files import Stamp, stamp


class Clients:
    def __init__(self) -> None:
        self.folder = Path(places.claude_dir(), "sessions")
        self.problems: list[Problem] = []
        self._entries: dict[str, tuple[Stamp, Client, list[str]]] = {}
        self._complete = False
        self._read_at: float | None = None

    def working_directories(self, now: float) -> list[str]:
        self._refresh(now)
        return [client.cwd for _, client, _ in self._entries.values()]

    def of_project(self, root: str, now: float) -> Registry:
        self._refresh(now)
        clients = [
            client if client.elsewhere else replace(client, process=processes.probe(client.pid))
            for _, client, folders in self._entries.values()
            if root in folders
        ]
        return Registry(clients, self._complete)

    def _refresh(self, now: float) -> None:
        if now == self._read_at:
            return
        known, self._entries, self.problems, self._read_at = self._entries, {}, [], now
        try:
            paths = registry.entry_paths(self.folder)
        except Unreadable as error:
            paths = None
            self.problems.append(Problem("loop", error.path, error.cause))
        for path in paths or ():
            try:
                if (current := stamp(path)) == known.get(path, (None,))[0] and current:
                    self._entries[path] = known[path]
                elif client := registry.read_client(path):
                    folders = places.enclosing(client.cwd) if client.cwd else []
                    self._entries[path] = current, client, folders
            except Unreadable as error:
                # While its process runs, an entry that cannot be read could be anybody's.
                pid = Path(path).stem
                if pid.isdecimal() and processes.probe(int(pid)):
                    self.problems.append(Problem("loop", path, error.cause))
        self._complete = paths is not None and not self.problems
