"""`watch`: a line for each change, and a webhook for each new alert."""

import gc
import os
import queue
import signal
import sys
import threading
import time

import click

from loopdeck.actions import webhook
from loopdeck.cli.common import Invocation
from loopdeck.model.picture import Alert, Snapshot
from loopdeck.snapshot.fleet import Fleet
from loopdeck.snapshot.reader import Reader
from loopdeck.text import clean, contract, describe, reports, say, words
from loopdeck.text.contract import Json
from loopdeck.text.describe import Line, Part
from loopdeck.watch.feed import Feed
from loopdeck.watch.news import News


class _Notifier:
    def __init__(self, call: Invocation, *, as_json: bool) -> None:
        self._call, self._as_json = call, as_json
        self._news = News()
        self._last: dict[str, tuple[object, dict[str, Alert]]] = {}
        self._outbox: queue.SimpleQueue[Json] | None = None
        if url := os.environ.get(webhook.VARIABLE):
            self._outbox = queue.SimpleQueue()
            threading.Thread(target=self._post, args=(url, self._outbox), daemon=True).start()

    def _post(self, url: str, outbox: "queue.SimpleQueue[Json]") -> None:
        while True:
            if failure := webhook.post(url, outbox.get()):
                self._call.echo(f"loopdeck: {words(failure)}", err=True)

    def see(self, views: list[Snapshot]) -> None:
        for view in views:
            before, standing = self._last.get(view.project, (None, {}))
            gist, alerts = _gist(view), {alert.key: alert for alert in view.alerts}
            if gist != before:
                counts = view.task_list.counts if view.task_list else None
                facts = {"loop": contract.loop(view.loop), "tasks": counts}
                self._print(view, "state", facts, _state_line(view))
            for alert in self._news.of(view):
                line = [
                    *describe.alert(alert),
                    Part(f" [{alert.code}] → {words(alert.fix)}", "muted"),
                ]
                self._print(view, "alert", contract.alert(alert), line)
                if self._outbox:
                    self._outbox.put(contract.webhook(view, alert))
            for key, alert in standing.items():
                if key not in alerts and alert.severity != "info":
                    line = [Part(say("watch.cleared", title=say(f"title.{alert.code}")), "good")]
                    self._print(view, "cleared", {"code": alert.code}, line)
            self._last[view.project] = gist, alerts

    def _print(self, view: Snapshot, event: str, facts: Json, line: Line) -> None:
        if self._as_json:
            head = {
                "schema": contract.SCHEMA,
                "at": contract.instant(view.at),
                "project": view.project,
            }
            click.echo(contract.encode(head | {"event": event} | facts, indent=False))
        else:
            stamp = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(view.at))
            self._call.show([[Part(f"{stamp} {describe.project_name(view)}: ", "muted"), *line]])


def _state_line(view: Snapshot) -> Line:
    faults = (clean(describe.plain(describe.problem(problem))) for problem in view.problems)
    return describe.dotted(Part(reports.one_line(view)), *map(Part, faults))


def _gist(view: Snapshot) -> object:
    """What counts as a change. The passing of time does not."""
    loop, plan = view.loop, view.task_list
    return (
        loop
        and (
            loop.id,
            loop.state,
            loop.next_wakeup,
            loop.cycles_done,
            loop.pause,
            loop.pace,
            loop.stop,
        ),
        plan and plan.counts,
        view.tests and view.tests.counts,
        view.problems,
    )


def notify_forever(call: Invocation, session: str | None, *, as_json: bool, every: bool) -> None:
    gc.enable()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    root = call.root()
    notifier = _Notifier(call, as_json=as_json)
    if every:
        Feed(Fleet(), notifier.see).run()
    else:
        Feed(Reader(root, session), lambda view: notifier.see([view])).run()
