"""The run from its start to now: working, sleeping, paused and stalled time."""

import math
from itertools import groupby

from loopdeck.model.picture import Snapshot, SpanKind
from loopdeck.text import catalogue
from loopdeck.text.describe import Line, Part, muted
from loopdeck.ui.cells import gap
from loopdeck.ui.pane import Pane, Row

_SIGNS: dict[SpanKind, Part] = {
    "working": Part("█", "good"),
    "sleeping": Part("─", "accent"),
    "paused": Part("▒", "warning"),
    "stalled": Part("╳", "critical"),
}
_GROWTH, _SHORTEST = 1.1, 300
_COLD = Part("*", "warning bold")


class TimelinePane(Pane):
    section = "timeline"

    def has_content(self, view: Snapshot) -> bool:
        return bool(view.spans)

    def caption(self) -> tuple[Line, Line]:
        signs = {**{str(kind): sign for kind, sign in _SIGNS.items()}, "cold": _COLD}
        legend = [
            p for name, sign in signs.items() for p in (gap(2), sign, gap(1), muted(f"span.{name}"))
        ]
        whole = self.view.spans[0]
        times = f"{catalogue.clock(whole.start)} → {catalogue.clock(whole.end)}"
        return [Part(f"{times} · {catalogue.duration(whole.end - whole.start)}", "muted")], legend[
            1:
        ]

    def build(self) -> list[Row]:
        if not self.view.spans:
            return []
        whole, width = self.view.spans[0], self.columns
        # The scale grows in steps, or every cell would keep shifting.
        length = _GROWTH ** math.ceil(math.log(max(whole.end - whole.start, _SHORTEST), _GROWTH))

        def cell(moment: float) -> int:
            share = (moment - whole.start) / length
            return min(max(int(share * width), 0), width - 1)

        cells = [Part("·", "border")] * width
        for span in self.view.spans:
            start, end = cell(span.start), cell(span.end) + 1
            cells[start:end] = [_SIGNS[span.kind]] * max(end - start, 0)
        labels, free = [Part(" ")] * width, 0
        for cycle in self.view.spending.cycles if self.view.spending else ():
            at, number = cell(cycle.started_at), str(cycle.number)
            if cycle.cold:
                labels[at], at = _COLD, at + 1
            if at >= free and at + len(number) <= width:
                labels[at : at + len(number)] = [Part(digit, "muted") for digit in number]
                free = at + len(number) + 3
        return [Row(_joined(cells)), Row(_joined(labels))]


def _joined(cells: list[Part]) -> Line:
    runs = groupby(cells, key=lambda part: part.tone)
    return [Part("".join(part.text for part in run), tone) for tone, run in runs]
