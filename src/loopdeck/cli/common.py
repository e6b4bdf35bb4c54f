"""What the commands share: the project, option types, and printing."""

import os
import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

import click

from loopdeck import places
from loopdeck.model.control import PACE_STEPS, PRESETS
from loopdeck.model.message import Message, Refusal
from loopdeck.model.units import DAY, HOUR, MINUTE
from loopdeck.sources.config import read_settings
from loopdeck.text import say, use_language, words
from loopdeck.text.describe import Line
from loopdeck.text.safe import ASCII, is_legacy_locale

F = TypeVar("F", bound=Callable[..., Any])
_COLOURS = {"accent": "cyan", "good": "green", "warning": "yellow", "critical": "red"}
_UNITS = {"s": 1, "m": MINUTE, "h": HOUR, "d": DAY}


class Invocation:
    """The options that come before a command."""

    def __init__(self, directory: str, *, read_only: bool, ascii_only: bool, every: bool) -> None:
        self.directory, self.read_only, self.every = directory, read_only, every
        self.ascii_only = ascii_only or is_legacy_locale()

    def root(self) -> Path:
        """The project, whose settings apply from here on."""
        if not os.path.isdir(self.directory):
            raise click.UsageError(say("cli.no_directory", path=self.directory))
        try:
            root = Path(places.project_root(self.directory))
        except FileNotFoundError:  # the working directory has been deleted
            raise click.UsageError(say("cli.no_directory", path=self.directory)) from None
        display = read_settings(Path(places.user_config()), root / places.PROJECT_CONFIG)[0].display
        use_language(display.language)
        self.ascii_only |= display.ascii
        return root

    def writable_root(self) -> Path:
        root = self.root()
        if self.read_only:
            raise Refusal("cli.read_only")
        return root

    def echo(self, text: str | Message, *, err: bool = False) -> None:
        text = text if isinstance(text, str) else words(text)
        click.echo(text.translate(ASCII) if self.ascii_only else text, err=err)

    def show(self, lines: Iterable[Line]) -> None:
        coloured = sys.stdout.isatty() and "NO_COLOR" not in os.environ
        rendered = (
            "".join(_styled(text, tone) if coloured else text for text, tone in line).rstrip()
            for line in lines
        )
        self.echo("\n".join(rendered).rstrip())


def _styled(text: str, tone: str) -> str:
    colour, _, weight = tone.partition(" ")
    return click.style(
        text, _COLOURS.get(colour), bold=bool(weight) or None, dim=colour == "muted" or None
    )


def has_terminal() -> bool:
    return os.isatty(0) and os.isatty(1)


def command(
    name: str, *examples: str, **settings: Any
) -> Callable[[Callable[..., Any]], click.Command]:
    """A command that is given the `Invocation`, with its help from the catalogue."""

    def define(function: Callable[..., Any]) -> click.Command:
        text = say(f"help.{name}")
        decorate: Callable[[Callable[..., Any]], click.Command] = click.command(
            name.rpartition(".")[2],
            help=text,
            short_help=text.partition("\n")[0],
            epilog=epilog(examples),
            **settings,
        )
        return decorate(click.pass_obj(function))

    return define


def epilog(examples: Iterable[str]) -> str:
    return "\n".join(
        ["\b", say("help.examples"), *(f"  loopdeck {line}".rstrip() for line in examples)]
    )


def flag(name: str, variable: str | None = None, topic: str = "") -> Callable[[F], F]:
    key = name.removeprefix("--")
    variable = variable or key.replace("-", "_")
    return click.option(name, variable, is_flag=True, help=say(f"option.{topic or key}"))


json_flag = flag("--json", "as_json")
all_flag = flag("--all", "every")
session_option = click.option("--session", metavar="ID", help=say("option.session"))


def duration(text: str) -> float:
    """Seconds, from such as `90s`, `2h` or `1h30m`."""
    part = r"(\d{1,6}(?:\.\d+)?)([smhd])"
    found = re.findall(part, text.lower()) if re.fullmatch(f"(?:{part})+", text.lower()) else []
    seconds = sum(float(amount) * _UNITS[unit] for amount, unit in found)
    if not 0 < seconds <= 3650 * DAY:
        raise ValueError(say("cli.bad_duration", text=text))
    return seconds


def pacing(text: str) -> str:
    """A preset's name, or seconds within the range that Claude Code accepts."""
    text = text.lower()
    seconds = text.removesuffix("s")
    if seconds.isdecimal() and len(seconds) < 6 and PACE_STEPS[0] <= int(seconds) <= PACE_STEPS[-1]:
        return str(int(seconds))
    if text not in PRESETS:
        raise ValueError(say("cli.bad_pacing", text=text, presets=", ".join(PRESETS)))
    return text
