"""Every project on the machine that has a live or recent loop."""

import os
import time
from contextlib import suppress
from pathlib import Path

from loopdeck import places
from loopdeck.model.message import Unreadable
from loopdeck.model.picture import SEVERITIES, Snapshot
from loopdeck.model.units import HOUR
from loopdeck.rules.alerts import is_forgotten
from loopdeck.snapshot.clients import Clients
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import config, processes
from loopdeck.sources import transcript_files as where
from loopdeck.sources.files import modified_at, names_in

_DISCOVER_EVERY = 20
_SAMPLED = 20  # transcripts in a folder; they differ only where two paths share a slug
_GRAVITY = {"dead": 0, "errored": 1}  # these will not come back by themselves; an overdue one may


class Fleet:
    rescan = 4.0

    def __init__(self) -> None:
        self._claude, self._clients = Path(places.claude_dir()), Clients()
        self._readers: dict[str, Reader] = {}
        self._views: dict[str, Snapshot | None] = {}
        self._discovered: object = None
        self.awake_since = 0.0

    def read(self, now: float | None = None) -> list[Snapshot]:
        """Worst first."""
        now = now or time.time()
        moment = (now // _DISCOVER_EVERY, self._clients.working_directories(now))
        if moment != self._discovered:
            self._readers = {
                root: self._readers.get(root) or Reader(Path(root), clients=self._clients)
                for root in self._discover(now)
            }
            self._discovered, self._views = moment, {}
        for root, reader in self._readers.items():
            # Where nothing is running, nothing changes before the next discovery.
            last = self._views.get(root)
            running = self._clients.of_project(root, now).clients or (last and last.live_loops)
            if root not in self._views or running:
                self._views[root] = self._view(reader, now, had_one=last is not None)
        return sorted(filter(None, self._views.values()), key=_urgency)

    def _view(self, reader: Reader, now: float, *, had_one: bool) -> Snapshot | None:
        reader.awake_since = self.awake_since
        if not had_one and not reader.runs(now).loops:
            return None
        view = reader.read(now)
        return (
            view if view.loop and not is_forgotten(view.loop, view.settings.alerts, now) else None
        )

    def save(self) -> None:
        for reader in self._readers.values():
            reader.save()

    def watched(self) -> set[str]:
        """Only the registry: a watch for each folder of fifty projects would exhaust inotify."""
        return {f"{self._clients.folder}/"}

    def _discover(self, now: float) -> set[str]:
        settings, _ = config.read_settings(Path(places.user_config()))
        since = now - (settings.alerts.forget_after_hours + 1) * HOUR
        # A runner leaves no trace outside its project, so a dead one is known only from before.
        known = [root for root, view in self._views.items() if view]
        folders = known + processes.runner_folders() + self._clients.working_directories(now)
        with suppress(Unreadable):
            for name in names_in(self._claude / "projects"):
                with suppress(Unreadable):
                    paths = where.transcripts_in(f"{self._claude}/projects/{name}")
                    recent = [path for path in paths if modified_at(path) >= since]
                    folders += map(where.started_in, recent[:_SAMPLED])
        usable = (folder for folder in set(folders) if "\0" not in folder and os.path.isdir(folder))
        return set(map(places.project_root, usable))


def _urgency(view: Snapshot) -> tuple[int, int, bool, str]:
    worst = [SEVERITIES.index(alert.severity) for alert in view.alerts if alert.severity != "info"]
    gravity = _GRAVITY.get(view.state, len(_GRAVITY))
    return min(worst, default=len(SEVERITIES)), gravity, not view.live_loops, view.project
