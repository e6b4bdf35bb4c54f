"""A screen that is kept fresh by a feed on its own thread."""

import threading
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, cast

from textual import events
from textual.geometry import Region
from textual.message import Message as Posted
from textual.screen import Screen

from loopdeck.model.message import Message, Refusal, msg
from loopdeck.model.picture import Snapshot
from loopdeck.text import clean, say
from loopdeck.text.describe import Line, Part
from loopdeck.ui import keys
from loopdeck.ui.cells import width_of
from loopdeck.ui.pane import Detail, ListPane
from loopdeck.ui.panes.footer import footer_items
from loopdeck.ui.surface import Surface
from loopdeck.ui.toast import Toast
from loopdeck.watch.feed import Feed, Source

if TYPE_CHECKING:
    from loopdeck.ui.app import Loopdeck

_STALE = 10  # seconds without a fresh picture
FOOTER_FROM = 6  # rows


class _FromFeed(Posted):
    def __init__(self, callback: Callable[[], object]) -> None:
        super().__init__()
        self.callback = callback


class LiveScreen(Screen[None]):
    """Performs action NAME by calling `do_NAME`."""

    AUTO_FOCUS = None
    actions: ClassVar[tuple[keys.Action, ...]]

    def __init__(self, source: Source[Any]) -> None:
        super().__init__()
        self.feed = Feed(source, lambda picture: self.on_ui_thread(partial(self._accept, picture)))
        self.footer, self.toast = Surface(), Toast()
        self._footer_items: list[tuple[keys.Action, Line]] = []
        self._thread = threading.Thread(target=self._run_feed, daemon=True)
        self._fresh_at = time.monotonic()

    @property
    def cockpit(self) -> "Loopdeck":
        return cast("Loopdeck", self.app)

    @property
    def shown(self) -> Snapshot | None:
        return None

    @property
    def list_pane(self) -> ListPane:
        raise NotImplementedError

    def accept(self, picture: Any) -> None:
        raise NotImplementedError

    def redraw(self, *, tick: bool = False) -> None:
        raise NotImplementedError

    def on_mount(self) -> None:
        self.redraw()
        self.call_after_refresh(self._start)  # reading would hold up the first frame

    def _start(self) -> None:
        self._thread.start()
        # Just after each whole second, when a countdown changes.
        self.set_timer(1.02 - time.time() % 1, lambda: self.set_interval(1, self._tick))

    def _tick(self) -> None:
        self.cockpit.leave_if_hung_up()
        self.redraw(tick=not (self.toast.place and self.toast.is_over))

    def on_unmount(self) -> None:
        self.feed.close()

    def wait_for_feed(self) -> None:
        """So that it can save the cache."""
        if self._thread.is_alive():
            self._thread.join(1)

    def on_resize(self) -> None:
        self.redraw()

    def show_toast(self, lines: list[Line], tone: str) -> None:
        self.toast.announce(lines, tone)
        self.redraw()

    def _run_feed(self) -> None:
        try:
            self.feed.run()
        except Exception as error:  # a frozen picture must not pass for a live one
            self.on_ui_thread(partial(_reraise, error))

    def on_ui_thread(self, callback: Callable[[], object]) -> None:
        self.post_message(_FromFeed(callback))

    def on__from_feed(self, message: _FromFeed) -> None:
        message.callback()

    def _accept(self, picture: Any) -> None:
        self._fresh_at = time.monotonic()
        self.accept(picture)
        self.redraw()

    def in_background(self, work: Callable[[], Message | None]) -> None:
        """Runs on the feed's thread, and tells the operator how it went."""

        def job() -> None:
            try:
                if said := work():
                    self.on_ui_thread(partial(self.cockpit.tell, said))
            except Refusal as refusal:
                self.on_ui_thread(partial(self.cockpit.tell, refusal.message, refused=True))

        self.feed.submit(job)

    def remarks(self) -> Line:
        age, remarks = time.monotonic() - self._fresh_at, []
        if age > _STALE:
            remarks.append(Part(say("ui.stale", age=age), "critical bold"))
        elif self.feed.is_polling:
            remarks.append(Part(say("ui.polling", age=age), "warning"))
        return remarks + [Part(say("ui.read_only"), "warning")] * self.cockpit.read_only

    def draw_footer(self, place: Region | None) -> None:
        self.footer.move_to(place)
        if place:
            read_only = self.cockpit.read_only
            self._footer_items = footer_items(
                self.actions, self.shown, place.width, read_only=read_only
            )
            self.footer.show([([part for _, line in self._footer_items for part in line], False)])

    def on_click(self, event: events.Click) -> None:
        x = event.x
        for action, line in self._footer_items if event.widget is self.footer else ():
            if 0 <= x < width_of(line) and self.is_active:
                on_minus = action.name == "slower" and line[0].text[x : x + 1] == "-"
                self.attempt("faster" if on_minus else action.name)
            x -= width_of(line)

    def press(self, key: str, _text: str) -> None:
        if name := keys.NAME_OF.get(key):
            self.attempt(name, key)

    def attempt(self, name: str, key: str = "") -> None:
        if self.toast.place:
            self.toast.dismiss()
            self.redraw()
        if keys.BY_NAME[name] not in self.actions:
            self.cockpit.tell(msg("fleet.open_first"), refused=True)
        elif why := keys.BY_NAME[name].why_not(self.shown, read_only=self.cockpit.read_only):
            self.cockpit.tell(why, refused=True)
        elif name in keys.SCROLLING:
            self.list_pane.scroll_by_name(name)
        else:
            self.perform(name, key)

    def perform(self, name: str, key: str) -> None:
        getattr(self, f"do_{name}")()

    def show_detail(self, detail: Detail) -> None:
        from loopdeck.ui.dialogs import Dialog

        self.app.push_screen(dialog := Dialog(detail))
        if more := detail.more:
            self.in_background(lambda: self.on_ui_thread(partial(dialog.extend, more())))

    def do_help(self) -> None:
        from loopdeck.ui.dialogs import help_detail

        self.show_detail(help_detail(self.actions, self.shown, read_only=self.cockpit.read_only))

    def do_filter(self) -> None:
        from loopdeck.ui.dialogs import Filter

        self.app.push_screen(Filter(self.list_pane.needle, self.set_filter))

    def set_filter(self, text: str) -> None:
        self.list_pane.needle = text
        self.redraw()

    def do_theme(self) -> None:
        from loopdeck.actions.preferences import save_theme
        from loopdeck.ui.dialogs import Dialog

        names = dict(zip("123456789abcdefimnoprstuvwxz", self.cockpit.themes, strict=False))

        def chosen(key: str | None) -> None:
            if key:
                self.cockpit.use_theme(names[key])
                if not self.cockpit.read_only:
                    self.in_background(lambda: save_theme(names[key]))

        choices = {key: clean(name) for key, name in names.items()}
        self.app.push_screen(Dialog(Detail(say("key.theme"), []), choices), chosen)

    def do_palette(self) -> None:
        from loopdeck.ui.dialogs import Palette

        read_only = self.cockpit.read_only
        unavailable = {a.name for a in self.actions if a.why_not(self.shown, read_only=read_only)}
        palette = Palette(self.actions, unavailable)
        self.app.push_screen(palette, lambda name: self.attempt(name) if name else None)

    def do_quit(self) -> None:
        self.app.exit()


def _reraise(error: Exception) -> None:
    raise error
