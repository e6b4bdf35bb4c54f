"""The commands that act on a loop. Without a terminal they never prompt."""

import time
from collections.abc import Callable
from pathlib import Path

import click

from loopdeck.cli.common import (
    Invocation,
    command,
    duration,
    flag,
    has_terminal,
    pacing,
    session_option,
)
from loopdeck.model.control import PRESETS
from loopdeck.model.loop import Loop
from loopdeck.model.message import Message, Refusal
from loopdeck.model.picture import Snapshot
from loopdeck.model.plan import State
from loopdeck.model.usage import Lifetime
from loopdeck.text import say

_TASK_STATES: dict[str, State] = {
    **{state: state for state in ("todo", "wip", "done", "blocked", "dropped")},
    "requeue": "todo",
    "block": "blocked",
    "finish": "done",
}


def _view(call: Invocation) -> Snapshot:
    from loopdeck.snapshot.reader import Reader

    reader = Reader(call.writable_root())
    view = reader.read()
    reader.save()
    return view


def _steer(call: Invocation, session: str | None, act: Callable[[Snapshot, Loop], Message]) -> None:
    from loopdeck.actions import setup, steering
    from loopdeck.cli.install import run_setup
    from loopdeck.snapshot.reader import Reader

    reader = Reader(call.writable_root())
    reader.wanted = steering.target(reader.read(), session).id
    reader.save()

    def attempt() -> None:
        view = reader.read()
        call.echo(act(view, steering.target(view, reader.wanted)))

    try:
        attempt()
    except steering.HooksNeeded:
        if not has_terminal():
            raise
        home = Path(reader.read().claude.home)
        for change in setup.changes(home):
            call.echo(change)
        if not click.confirm(say("setup.ask"), default=True):
            raise
        run_setup(call, home)
        attempt()


@command("pause", "pause", "pause --for 2h")
@click.option("--for", "seconds", type=duration, metavar="DURATION", help=say("option.for"))
@session_option
def pause(call: Invocation, seconds: float | None, session: str | None) -> None:
    from loopdeck.actions import steering

    _steer(call, session, lambda view, loop: steering.pause(view, loop, seconds))


@command("resume", "resume")
@session_option
def resume(call: Invocation, session: str | None) -> None:
    from loopdeck.actions import steering

    _steer(call, session, steering.resume)


def _pace_seconds(text: str) -> int:
    return 0 if text.lower() == "auto" else PRESETS.get(name := pacing(text)) or int(name)


@command("pace", "pace night", "pace 600", "pace auto")
@click.argument(
    "seconds",
    type=_pace_seconds,
    metavar="PRESET|SECONDS|auto",
    shell_complete=lambda _ctx, _param, typed: [
        n for n in (*PRESETS, "auto") if n.startswith(typed)
    ],
)
@session_option
def pace(call: Invocation, seconds: int, session: str | None) -> None:
    from loopdeck.actions import steering

    _steer(call, session, lambda view, loop: steering.pace(view, loop, seconds or None))


@command("stop", "stop", "stop --session 3f2b8c1e")
@session_option
def stop(call: Invocation, session: str | None) -> None:
    from loopdeck.actions import steering

    _steer(call, session, steering.stop)


@command("unlock", "unlock", "unlock loop-session --force")
@click.argument("name", required=False)
@flag("--force")
def unlock(call: Invocation, name: str | None, force: bool) -> None:
    from loopdeck.actions import locks
    from loopdeck.snapshot.reader import Reader

    reader = Reader(call.writable_root())
    lock = locks.choose(reader.locks(reader.runs(), time.time()), name)
    if has_terminal() and not force and not locks.obstacle(lock, force=True):
        call.echo(say("unlock.about", name=lock.file.name, evidence=lock.evidence))
        if lock.verdict == "stale":
            agreed = click.confirm(say("unlock.ask"))
        else:
            typed = click.prompt(
                say("unlock.ask_word", word=locks.FORCE_WORD), "", show_default=False
            )
            agreed = force = typed.strip() == locks.FORCE_WORD
        if not agreed:
            raise Refusal("unlock.declined")
    call.echo(locks.unlock(reader, lock, force=force))


@command("cache", "cache 1h", "cache auto", "cache 1h --env-file")
@click.argument("lifetime", type=click.Choice(["1h", "5m", "auto"], case_sensitive=False))
@flag("--env-file")
def cache(call: Invocation, lifetime: str, env_file: bool) -> None:
    from loopdeck.actions import preferences

    if env_file and lifetime != "1h":
        raise click.UsageError(say("cli.env_file_needs_1h"))
    lifetimes: dict[str, Lifetime] = {"1h": "1h", "5m": "5m"}
    view = _view(call)
    call.echo(preferences.set_cache(view, lifetimes.get(lifetime)))
    if env_file:
        call.echo(preferences.export_hour_cache(Path(view.project)))


@command("task", "task 2.3 todo", "task 2.4 blocked", "task Plans.md:31 done")
@click.argument("name", metavar="ID")
@click.argument(
    "state", type=click.Choice(list(_TASK_STATES), case_sensitive=False), metavar="STATE"
)
def task(call: Invocation, name: str, state: str) -> None:
    from loopdeck.actions.tasks import set_task
    from loopdeck.snapshot.reader import Reader

    call.echo(set_task(Reader(call.writable_root()), name, _TASK_STATES[state]))


@command("budget", "budget 25", "budget off")
@click.argument("dollars", metavar="DOLLARS|off")
def budget(call: Invocation, dollars: str) -> None:
    from loopdeck.actions import preferences

    call.echo(preferences.set_budget(_view(call), dollars))
