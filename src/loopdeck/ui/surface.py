"""A widget that shows ready-made lines, and redraws only the cells that differ."""

from collections.abc import Iterator
from itertools import takewhile, zip_longest
from typing import TYPE_CHECKING, cast

from rich.cells import cell_len
from rich.segment import Segment
from textual.geometry import Region
from textual.strip import Strip
from textual.widget import Widget

from loopdeck.text.describe import Line
from loopdeck.ui.cells import width_of
from loopdeck.ui.theme import style_of

if TYPE_CHECKING:
    from loopdeck.ui.app import Loopdeck

Drawn = tuple[Line, bool]  # a line, and whether it is selected
_BLANK: Drawn = ([], False)


class Surface(Widget):
    def __init__(self) -> None:
        super().__init__()
        self.place: Region | None = Region()
        self._drawn: list[Drawn] = []

    def move_to(self, place: Region | None) -> None:
        """`None` hides it."""
        if place != self.place:
            self.place, self.display = place, place is not None
            if place:
                self.styles.offset = place.offset
                self.styles.width, self.styles.height = place.size

    def show(self, lines: list[Drawn]) -> None:
        old, self._drawn = self._drawn, lines
        changed: list[Region] = []
        for y, (before, after) in enumerate(zip_longest(old, lines, fillvalue=_BLANK)):
            if before != after:
                changed += [Region(x, y, end - x, 1) for x, end in _differences(before, after)]
        if changed:
            self.refresh(*changed)

    def render_line(self, y: int) -> Strip:
        theme = cast("Loopdeck", self.app).palette
        line, selected = self._drawn[y] if y < len(self._drawn) else _BLANK
        last = len(line) - 1  # a pane's own border is never selected
        segments = [
            Segment(text, style_of(theme, tone, selected and 0 < number < last))
            for number, (text, tone) in enumerate(line)
        ]
        return Strip(segments).adjust_cell_length(self.size.width, style_of(theme, "muted", False))


def _differences(before: Drawn, after: Drawn) -> Iterator[tuple[int, int]]:
    """The ranges of columns to redraw."""
    (old, was_selected), (new, selected) = before, after
    x, width = 0, max(width_of(old), width_of(new))
    for was, now in zip_longest(old, new):
        if (
            was_selected != selected
            or not (was and now)
            or cell_len(was.text) != cell_len(now.text)
        ):
            yield x, width
            return
        if was != now:
            pairs = zip(was.text, now.text, strict=False) if was.tone == now.tone else ()
            same = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
            yield x + cell_len(now.text[:same]), x + cell_len(now.text)
        x += cell_len(now.text)
