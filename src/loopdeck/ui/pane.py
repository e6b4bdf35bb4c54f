"""A bordered list that draws only its visible rows, and keeps its place through a refresh."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any, ClassVar

from msgspec import Struct
from textual import events
from textual.message import Message

from loopdeck.model.message import Problem
from loopdeck.model.picture import Snapshot
from loopdeck.text import describe, say
from loopdeck.text.describe import Line, Part
from loopdeck.ui.cells import fit, gap, shortened, width_of, wrap
from loopdeck.ui.surface import Drawn, Surface

FRAME = 2  # rows of border
NARROW = 34  # columns, below which a row keeps only its essentials
_MARGINS = 4  # columns of border and padding
_WHEEL = 3


class Row(Struct, gc=False):
    """Without `left`, the pane draws the row from its subject once it comes into view."""

    left: Line | None = None
    right: Line = []
    subject: Any = None
    key: Hashable = None  # rows without one cannot be selected
    continues: bool = False  # its sentence goes on in the next row


class Detail(Struct):
    title: str
    lines: list[Line]
    copy: str | None = None
    more: Callable[[], list[Line]] | None = None  # reads files, so it runs on the feed's thread


class ListPane(Surface):
    edges = "╭─╮╰─╯│"

    class Clicked(Message):
        def __init__(self, pane: "ListPane", subject: Any, *, opens: bool) -> None:
            super().__init__()
            self.pane, self.opens = pane, opens
            self.subject = subject  # None unless a row that can be selected was hit

    def __init__(self) -> None:
        super().__init__()
        self.rows: list[Row] = []
        self.active = False
        self.needle = ""
        self.columns = 0
        self._cursor: int | None = None
        self._top = 0
        # It outlasts an empty list, such as a file shows in the middle of being saved.
        self._place_kept: tuple[list[Row], int, int] | None = None
        self._moved = self._has_home = False
        self._scrolled_away = False  # from the cursor, to read rows that cannot be selected

    def heading(self) -> tuple[Line, Line]:
        raise NotImplementedError

    def footing(self) -> Line:
        return [Part(f"/{self.needle}", "warning")] if self.needle else []

    def draw(self, row: Row) -> tuple[Line, Line]:
        return row.left or [], row.right

    def below_rows(self, height: int) -> list[Line]:
        """What fills the room that the rows leave."""
        return []

    @property
    def selected(self) -> Any:
        return None if self._cursor is None else self.rows[self._cursor].subject

    @property
    def rows_shown(self) -> int:
        return max(self.place.height - FRAME, 0) if self.place else 0

    def set_width(self, width: int) -> None:
        self.columns = max(width - _MARGINS, 1)

    def wrapped(
        self, line: Line, subject: Any = None, key: Hashable = None, indent: int = 0
    ) -> list[Row]:
        lines = wrap(line, self.columns, indent)
        is_prose = describe.DOT not in line
        return [
            Row(part, [], subject, None if n else key, is_prose and n < len(lines) - 1)
            for n, part in enumerate(lines)
        ]

    def matches(self, row: Row) -> bool:
        left, right = self.draw(row)
        return self.needle.lower() in describe.plain(left + right).lower()

    def set_rows(self, rows: list[Row], home: Hashable = None) -> None:
        """The cursor stays on its row. Until the operator moves it, it rests on `home`."""
        if rows is self.rows:
            return
        if self._cursor is not None:
            self._place_kept = self.rows, self._cursor, self._top
        self.rows, self._has_home = rows, home is not None
        if self._place_kept is None or not self._moved:
            self._cursor = self._find([home], 0)
            self._top *= self._moved
            return
        # If its row has gone, to the next one that is left.
        old, was, top = self._place_kept
        self._cursor = self._find((row.key for row in old[was:]), was)
        if self._cursor is not None:
            self._top = top + self._cursor - was

    def _find(self, keys: Iterable[Hashable], near: int) -> int | None:
        """The selectable row closest to `near`, of those with the first of `keys` that any has."""
        keyed = {number: row.key for number, row in enumerate(self.rows) if row.key is not None}
        wanted = next(filter(set(keyed.values()).__contains__, keys), None)
        same = [number for number, key in keyed.items() if key == wanted]
        return min(same or keyed, key=lambda number: abs(number - near), default=None)

    def move(self, steps: int) -> None:
        """By selectable rows. What lies beyond them, or far between them, is scrolled to."""
        self._moved, direction = True, 1 if steps > 0 else -1
        if (was := self._cursor) is not None:
            stop, height = len(self.rows) if steps > 0 else -1, self.rows_shown
            if abs(steps) == 1 and height:  # a single step passes over no row unseen
                reach = self._top + 2 * height if steps > 0 else self._top - height - 1
                stop = min(stop, reach) if steps > 0 else max(stop, reach)
            for number in range(was + direction, stop, direction):
                if steps and self.rows[number].key is not None:
                    self._cursor, steps = number, steps - direction
            if self._cursor != was:
                self._reveal_cursor()
        self._top += steps
        self._scrolled_away = bool(steps)
        self.paint()

    def _reveal_cursor(self) -> None:
        if self._cursor is not None:
            self._top = min(max(self._top, self._cursor - self.rows_shown + 1), self._cursor)

    def scroll_by_name(self, action: str) -> None:
        page, whole = max(self.rows_shown - 1, 1), len(self.rows)
        steps = {"down": 1, "up": -1, "page_down": page, "page_up": -page, "last": whole}
        self.move(steps.get(action, -whole))

    def paint(self) -> None:
        if not self.place:
            return
        height, width, cursor = self.rows_shown, self.place.width, self._cursor
        if not self._scrolled_away and (self.active or self._moved or self._has_home):
            self._reveal_cursor()
        self._top = max(min(self._top, len(self.rows) - height), 0)
        self._scrolled_away &= cursor is None or not 0 <= cursor - self._top < height
        tone = "accent" if self.active else "border"
        side = Part(self.edges[6], tone)
        visible = self.rows[self._top : self._top + height]
        body = list(map(self.draw, visible))
        if visible and visible[-1].continues:
            body[-1] = [*body[-1][0], Part("…", "muted")], []
        body += [(line, []) for line in self.below_rows(height - len(body))]
        body += [([], [])] * (height - len(body))
        lines: list[Drawn] = []
        for number, (left, right) in enumerate(body, self._top):
            selected = self.active and number == cursor
            lines.append(([side, gap(1), *fit(left, right, self.columns), gap(1), side], selected))
        below = len(self.rows) - self._top - height
        hidden = " ".join(f"{sign}{n}" for sign, n in (("↑", self._top), ("↓", below)) if n > 0)
        top = _border(self.edges[:3], *self.heading(), width, tone)
        bottom = _border(
            self.edges[3:6], self.footing(), [Part(hidden, "muted")] if hidden else [], width, tone
        )
        self.show([(top, False), *lines, (bottom, False)])

    def on_click(self, event: events.Click) -> None:
        number = self._top + event.y - 1
        on_row = 0 < event.y <= self.rows_shown and number < len(self.rows)
        subject = None
        if on_row and self.rows[number].key is not None:
            self._cursor, self._moved, subject = number, True, self.rows[number].subject
        self.post_message(self.Clicked(self, subject, opens=event.chain > 1))

    def on_mouse_scroll_down(self) -> None:
        self.move(_WHEEL)

    def on_mouse_scroll_up(self) -> None:
        self.move(-_WHEEL)


def _border(edge: str, left: Line, right: Line, width: int, tone: str) -> Line:
    left = [gap(1), *shortened(left, width - 5), gap(1)] if left else []
    right = [gap(1), *right, gap(1)] if right else []
    if width_of(left) + width_of(right) > width - 3:
        right = []
    middle = fit(left, right, width - 2, Part(edge[1], tone))
    return [Part(edge[0], tone), *middle, Part(edge[2], tone)]


class Pane(ListPane):
    """One section of a project's picture."""

    section: ClassVar[str]
    digit: ClassVar[str] = ""
    ticks: ClassVar[bool] = False  # it shows a countdown
    problem_sections: ClassVar[tuple[str, ...]] = ()
    view: Snapshot
    now: float
    zoomed = False
    room = 0  # the rows that it can hope for, which decides how much detail it offers

    def build(self) -> Iterable[Row]:
        raise NotImplementedError

    def caption(self) -> tuple[Line, Line]:
        """What follows the pane's name, and what stands at the right of its top border."""
        return [], []

    def has_content(self, view: Snapshot) -> bool:
        return True

    def wanted_height(self) -> int:
        return len(self.rows) + FRAME

    def home(self) -> Hashable:
        return None

    def detail(self) -> Detail:
        lines = [fit(*self.draw(row), self.columns) for row in self.rows[:500]]
        return Detail(self.name_text, lines)

    @property
    def name_text(self) -> str:
        return say(f"pane.{self.section}")

    def heading(self) -> tuple[Line, Line]:
        after, right = self.caption()
        name = Part(self.name_text, "accent reverse" if self.active else "foreground bold")
        digit = [Part(f"{self.digit} ", "muted")] if self.digit else []
        return [*digit, name, *([gap(1), *after] if after else [])], right

    def footing(self) -> Line:
        return describe.dotted(
            *super().footing(), describe.muted("pane.zoomed") if self.zoomed else None
        )

    def faults(self, view: Snapshot) -> list[Problem]:
        sections = self.problem_sections or (self.section,)
        return [problem for problem in view.problems if problem.section in sections]

    def hint(self, code: str) -> list[Row]:
        """How to fill an empty pane. One that is empty because of a fault shows only that."""
        if self.faults(self.view):
            return []
        return self.wrapped([describe.muted("pane.reading" if self.view.partial else code)])

    def update(self, view: Snapshot, now: float) -> None:
        self.view, self.now = view, now
        rows = [
            row
            for problem in self.faults(view)
            for row in self.wrapped(describe.problem(problem), indent=2)
        ]
        built = self.build()
        if self.needle:
            found = [row for row in built if self.matches(row)]
            built = found or [Row([describe.muted("pane.no_match")])]
        self.set_rows(
            built if isinstance(built, list) and not rows else [*rows, *built], self.home()
        )
