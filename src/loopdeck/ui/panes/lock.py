"""Who holds each lock, and the evidence."""

from collections.abc import Iterator

from loopdeck.model.process import Lock
from loopdeck.text import catalogue, describe, say, words
from loopdeck.text.describe import Part
from loopdeck.ui.pane import Detail, Pane, Row


class LockPane(Pane):
    section, digit = "lock", "2"

    def build(self) -> Iterator[Row]:
        for lock in sorted(self.view.locks, key=lambda lock: lock.verdict == "held"):
            yield from self.wrapped(describe.lock(lock, self.now), lock, lock.file.path)
            yield from self.wrapped([Part(words(lock.evidence), "muted")], lock)
        if self.view.partial:
            yield from self.hint("pane.reading")
        elif not self.view.locks and not self.faults(self.view):
            yield from self.wrapped(describe.no_lock(self.view))

    def detail(self) -> Detail:
        lock: Lock | None = self.selected
        if lock is None:
            return super().detail()
        file = lock.file
        fields = {
            "evidence": words(lock.evidence),
            "since": catalogue.clock(file.taken_at),
            "session": file.session_id or "",
            "host": file.host or "",
            "where": file.path,
            "fix": say(f"fix.lock_{lock.verdict}", name=file.name),
        }
        lines = [describe.lock(lock, self.now), [], *describe.fields(fields)]
        return Detail(self.name_text, lines, file.path)
