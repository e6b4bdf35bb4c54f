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
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import config, processes, registry
from loopdeck.sources import transcript_files as where
from loopdeck.sources.files import modified_at, names_in

_DISCOVER_EVERY = 10
_SAMPLED = 20  # transcripts in a folder; they differ only where two paths share a slug


class Fleet:
    def __init__(self) -> None:
        self._claude = Path(places.claude_dir())
        self._readers: dict[str, Reader] = {}
        self._discovered: object = None
        self.awake_since = 0.0

    def read(self, now: float | None = None) -> list[Snapshot]:
        """Worst first."""
        now = now or time.time()
        moment = (now // _DISCOVER_EVERY, modified_at(self._claude / "sessions"))
        if moment != self._discovered:
            roots = self._discover(now)
            self._readers = {root: self._readers.get(root) or Reader(Path(root)) for root in roots}
            self._discovered = moment
        views = []
        for reader in self._readers.values():
            reader.awake_since = self.awake_since
            if reader.runs(now).loops:
                view = reader.read(now)
                if view.loop and not is_forgotten(view.loop, view.settings.alerts, now):
                    views.append(view)
        return sorted(views, key=_urgency)

    def save(self) -> None:
        for reader in self._readers.values():
            reader.save()

    def watched(self) -> set[str]:
        """Only the registry: a watch for each folder of fifty projects would exhaust inotify."""
        return {f"{self._claude}/sessions/"}

    def _discover(self, now: float) -> set[str]:
        settings, _ = config.read_settings(Path(places.user_config()))
        since = now - (settings.alerts.forget_after_hours + 1) * HOUR
        folders = processes.runner_folders()
        with suppress(Unreadable):
            for path in registry.entry_paths(self._claude / "sessions") or ():
                with suppress(Unreadable):
                    folders += [client.cwd] if (client := registry.read_client(path)) else []
        with suppress(Unreadable):
            for name in names_in(self._claude / "projects"):
                with suppress(Unreadable):
                    paths = where.transcripts_in(f"{self._claude}/projects/{name}")
                    recent = [path for path in paths if modified_at(path) >= since]
                    folders += map(where.started_in, recent[:_SAMPLED])
        usable = (folder for folder in set(folders) if "\0" not in folder and os.path.isdir(folder))
        return set(map(places.project_root, usable))


def _urgency(view: Snapshot) -> tuple[int, bool, str]:
    worst = [SEVERITIES.index(alert.severity) for alert in view.alerts if alert.severity != "info"]
    return min(worst, default=len(SEVERITIES)), not view.live_loops, view.project
