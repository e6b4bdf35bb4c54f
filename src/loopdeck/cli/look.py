"""`status`, `history` and `watch`."""

import os
import sys
from contextlib import suppress

import click

from loopdeck.cli.common import (
    Invocation,
    all_flag,
    command,
    duration,
    flag,
    json_flag,
    session_option,
)
from loopdeck.model.picture import Snapshot
from loopdeck.text import contract, reports, say
from loopdeck.text.safe import for_tmux

_LINE_PATIENCE = 0.5  # a status bar asks again soon, and the next call reads on from here


def _read(
    call: Invocation, every: bool, session: str | None, patience: float | None
) -> list[Snapshot]:
    root = call.root()
    if every or call.every:
        from loopdeck.snapshot.fleet import Fleet

        fleet = Fleet()
        views = fleet.read()
        fleet.save()
        return views
    from loopdeck.rules.state import matches
    from loopdeck.snapshot.reader import Reader

    reader = Reader(root, session)
    view = reader.read(patience=patience)
    reader.save()
    if session and not view.partial and not (view.loop and matches(view.loop, session)):
        raise click.UsageError(say("steer.no_such_run", session=session))
    return [view]


@command("status", "status", "status --json", "status --line", "status --all")
@json_flag
@flag("--line")
@all_flag
@session_option
def status(call: Invocation, as_json: bool, line: bool, every: bool, session: str | None) -> None:
    try:
        views = _read(call, every, session, _LINE_PATIENCE if line else None)
        many = every or call.every
        if line:
            call.echo(_line(views, many=many))
        elif as_json:
            documents = list(map(contract.status, views))
            whole = {"schema": contract.SCHEMA, "projects": documents} if many else documents[0]
            click.echo(contract.encode(whole))
        else:
            call.show(reports.fleet(views) if many else reports.status(views[0]))
    except BrokenPipeError:
        raise
    except Exception as error:  # exit 1 would say that the loop needs a person
        known = isinstance(error, click.UsageError)
        text = f"loopdeck: {error}" if known else say("cli.could_not_run", error=repr(error))
        call.echo(for_tmux(text), err=not line)
        sys.exit(0 if line else 2)
    sys.exit(int(not line and any(view.needs_operator for view in views)))


def _line(views: list[Snapshot], *, many: bool) -> str:
    if not many:
        return reports.one_line(views[0])
    if not views:
        return say("fleet.empty")
    name = for_tmux(os.path.basename(views[0].project))
    return say("line.fleet", count=len(views), name=name, line=reports.one_line(views[0]))


@command("history", "history", "history --since 2d --json")
@click.option("--since", type=duration, default="8h", metavar="DURATION", help=say("option.since"))
@json_flag
def history(call: Invocation, since: float, as_json: bool) -> None:
    from loopdeck.snapshot.history import read_history

    report = read_history(call.root(), since)
    if as_json:
        click.echo(contract.encode(contract.history(report)))
    else:
        call.show(reports.history(report))


@command("watch", "watch", "watch --all --json")
@json_flag
@all_flag
@session_option
def watch(call: Invocation, as_json: bool, every: bool, session: str | None) -> None:
    from loopdeck.cli.notifier import notify_forever

    with suppress(KeyboardInterrupt):
        notify_forever(call, session, as_json=as_json, every=every or call.every)
