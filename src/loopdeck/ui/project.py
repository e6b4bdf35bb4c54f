"""One project's screen: its panes, and moving among them."""

import time

from textual.app import ComposeResult
from textual.geometry import Region

from loopdeck.model.picture import Snapshot
from loopdeck.snapshot.reader import Reader
from loopdeck.text import catalogue, describe, say
from loopdeck.ui import keys, layout
from loopdeck.ui.live import FOOTER_FROM, LiveScreen
from loopdeck.ui.pane import FRAME, Detail, ListPane, Pane
from loopdeck.ui.panes.alerts import AlertsPane
from loopdeck.ui.panes.cache import CachePane
from loopdeck.ui.panes.cost import CostPane
from loopdeck.ui.panes.header import header_lines
from loopdeck.ui.panes.history import HistoryPane
from loopdeck.ui.panes.jobs import JobsPane
from loopdeck.ui.panes.lock import LockPane
from loopdeck.ui.panes.tasks import FOLD, TasksPane
from loopdeck.ui.panes.tests import TestsPane
from loopdeck.ui.panes.timeline import TimelinePane
from loopdeck.ui.surface import Surface


class ProjectScreen(LiveScreen):
    actions = keys.ACTIONS

    def __init__(self, reader: Reader, view: Snapshot) -> None:
        super().__init__(reader)
        self.reader, self.view = reader, view
        self.header = Surface()
        self.tasks, self.locks = TasksPane(), LockPane()
        others = (CachePane(), HistoryPane(), CostPane(), TestsPane(), JobsPane(), TimelinePane())
        self.panes: dict[str, Pane] = {
            pane.section: pane for pane in (AlertsPane(), self.tasks, self.locks, *others)
        }
        self.pane: Pane = self.tasks
        self._zoomed = False
        self._opened = False  # a strip shows a pane only in place of everything else

    def compose(self) -> ComposeResult:
        yield from (self.header, *self.panes.values(), self.footer, self.toast)

    @property
    def shown(self) -> Snapshot:
        return self.view

    @property
    def list_pane(self) -> ListPane:
        return self.pane

    @property
    def _is_strip(self) -> bool:
        return layout.shape_for(*self.app.size) == "strip"

    @property
    def zoomed(self) -> bool:
        return self._zoomed or (self._opened and self._is_strip)

    def accept(self, picture: Snapshot) -> None:
        self.view = self.cockpit.take_in(picture)
        if self.pane.section == "alerts" and not self.pane.has_content(self.view):
            self.pane, self._zoomed, self._opened = self.tasks, False, False

    def redraw(self, *, tick: bool = False) -> None:
        view, now, (width, height) = self.view, time.time(), self.app.size
        shape = layout.shape_for(width, height)
        footer = int(height >= FOOTER_FROM and not (self.zoomed and shape == "strip"))
        lines = header_lines(
            view, now, shape, width, self.remarks(), large=not self.cockpit.ascii_only
        )
        bottom = self.toast.settle(width, height - footer)
        if shape == "strip":
            lines = lines[: 0 if self.zoomed and bottom > FRAME else bottom]
        elif height < 16:
            lines = lines[: min(4, bottom - FRAME - 1)]
        top = Region(0, 0, width, len(lines))
        tick = tick and top == self.header.place
        self.header.move_to(top)
        self.header.show([(line, False) for line in lines])
        if not tick:
            self.draw_footer(Region(0, height - 1, width, 1) if footer else None)
            self._arrange(shape, Region(0, len(lines), width, bottom - len(lines)), now)
            self.cockpit.show_title(view)
        for pane in self.panes.values():
            if tick and pane.ticks and pane.place:
                pane.update(view, now)
            if pane.ticks or not tick:
                pane.paint()

    def _arrange(self, shape: layout.Shape, area: Region, now: float) -> None:
        columns = layout.columns(
            shape, checkpoints=bool(self.view.checkpoints or self.view.partial)
        )
        spans, zoomed = layout.spans(shape, columns, area.width), self.zoomed
        # A passing toast must not fold or unfold anything.
        room = area.height + (self.toast.place.height if self.toast.place else 0)
        room -= 0 if zoomed else layout.OTHER_PANES[shape]
        wants = {}
        for name, pane in self.panes.items():
            pane.active, pane.room, pane.zoomed = pane is self.pane, room, zoomed
            pane.set_width(area.width if zoomed or name not in spans else spans[name][1])
            pane.update(self.view, now)
            # With room to spare, an empty pane says how to fill it.
            always = shape == "wide" and name not in layout.BANDS[shape]
            if pane.has_content(self.view) or pane.active or always:
                wants[name] = pane.wanted_height()
        focused = self.pane.section
        places = {focused: area} if zoomed else layout.arrange(shape, columns, area, wants, focused)
        for name, pane in self.panes.items():
            pane.move_to(places.get(name))

    def perform(self, name: str, key: str) -> None:
        if name == "pane":
            self._focus(next(pane for pane in self.panes.values() if pane.digit == key))
        elif keys.BY_NAME[name].group == "steer":
            from loopdeck.ui.controls import Controls

            if name in ("task", "edit"):  # so that the task they act on is the one highlighted
                self._focus(self.tasks)
            getattr(Controls(self), name)()
        else:
            super().perform(name, key)

    def _focus(self, pane: Pane) -> None:
        self.pane, self._opened = pane, self._is_strip
        self.redraw()

    def _step(self, direction: int) -> None:
        ring = [
            pane
            for pane in self.panes.values()
            if pane.digit and (pane.place or pane.has_content(self.view) or pane is self.pane)
        ]
        self._focus(ring[(ring.index(self.pane) + direction) % len(ring)])

    def do_next_pane(self) -> None:
        self._step(1)

    def do_previous_pane(self) -> None:
        self._step(-1)

    def on_list_pane_clicked(self, message: ListPane.Clicked) -> None:
        if isinstance(message.pane, Pane) and message.pane.digit and self.is_active:
            self._focus(message.pane)
            if message.opens:
                self.do_open()

    def do_zoom(self) -> None:
        wanted = not self.zoomed
        self._zoomed, self._opened = wanted and not self._is_strip, wanted and self._is_strip
        self.redraw()

    def do_filter(self) -> None:
        self._focus(self.pane)
        super().do_filter()

    def do_fold(self) -> None:
        self.tasks.unfolded = not self.tasks.is_unfolded()
        self.redraw()

    def do_open(self) -> None:
        if self.pane.selected == FOLD:
            self.do_fold()
        else:
            self.show_detail(self.pane.detail())

    def do_loop(self) -> None:
        if loop := self.view.loop:
            fields = {
                "kind": say(f"kind.{loop.kind}"),
                "session": loop.session_id or "",
                "pid": str(loop.pid or ""),
                "since": catalogue.clock(loop.started_at),
                "pacing": describe.pacing(loop),
                "reason": loop.reason or "",
            }
            lines = [describe.headline(self.view, time.time()), *describe.requests(loop), []]
            lines += [*describe.fields(fields), [], *describe.verbatim(loop.prompt or "")]
            self.show_detail(Detail(say("pane.loop"), lines, loop.prompt))

    def do_copy(self) -> None:
        detail = self.pane.detail()
        self.cockpit.copy(
            detail.copy or "\n".join(describe.plain(x).rstrip() for x in detail.lines)
        )

    def do_copy_prompt(self) -> None:
        self.cockpit.copy((self.view.loop.prompt or "") if self.view.loop else "")

    def do_next_run(self) -> None:
        ids = [loop.id for loop in self.view.live_loops]
        shown = self.view.loop.id if self.view.loop else None
        if ids:
            wanted = ids[(ids.index(shown) + 1) % len(ids)] if shown in ids else ids[0]
            self.in_background(lambda: setattr(self.reader, "wanted", wanted))

    def do_back(self) -> None:
        if self.pane.needle:
            self.set_filter("")
        elif self.zoomed:
            self.do_zoom()
        else:
            self.cockpit.leave_project(self)
