"""A widget that shows ready-made lines, and redraws only the cells that differ."""

from itertools import takewhile, zip_longest
from typing import TYPE_CHECKING, cast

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
        for y, (before, after) in enumerate(zip_longest(old, lines, fillvalue=_BLANK)):
            if before != after:
                start, end = _difference(before, after)
                self.refresh(Region(start, y, end - start, 1))

    def render_line(self, y: int) -> Strip:
        theme = cast("Loopdeck", self.app).palette
        line, selected = self._drawn[y] if y < len(self._drawn) else _BLANK
        last = len(line) - 1  # a pane's own border is never selected
        segments = [
            Segment(text, style_of(theme, tone, selected and 0 < number < last))
            for number, (text, tone) in enumerate(line)
        ]
        return Strip(segments).adjust_cell_length(self.size.width, style_of(theme, "muted", False))


def _difference(before: Drawn, after: Drawn) -> tuple[int, int]:
    (old, was_selected), (new, selected) = before, after
    width = max(width_of(old), width_of(new))
    if was_selected != selected or len(old) != len(new) or width_of(old) != width_of(new):
        return 0, width
    changed = [
        number for number, pair in enumerate(zip(old, new, strict=True)) if pair[0] != pair[1]
    ]
    first, last = changed[0], changed[-1]
    start, end = width_of(new[:first]), width_of(new[: last + 1])
    if old[first].tone == new[first].tone and new[first].text.isascii():
        pairs = zip(old[first].text, new[first].text, strict=False)
        start += sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], pairs))
    return start, end
