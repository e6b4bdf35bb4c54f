"""News and answers, in rows of their own.

Over the panes, Textual would drop each wide character that lay across one of their edges.
"""

import time

from textual.geometry import Region

from loopdeck.text.describe import Line, Part
from loopdeck.ui.cells import fit, gap, width_of, wrap
from loopdeck.ui.surface import Surface

_SECONDS = 5
_READING_SPEED = 25  # cells a second


class Toast(Surface):
    def __init__(self) -> None:
        super().__init__()
        self._lines: list[Line] = []
        self._tone, self._until = "accent", 0.0

    def announce(self, lines: list[Line], tone: str) -> None:
        """Replaces what is showing, so that three quick keys do not bury the screen."""
        self._lines, self._tone = lines, tone
        self._until = time.monotonic() + max(_SECONDS, sum(map(width_of, lines)) / _READING_SPEED)

    @property
    def is_over(self) -> bool:
        return time.monotonic() > self._until

    def settle(self, width: int, bottom: int) -> int:
        """Takes the rows it needs above `bottom`, never the first, and returns where they begin."""
        if self.is_over:
            self.move_to(None)
            return bottom
        rows = [row for line in self._lines for row in wrap(line, width - 3)]
        most = max(min(bottom - 1, max(bottom // 2, 4)), 1)
        if rows[most:]:
            rows[most - 1 :] = [[*rows[most - 1], Part("…")]]
        self.move_to(Region(0, bottom - len(rows), width, len(rows)))
        edge = Part("▌", self._tone)
        self.show([([edge, gap(1), *fit(row, [], width - 2), gap(0)], True) for row in rows])
        return bottom - len(rows)

    def dismiss(self) -> None:
        self._until = 0
