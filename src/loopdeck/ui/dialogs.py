"""Boxes over the cockpit: something to read, to choose, or to type."""

from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING, cast

from rich.cells import cell_len
from textual import events
from textual.app import ComposeResult
from textual.geometry import Region
from textual.screen import ModalScreen

from loopdeck.model.picture import Snapshot
from loopdeck.text import describe, say
from loopdeck.text.describe import Line, Part, muted
from loopdeck.ui import keys
from loopdeck.ui.cells import gap, width_of
from loopdeck.ui.pane import FRAME, Detail, ListPane, Row
from loopdeck.ui.surface import Surface

if TYPE_CHECKING:
    from loopdeck.ui.app import Loopdeck

_WIDEST = 92
_PALETTE_WIDTH = 64
_LINES = 2000
_TYPED = 100  # characters


class _Sheet(ListPane):
    edges = "┏━┓┗━┛┃"  # so that it stands out from the panes even without colour

    def __init__(self, title: str, hint: str) -> None:
        super().__init__()
        self.title, self._hint, self.active = [Part(title, "accent bold")], hint, True

    def heading(self) -> tuple[Line, Line]:
        return self.title, []

    def footing(self) -> Line:
        return [Part(self._hint, "foreground bold")]


class Dialog(ModalScreen[str]):
    """Shows text, and with `choices`, dismisses with the key of the one that is picked."""

    def __init__(
        self, detail: Detail, choices: dict[str, str] | None = None, hint: str | None = None
    ) -> None:
        super().__init__()
        self._detail, self._choices = detail, choices or {}
        code = (
            "dialog.choose"
            if choices
            else "dialog.close_or_copy"
            if detail.copy
            else "dialog.close"
        )
        self._sheet = _Sheet(detail.title, hint or say(code))
        # The terminal's own colours cannot be blended: a veil of them would hide the cockpit.
        self.set_class(not self.app.current_theme.ansi, "veiled")

    def compose(self) -> ComposeResult:
        yield self._sheet

    def on_mount(self) -> None:
        self.redraw()

    def on_resize(self) -> None:
        self.redraw()

    def extend(self, lines: list[Line]) -> None:
        self._detail.lines += lines
        self.redraw()

    def redraw(self) -> None:
        sheet, lines = self._sheet, self._detail.lines[:_LINES]
        options = self._options()
        widths = map(width_of, [[gap(1), *sheet.title], *lines, *(o.left or [] for o in options)])
        width = min(max(44, max(widths) + 4), _WIDEST, self.app.size.width)
        sheet.set_width(width)
        body = [row for line in lines for row in sheet.wrapped(line, indent=_hanging(line))]
        sheet.set_rows(body + options)
        self._centre(width, len(sheet.rows))

    def _options(self) -> list[Row]:
        return [
            Row([Part(f"{key}  ", "accent bold"), Part(text)], [], key, key)
            for key, text in self._choices.items()
        ]

    def _centre(self, width: int, rows: int) -> None:
        screen = self.app.size
        height = min(rows + FRAME, screen.height)
        corner = (screen.width - width) // 2, (screen.height - height) // 2
        self._sheet.move_to(Region(*corner, width, height))
        self._sheet.paint()

    def close(self, answer: str | None = None) -> None:
        if self.is_active:  # the second half of a double click arrives after it has gone
            self.dismiss(answer)

    def press(self, key: str, text: str) -> None:
        """`text` is what the key, or a paste, would type."""
        name = keys.NAME_OF.get(key)
        if key in self._choices:
            self.close(key)
        elif name in keys.SCROLLING:
            self._sheet.scroll_by_name(name)
        elif name == "open":
            self.close(self._sheet.selected)
        elif name in ("back", "quit"):
            self.close()
        elif name == "copy" and self._detail.copy:
            cast("Loopdeck", self.app).copy(self._detail.copy)

    def on_list_pane_clicked(self, message: ListPane.Clicked) -> None:
        if message.subject:
            self.close(message.subject)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.close()


def _hanging(line: Line) -> int:
    """A label or a key keeps its column to itself."""
    return width_of(line[:1]) if len(line) > 1 and line[0].text.endswith("  ") else 0


