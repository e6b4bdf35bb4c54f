"""The screen of `--all`."""

import time
from pathlib import Path

from textual.app import ComposeResult
from textual.geometry import Region

from loopdeck.model.picture import Snapshot
from loopdeck.snapshot.fleet import Fleet
from loopdeck.snapshot.reader import Reader
from loopdeck.ui import keys
from loopdeck.ui.live import FOOTER_FROM, LiveScreen
from loopdeck.ui.panes.projects import ProjectsPane
from loopdeck.ui.project import ProjectScreen


class FleetScreen(LiveScreen):
    actions = tuple(action for action in keys.ACTIONS if action.in_fleet)

    def __init__(self) -> None:
        super().__init__(Fleet())
        self._projects = ProjectsPane()
        self._views: list[Snapshot] | None = None

    def compose(self) -> ComposeResult:
        yield from (self._projects, self.footer, self.toast)

    @property
    def list_pane(self) -> ProjectsPane:
        return self._projects

    def accept(self, picture: list[Snapshot]) -> None:
        self._views = picture
        for view in picture:
            self.cockpit.announce(view)

    def on_screen_resume(self) -> None:
        self.redraw()

    def redraw(self, *, tick: bool = False) -> None:
        width, height = self.app.size
        footer = int(height >= FOOTER_FROM)
        self._projects.move_to(Region(0, 0, width, self.toast.settle(width, height - footer)))
        self._projects.set_width(width)
        self._projects.remarks = self.remarks()
        self._projects.update(self._views, time.time())
        self._projects.paint()
        self.draw_footer(Region(0, height - 1, width, 1) if footer else None)
        if self.is_active:
            self.cockpit.show_title(self._views[0] if self._views else None)

    def on_list_pane_clicked(self, message: ProjectsPane.Clicked) -> None:
        self.redraw()
        if message.opens and self.is_active:
            self.do_open()

    def do_open(self) -> None:
        if view := self._projects.selected:
            self.app.push_screen(ProjectScreen(Reader(Path(view.project)), view))

    def do_back(self) -> None:
        self.set_filter("")
