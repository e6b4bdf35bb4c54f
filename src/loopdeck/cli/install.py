"""`setup`, `doctor`, `launch` and `completion`."""

import os
import sys
from pathlib import Path

import click

from loopdeck.cli.common import Invocation, command, duration, flag, has_terminal
from loopdeck.text import say, words
from loopdeck.text.describe import Part


def run_setup(call: Invocation, home: Path) -> None:
    from loopdeck.actions.setup import install

    for remark in install(home, say("hook.holding")):
        call.echo(remark, err=True)
    call.echo(say("done.setup"))


@command("setup", "setup", "setup --starter-plan", "setup --remove")
@flag("--remove")
@flag("--starter-plan")
def setup(call: Invocation, remove: bool, starter_plan: bool) -> None:
    from loopdeck.actions import setup as action
    from loopdeck.snapshot.reader import Reader

    reader = Reader(call.writable_root())
    view = reader.read()
    home = Path(view.claude.home)
    if remove:
        action.remove(reader.root, home)
        call.echo(say("done.removed"))
        return
    run_setup(call, home)
    for change in action.changes(home):
        call.echo(change)
    if view.claude.hooks == "disabled":
        call.echo(say("steer.hooks_disabled"), err=True)
    if view.plan or any(problem.section == "tasks" for problem in view.problems):
        return
    if starter_plan or (has_terminal() and click.confirm(say("setup.ask_plan"))):
        path = reader.progress.plan_path()
        action.write_starter_plan(reader.root, path)
        call.echo(say("done.starter_plan", path=reader.context.shown(path)))
    elif not has_terminal():
        call.echo(say("setup.plan_hint"))


@command("doctor", "doctor")
def doctor(call: Invocation) -> None:
    from loopdeck.cli.doctor import examine

    signs = {True: Part("✓ ", "good"), None: Part("- ", "muted"), False: Part("✗ ", "critical")}
    findings = list(examine(call.root()))
    call.show([signs[fine], Part(words(message))] for fine, message in findings)
    sys.exit(int(any(fine is False for fine, _ in findings)))


@command("launch", "launch", "launch --split --background-limit 6h -- --model opus")
@click.option(
    "--background-limit", type=duration, metavar="DURATION", help=say("option.background-limit")
)
@flag("--split")
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[-- CLAUDE ARGS]")
def launch(
    call: Invocation, background_limit: float | None, split: bool, arguments: tuple[str, ...]
) -> None:
    from loopdeck.actions import launch as action
    from loopdeck.snapshot.reader import Reader

    reader = Reader(call.root())
    env = action.environment(reader.claude_settings(reader.repository(), None), background_limit)
    os.chdir(call.directory)
    action.become_claude(reader.root, list(arguments), env, split=split)


@command(
    "completion",
    "completion bash >> ~/.bashrc",
    "completion fish > ~/.config/fish/completions/loopdeck.fish",
)
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(_call: Invocation, shell: str) -> None:
    from click.shell_completion import shell_complete

    group = click.get_current_context().find_root().command
    shell_complete(group, {}, "loopdeck", "_LOOPDECK_COMPLETE", f"{shell}_source")