class Confirm(Dialog):
    def __init__(self, title: str, lines: list[Line]) -> None:
        super().__init__(Detail(title, lines), hint=say("dialog.confirm"))

    def press(self, key: str, text: str) -> None:
        if key in ("y", "enter", "n"):
            self.close(None if key == "n" else "y")
        else:
            super().press(key, text)


class _Typing(Dialog):
    """Keeps its own text: Textual's input takes keys only once it has been drawn and focused."""

    typed = ""

    def press(self, key: str, text: str) -> None:
        erased = {
            "backspace": self.typed[:-1],
            "ctrl+w": "".join(self.typed.rstrip().rpartition(" ")[:2]),
            "ctrl+u": "",
        }
        if text or key in erased:
            self.typed = erased.get(key, self.typed + text)[:_TYPED]
            self.redraw()
        else:
            super().press(key, text)

    def _field(self, sign: str, width: int, placeholder: str = "") -> Line:
        """The end of what has been typed, and a caret."""
        shown = self.typed
        while shown and cell_len(shown) > width - 3:
            shown = shown[1:]
        hint = [muted(placeholder)] if placeholder and not self.typed else []
        return [Part(f"{sign} ", "accent bold"), Part(shown), Part("▏", "accent"), *hint]


class Ask(_Typing):
    """Dismisses with what was typed."""

    def __init__(self, title: str, lines: list[Line]) -> None:
        super().__init__(Detail(title, [*lines, []]), hint=say("dialog.type"))

    def _options(self) -> list[Row]:
        width = min(_WIDEST, self.app.size.width) - 4
        return [Row(self._field("▸", width), [], self.typed, "field")]

    def on_list_pane_clicked(self, message: ListPane.Clicked) -> None:
        message.prevent_default()  # a click on the field is not an answer


class Palette(_Typing):
    """Dismisses with the name of an action. The field is in the border, so a strip has room."""

    def __init__(self, actions: tuple[keys.Action, ...], unavailable: set[str]) -> None:
        super().__init__(Detail("", []), hint=say("dialog.choose"))
        self._actions = [
            action
            for action in actions
            if action.name != "palette" and (action.group != "move" or action.name == "quit")
        ]
        self._unavailable = unavailable

    def redraw(self) -> None:
        sheet, width = self._sheet, min(_PALETTE_WIDTH, self.app.size.width)
        sheet.set_width(width)
        sheet.title = self._field(":", width - 5, "ui.palette")
        sheet.set_rows(self._options() or [Row([muted("pane.no_match")])])
        self._centre(width, len(self._actions))

    def _options(self) -> list[Row]:
        rows = []
        for action in self._actions:
            known_as = f"{action.title} {action.name}".lower()
            if all(word in known_as for word in self.typed.lower().split()):
                title = [Part(action.title)]
                if action.name in self._unavailable:
                    title = [Part(action.title, "muted"), muted("ui.not_now")]
                rows.append(Row(title, [Part(action.shown_keys, "accent")], action.name, action))
        return rows


class Filter(_Typing):
    """A line at the bottom. The pane follows each key; Esc clears it."""

    def __init__(self, text: str, changed: Callable[[str], None]) -> None:
        super().__init__(Detail("", []))
        self.typed, self._changed, self._line = text, changed, Surface()
        self.remove_class("veiled")

    def compose(self) -> ComposeResult:
        yield self._line

    def redraw(self) -> None:
        width, height = self.app.size
        field = [gap(1), *self._field("/", width - 1, "dialog.filter")]
        self._line.move_to(Region(0, height - 1, width, 1))
        self._line.show([(field, False)])
        self._changed(self.typed)

    def press(self, key: str, text: str) -> None:
        if not text and keys.NAME_OF.get(key) in ("back", "quit"):
            self._changed("")
        super().press(key, text)


def help_detail(
    actions: tuple[keys.Action, ...], view: Snapshot | None, *, read_only: bool
) -> Detail:
    lines: list[Line] = []
    for group, members in groupby(actions, key=lambda action: action.group):
        lines += [[], [Part(say(f"keys.{group}"), "foreground bold")]]
        for action in members:
            why = action.why_not(view, read_only=read_only)
            reason = [describe.muted("ui.unavailable", why=why)] if why else []
            lines.append(
                [Part(f"{action.shown_keys:12}  ", "accent bold"), Part(action.title), *reason]
            )
    return Detail(say("ui.help"), lines[1:])
