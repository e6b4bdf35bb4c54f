"""The demo's project at a frozen moment, for snapshots and for the README's screenshot."""

import asyncio
import os
import re
import time
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

from loopdeck.actions import locks
from loopdeck.demo import past
from loopdeck.demo.scribe import Scribe
from loopdeck.model.process import Process
from loopdeck.snapshot.reader import Reader
from loopdeck.sources.transcript_files import slug
from loopdeck.ui.launch import make_app
from rig.replay import CLIENT, at, staged

NOW = at("14:03:48")
SESSION = "3f2b8c1e-0000-4000-8000-000000000001"


@contextmanager
def frozen(*, stale_lock=True):
    with staged() as stage, mock.patch.object(time, "time", lambda: NOW):
        time.tzset()
        os.environ.update(LANG="C.UTF-8", COLORTERM="truecolor")
        path = stage.claude / "projects" / slug(str(stage.root)) / f"{SESSION}.jsonl"
        past.write_past(stage.root, Scribe(path, stage.root), NOW - 78, 270)
        stage.register(SESSION, NOW - 7200)
        with mock.patch.object(time, "time", lambda: NOW - past.LENGTH):
            locks.take(Reader(stage.root), Process(CLIENT, "1", NOW - 7200), SESSION, "all")
        if stale_lock:
            past.leave_a_stale_lock(stage.root, NOW - 7200)
        yield stage.root


def still_app(root):
    """Its pictures fetch no font, and keep their spaces in any viewer."""
    app = make_app(root)
    export = app.export_screenshot

    def self_contained(**options):
        svg = re.sub(r"(?s)@font-face \{.*?\}", "", export(**options))
        return svg.replace("<svg ", '<svg xml:space="preserve" ', 1)

    app.export_screenshot = self_contained
    return app


async def settled(pilot):
    while pilot.app.first.shown.partial:
        await pilot.pause(0.05)
    await pilot.pause()


async def screenshot(root):
    app = still_app(root)
    async with app.run_test(size=(136, 32)) as pilot:
        await settled(pilot)
        svg = app.export_screenshot()
    app.first.wait_for_feed()
    return svg


if __name__ == "__main__":
    with frozen(stale_lock=False) as project:
        (Path(__file__).parents[2] / "docs/screenshot.svg").write_text(
            asyncio.run(screenshot(project))
        )
