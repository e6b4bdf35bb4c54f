"""One box for news and answers. Textual's toasts are a widget each, and slow to be freed."""

import time

from textual.geometry import Region, Size

from loopdeck.text.describe import Line
from loopdeck.ui.cells import width_of
from loopdeck.ui.pane import FRAME, ListPane

_SECONDS = 5
_READING_SPEED = 25  # cells a second
_WIDEST = 56


class Toast(ListPane):
    def __init__(self) -> None:
        super().__init__()
        self._lines: list[Line] = []
        self._until = 0.0

    def heading(self) -> tuple[Line, Line]:
        return [], []

    def announce(self, lines: list[Line], tone: str) -> None:
        """Replaces what is showing, so that three quick keys do not bury the screen."""
        self._lines, self.border_tone = lines, tone
        self._until = time.monotonic() + max(_SECONDS, sum(map(width_of, lines)) / _READING_SPEED)

    def settle(self, screen: Size) -> None:
        """Above the footer, at the right, until its time is up."""
        if time.monotonic() > self._until:
            self.move_to(None)
            return
        width = min(max(map(width_of, self._lines)) + 4, _WIDEST, screen.width)
        self.set_width(width)
        self.set_rows([row for line in self._lines for row in self.wrapped(line)])
        height = min(len(self.rows) + FRAME, screen.height)
        top = max(screen.height - 1 - height, 0)
        self.move_to(Region(screen.width - width, top, width, height))
        self.paint()

    def dismiss(self) -> None:
        self._until = 0
