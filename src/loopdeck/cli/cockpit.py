"""Opens the cockpit, on a real project or on the demo's."""

import click

from loopdeck.cli.common import Invocation, command, has_terminal
from loopdeck.text import reports, say


def open_cockpit(call: Invocation, session: str | None) -> None:
    from loopdeck.ui.launch import run_cockpit

    root = call.root()
    run_cockpit(
        None if call.every else root, session, read_only=call.read_only, ascii_only=call.ascii_only
    )


@command("demo", "demo", "demo --speed 30")
@click.option(
    "--speed", type=click.FloatRange(1, 600), default=12, metavar="N", help=say("option.speed")
)
def demo(call: Invocation, speed: float) -> None:
    from loopdeck.demo.stage import staged
    from loopdeck.snapshot.reader import Reader

    with staged(speed) as root:
        call.directory, call.every = str(root), False
        if has_terminal():
            open_cockpit(call, None)
        else:
            call.show(reports.status(Reader(root).read()))
