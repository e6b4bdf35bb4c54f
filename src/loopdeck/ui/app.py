"""Wiring: themes, announcements and the terminal. The screens do the rest."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, cast

from msgspec.structs import replace
from rich.console import RenderableType
from textual import events
from textual._compositor import ChopsUpdate
from textual.app import App
from textual.filter import LineFilter
from textual.screen import Screen

from loopdeck.model.message import Message, Problem, msg
from loopdeck.model.picture import Snapshot
from loopdeck.model.settings import Theme
from loopdeck.text import clean, describe, say, words
from loopdeck.text.describe import Part
from loopdeck.text.safe import ASCII, is_legacy_locale
from loopdeck.ui import escapes, theme
from loopdeck.ui.live import LiveScreen
from loopdeck.ui.repaint import trimmed
from loopdeck.ui.surface import Surface
from loopdeck.watch.news import News

if TYPE_CHECKING:
    from loopdeck.ui.dialogs import Dialog

_COPY_SHOWN = 120
_AT_ONCE = 3


class Loopdeck(App[None]):
    CSS_PATH = "app.tcss"
    TITLE = "loopdeck"
    ENABLE_COMMAND_PALETTE = False  # ours fits a strip, and is translated
    ALLOW_SELECT = False

    def __init__(
        self,
        first: LiveScreen,
        themes: dict[str, Theme],
        chosen: str,
        *,
        theme_problems: Sequence[Problem] = (),
        read_only: bool = False,
        ascii_only: bool = False,
    ) -> None:
        super().__init__(ansi_color=True)
        self.first, self.themes, self._theme_problems = first, themes, list(theme_problems)
        self.read_only, self.ascii_only = read_only, ascii_only
        self.animation_level = "none"
        self._ascii = [theme.AsciiFilter(everything=is_legacy_locale())] if ascii_only else []
        self._news, self._title = News(), ""
        self._seen: set[str] = set()
        # With 16 colours or none, only the terminal's own palette is sure to be readable.
        few_colours = self.no_color or self.console.color_system in (None, "standard")
        self.use_theme(theme.TERMINAL if few_colours else chosen)

    def get_default_screen(self) -> LiveScreen:
        return self.first

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*super().get_line_filters(), *self._ascii]

    def _display(self, screen: Screen[Any], renderable: RenderableType | None) -> None:
        if isinstance(renderable, ChopsUpdate):
            renderable = trimmed(renderable)
        super()._display(screen, renderable)

    def use_theme(self, name: str) -> None:
        self.palette = self.themes.get(name) or self.themes[theme.FALLBACK]
        self.register_theme(converted := theme.for_textual(name, self.palette))
        self.theme = converted.name
        for screen in self.screen_stack if self.is_running else ():
            for surface in screen.query(Surface):
                surface.refresh()

    async def on_event(self, event: events.Event) -> None:
        """Each key is finished with before the next is routed, for it may open or close a dialog.

        Textual would queue all the keys of one read for the screen that was in front at first.
        """
        if not isinstance(event, events.Key | events.Paste):
            await super().on_event(event)
            return
        await self.screen._mounted_event.wait()
        front = cast("LiveScreen | Dialog", self.screen)
        if isinstance(event, events.Paste):
            front.press("", clean(event.text))
        else:
            front.press(event.key, event.character or "" if event.is_printable else "")

    def take_in(self, view: Snapshot) -> Snapshot:
        self.announce(view)
        return replace(view, problems=view.problems + self._theme_problems)

    def announce(self, view: Snapshot) -> None:
        display, news = view.settings.display, self._news.of(view)
        # What stood before the cockpit opened is on the screen already, and needs no toast.
        if news and view.project in self._seen:
            shown = self._front.shown
            is_shown = shown is not None and shown.project == view.project
            name = [] if is_shown else [Part(f"{describe.project_name(view)} ", "foreground bold")]
            lines = [name + describe.alert(alert) for alert in news[:_AT_ONCE]]
            self._front.show_toast(lines, describe.SEVERITIES[news[0].severity].tone)
        if not view.partial:
            self._seen.add(view.project)
        urgent = [alert for alert in news if alert.severity != "info"]
        for alert in urgent[:_AT_ONCE] if display.notifications else ():
            text = f"{describe.project_name(view)}: {say(f'title.{alert.code}')}"
            self._send(escapes.notification(self._plain(text)))
        if urgent and display.bell:
            self.bell()

    def show_title(self, view: Snapshot | None) -> None:
        """Without the countdown, which would cost output every second."""
        parts = [describe.badge(view).text, describe.project_name(view)] if view else []
        if view and view.needs_operator and view.alerts[0].code != view.state:
            parts.insert(1, f"▲ {say(f'title.{view.alerts[0].code}')}")
        if (title := " · ".join([*parts, "loopdeck"])) != self._title:
            self._send(escapes.SAVE_TITLE * (not self._title) + escapes.title(self._plain(title)))
            self._title = title

    def _plain(self, text: str) -> str:
        return (
            text.translate(ASCII).encode("ascii", "replace").decode() if self.ascii_only else text
        )

    def _send(self, sequence: str) -> None:
        if self._driver and not self.is_headless:
            self._driver.write(sequence)

    @property
    def _front(self) -> LiveScreen:
        return next(screen for screen in self.screen_stack[::-1] if isinstance(screen, LiveScreen))

    def tell(self, message: Message, *, refused: bool = False) -> None:
        sign = [describe.SEVERITIES["warning"], Part(" ")] if refused else []
        self._front.show_toast([[*sign, Part(words(message))]], "warning" if refused else "accent")

    def copy(self, text: str) -> None:
        from loopdeck.actions.desktop import copy_in_tmux

        text = clean(text, lines=True)
        self.copy_to_clipboard(text)
        if not self.is_headless:
            self.first.in_background(partial(copy_in_tmux, text))
        self.tell(msg("ui.copied", text=text[:_COPY_SHOWN]))

    def leave_project(self, screen: LiveScreen) -> None:
        if screen is not self.first:
            self.pop_screen()

    def leave_if_hung_up(self) -> None:
        """Where SIGHUP is ignored or never comes, Textual would spin on the closed terminal."""
        if not self.is_headless and not os.isatty(0):
            os._exit(1)
