"""Checkpoints and the operator's actions, newest first."""

from msgspec.structs import replace

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.control import AuditEntry
from loopdeck.snapshot.details import diffstat_of
from loopdeck.text import catalogue, clean, describe, say
from loopdeck.text.describe import Line, Part
from loopdeck.ui.cells import gap, sparkline
from loopdeck.ui.pane import NARROW, Detail, Pane, Row

_ACTIONS = 50
_LOW = 3


class HistoryPane(Pane):
    section, digit = "history", "4"

    def caption(self) -> tuple[Line, Line]:
        spending = self.view.spending
        if spending is None or spending.cost is None:
            return [], []
        costs = [cycle.cost or 0 for cycle in spending.cycles if cycle.count == 1]
        recent = costs[-max(min(self.columns - 24, 12), 1) :]
        sparks = [Part(sparkline(recent), "accent"), gap(1)] if len(recent) > 1 else []
        return [], [*sparks, Part(catalogue.usd(spending.cost))]

    def build(self) -> list[Row]:
        # A low pane is kept for checkpoints.
        has_room = self.rows_shown > _LOW or self.active or not self.view.checkpoints
        actions = self.view.audit[-_ACTIONS:] if has_room else []
        entries: list[Checkpoint | AuditEntry] = [
            *self.view.checkpoints,
            *actions,
        ]
        entries.sort(key=lambda entry: -entry.at)
        rows = []
        for entry in entries:
            rows.append(Row(subject=entry, key=_key(entry)))
            if 2 * len(entries) < self.room and isinstance(entry, Checkpoint) and entry.text:
                rows.append(Row([gap(6), Part(clean(entry.text[:300]), "muted")]))
        return rows or self.hint("empty.history")

    def draw(self, row: Row) -> tuple[Line, Line]:
        entry = row.subject
        if row.left is not None:
            return super().draw(row)
        if not isinstance(entry, Checkpoint):
            return describe.action(entry), []
        shown = entry if self.columns >= NARROW else replace(entry, commit=None)
        return describe.checkpoint(shown), [
            Part(catalogue.usd(entry.cost), "muted")
        ] if entry.cost else []

    def detail(self) -> Detail:
        entry, project = self.selected, self.view.project
        if entry is None:
            return super().detail()
        if not isinstance(entry, Checkpoint):
            return Detail(say("pane.actions"), [describe.action(entry)])
        fields = {
            "commit": entry.commit or "",
            "cost": catalogue.usd(entry.cost) if entry.cost else "",
            "sources": ", ".join(say(f"source.{source}") for source in entry.sources),
        }
        lines = [[Part(clean(entry.title), "foreground bold")], *describe.verbatim(entry.text)]
        return Detail(
            say("detail.checkpoint", at=entry.at),
            [*lines, [], *describe.fields(fields)],
            clean(entry.commit or entry.title),
            lambda: describe.verbatim(f"\n{diffstat_of(project, entry)}".rstrip()),
        )


def _key(entry: Checkpoint | AuditEntry) -> tuple[float, str]:
    return entry.at, entry.title if isinstance(entry, Checkpoint) else entry.action
