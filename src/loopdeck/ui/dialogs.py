"""Boxes over the cockpit: something to read, to choose, or to type."""

from collections.abc import Callable
from itertools import groupby
from typing import TYPE_CHECKING, cast

from textual import events
from textual.app import ComposeResult
from textual.geometry import Region
from textual.screen import ModalScreen
from textual.widgets import Input

from loopdeck.model.picture import Snapshot
from loopdeck.text import clean, describe, say
from loopdeck.text.describe import Line, Part
from loopdeck.ui import keys
from loopdeck.ui.cells import width_of
from loopdeck.ui.pane import FRAME, Detail, ListPane, Row

if TYPE_CHECKING:
    from loopdeck.ui.app import Loopdeck

_WIDEST = 92
_LINES = 2000


class _Sheet(ListPane):
    def __init__(self, title: str, hint: str) -> None:
        super().__init__()
        self._title, self._hint, self.active = title, hint, True

    def heading(self) -> tuple[Line, Line]:
        return [Part(self._title, "accent bold")], []

    def footing(self) -> Line:
        return [Part(self._hint, "foreground bold")]


class Dialog(ModalScreen[str]):
    """Shows text, and with `choices`, dismisses with the key of the one that is picked."""

    BINDINGS = keys.bindings([*keys.SCROLLING, "open", "back", "quit"])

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

    def compose(self) -> ComposeResult:
        yield self._sheet

    def on_resize(self) -> None:
        self._arrange()

    def extend(self, lines: list[Line]) -> None:
        self._detail.lines += lines
        self._arrange()

    def _arrange(self) -> Region:
        sheet, (columns, rows) = self._sheet, self.app.size
        lines = self._detail.lines[:_LINES]
        options = [
            [Part(f"{key}  ", "accent bold"), Part(text)] for key, text in self._choices.items()
        ]
        width = min(
            max(44, *(width_of(line) + 4 for line in [*lines, *options, []])), _WIDEST, columns
        )
        sheet.set_width(width)
        body = [row for line in lines for row in sheet.wrapped(line, indent=_hanging(line))]
        body += [Row(line, [], key, key) for key, line in zip(self._choices, options, strict=True)]
        height = min(len(body) + FRAME, rows)
        place = Region((columns - width) // 2, (rows - height) // 2, width, height)
        sheet.move_to(place)
        sheet.set_rows(body)
        sheet.paint()
        return place

    def action_perform(self, name: str, _key: str) -> None:
        if name in keys.SCROLLING:
            self._sheet.scroll_by_name(name)
        else:
            self.dismiss(self._sheet.selected if name == "open" else None)

    def on_key(self, event: events.Key) -> None:
        if event.key in self._choices:
            event.stop()
            self.dismiss(event.key)
        elif event.key == "y" and self._detail.copy:
            cast("Loopdeck", self.app).copy(self._detail.copy)

    def on_list_pane_clicked(self) -> None:
        if self._choices:
            self.dismiss(self._sheet.selected)

    def on_click(self, event: events.Click) -> None:
        if event.widget is self:
            self.dismiss(None)


def _hanging(line: Line) -> int:
    """A label or a key keeps its column to itself."""
    return width_of(line[:1]) if len(line) > 1 and line[0].text.endswith("  ") else 0


class Confirm(Dialog):
    def __init__(self, title: str, lines: list[Line]) -> None:
        super().__init__(Detail(title, lines), hint=say("dialog.confirm"))

    def on_key(self, event: events.Key) -> None:
        if event.key in ("y", "enter", "n"):
            event.stop()
            self.dismiss(None if event.key == "n" else "y")


class Ask(Dialog):
    """Dismisses with what was typed."""

    AUTO_FOCUS = "Input"

    def __init__(self, title: str, lines: list[Line]) -> None:
        super().__init__(Detail(title, [*lines, [], []]), hint=say("dialog.type"))
        self._input = Input(compact=True, max_length=100)
        self._input.cursor_blink = False

    def compose(self) -> ComposeResult:
        yield from super().compose()
        yield self._input

    def _arrange(self) -> Region:
        place = super()._arrange()
        self._input.styles.offset = (place.x + 2, place.bottom - 2)
        self._input.styles.width = place.width - 4
        return place

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value)


class Filter(ModalScreen[None]):
    """A line at the bottom. The pane follows each key; Esc clears it."""

    AUTO_FOCUS = "Input"
    BINDINGS = keys.bindings(["back"])

    def __init__(self, text: str, changed: Callable[[str], None]) -> None:
        super().__init__()
        self._changed = changed
        self._input = Input(text, say("dialog.filter"), compact=True, max_length=100)
        self._input.cursor_blink = False

    def compose(self) -> ComposeResult:
        yield self._input

    def on_input_changed(self, event: Input.Changed) -> None:
        self._changed(clean(event.value))

    def on_input_submitted(self) -> None:
        self.dismiss()

    def action_perform(self, _name: str, _key: str) -> None:
        self._changed("")
        self.dismiss()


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
