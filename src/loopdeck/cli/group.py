"""`loopdeck` itself, and the options that come before any command."""

import sys
from typing import Any

import click

from loopdeck import __version__
from loopdeck.cli import agent, cockpit, install, look, steer
from loopdeck.cli.common import Invocation, all_flag, epilog, flag, has_terminal, session_option
from loopdeck.model.message import Refusal
from loopdeck.text import say, words

_SECTIONS = {
    "look": [look.status, look.history, look.watch, install.doctor, cockpit.demo],
    "steer": [
        steer.pause,
        steer.resume,
        steer.pace,
        steer.stop,
        steer.unlock,
        steer.cache,
        steer.task,
        steer.budget,
    ],
    "set_up": [install.setup, install.launch, install.completion],
    "agent": [agent.cycle, agent.resume_pack, agent.plateau],
}


class _Loopdeck(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except Refusal as refusal:
            ctx.obj.echo(f"loopdeck: {words(refusal.message)}", err=True)
            sys.exit(1)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for section, commands in _SECTIONS.items():
            with formatter.section(say(f"help.section_{section}")):
                formatter.write_dl([(f"{c.name:11}", c.short_help or "") for c in commands])


@click.group(
    cls=_Loopdeck,
    commands=[command for commands in _SECTIONS.values() for command in commands],
    invoke_without_command=True,
    help=say("help.loopdeck"),
    epilog=epilog(["", "demo", "--all", "-C ~/shop status", "pause --for 2h"]),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.option(
    "-C", "directory", default=".", metavar="DIR", type=click.Path(), help=say("option.directory")
)
@all_flag
@session_option
@flag("--read-only")
@flag("--ascii", "ascii_only")
@click.version_option(__version__, message="loopdeck %(version)s")
@click.pass_context
def loopdeck(
    ctx: click.Context,
    directory: str,
    every: bool,
    session: str | None,
    read_only: bool,
    ascii_only: bool,
) -> None:
    ctx.obj = Invocation(directory, read_only=read_only, ascii_only=ascii_only, every=every)
    ctx.default_map = {name: {"session": session} for name in loopdeck.commands}
    if ctx.invoked_subcommand is None:
        if has_terminal():
            cockpit.open_cockpit(ctx.obj, session)
        else:
            ctx.invoke(look.status, session=session)
