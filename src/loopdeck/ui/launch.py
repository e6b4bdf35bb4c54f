"""Starts the cockpit, and leaves the terminal as it was found."""

import gc
import os
import signal
import sys
from pathlib import Path

from loopdeck import places
from loopdeck.snapshot.reader import Reader
from loopdeck.snapshot.themes import read_themes
from loopdeck.ui import escapes
from loopdeck.ui.app import Loopdeck
from loopdeck.ui.live import LiveScreen
from loopdeck.ui.project import ProjectScreen

_FIRST_FRAME_PATIENCE = 0.015


def make_app(
    root: Path | None,
    session: str | None = None,
    *,
    read_only: bool = False,
    ascii_only: bool = False,
) -> Loopdeck:
    """Without `root`, on every project."""
    reader = Reader(root or Path(places.config_dir()), session)
    screen: LiveScreen
    if root:
        screen = ProjectScreen(reader, reader.read(patience=_FIRST_FRAME_PATIENCE))
    else:
        from loopdeck.ui.fleet import FleetScreen

        screen = FleetScreen()
    chosen = reader.settings().display.theme
    themes, problems = read_themes(chosen)
    return Loopdeck(
        screen, themes, chosen, theme_problems=problems, read_only=read_only, ascii_only=ascii_only
    )


def run_cockpit(
    root: Path | None, session: str | None, *, read_only: bool, ascii_only: bool
) -> None:
    for name in ("COLUMNS", "LINES"):  # if exported, they would override every resize
        os.environ.pop(name, None)
    app = make_app(root, session, read_only=read_only, ascii_only=ascii_only)
    gc.freeze()  # what has been imported is never garbage, and need not be walked again
    gc.enable()
    signal.signal(signal.SIGTERM, lambda *_: app.call_later(app.exit))
    app.run()
    app.first.wait_for_feed()
    print(escapes.RESTORE_TITLE, end="", flush=True)
    sys.exit(app.return_code)
