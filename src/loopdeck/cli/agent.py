"""The commands that a looping agent runs."""

import sys
from collections.abc import Callable

import click

from loopdeck.cli.common import Invocation, command, epilog, json_flag, pacing
from loopdeck.model.checkpoint import Result
from loopdeck.model.control import Options
from loopdeck.model.cycle import End, ResumePack, Sleep
from loopdeck.model.message import Refusal, Unreadable
from loopdeck.text import clean, contract, say

LOCK_HELD = 10
_NO_VERDICT = 4  # as the plugin's script exits on a malformed line


def _answer(as_json: bool, step: Callable[[], ResumePack | Sleep | End]) -> None:
    from loopdeck.actions.locks import LockHeld
    from loopdeck.text import for_model

    try:
        done = step()
    except Refusal as refusal:
        if as_json:
            click.echo(contract.encode(for_model.refusal_json(refusal.message)))
        else:
            click.echo(for_model.refusal_text(refusal.message), err=True)
        sys.exit(LOCK_HELD if isinstance(refusal, LockHeld) else 1)
    click.echo(contract.encode(for_model.as_json(done)) if as_json else for_model.as_text(done))


@command("cycle.begin", "cycle begin", "cycle begin 2.1..2.4 --max-cycles 4 --pacing night")
@click.argument("selection", required=False, metavar="[all|ID|A-B|A..B]")
@click.option("--plan", metavar="NAME", help=say("option.plan"))
@click.option(
    "--max-cycles", type=click.IntRange(1, 10**6), metavar="N", help=say("option.max-cycles")
)
@click.option("--pacing", "preset", type=pacing, metavar="PRESET", help=say("option.pacing"))
@click.option(
    "--cycles-done", type=click.IntRange(0, 10**6), metavar="N", help=say("option.cycles-done")
)
@json_flag
def begin(
    call: Invocation,
    selection: str | None,
    plan: str | None,
    max_cycles: int | None,
    preset: str | None,
    cycles_done: int | None,
    as_json: bool,
) -> None:
    from loopdeck.cycle.steps import Steps

    options = Options(
        selection and clean(selection), plan and clean(plan), max_cycles, preset, cycles_done
    )
    _answer(as_json, lambda: Steps(call.writable_root()).begin(options))


@command("cycle.end", 'cycle end --result done --summary "Uploads now retry"')
@click.option("--result", type=click.Choice(["done", "failed", "blocked"]), required=True)
@click.option("--summary", required=True, help=say("option.summary"))
@json_flag
def end(call: Invocation, result: Result, summary: str, as_json: bool) -> None:
    from loopdeck.cycle.steps import Steps

    _answer(as_json, lambda: Steps(call.writable_root()).end(result, summary))


cycle = click.Group(
    "cycle",
    [begin, end],
    help=say("help.cycle"),
    short_help=say("help.cycle"),
    epilog=epilog(["cycle begin all", 'cycle end --result done --summary "Uploads now retry"']),
)


@command("resume-pack", "resume-pack", "resume-pack --json")
@json_flag
def resume_pack(call: Invocation, as_json: bool) -> None:
    from loopdeck.cycle.steps import Steps

    _answer(as_json, lambda: Steps(call.root()).resume_pack())


@command("plateau", "plateau 2.3")
@click.argument("task")
def plateau(call: Invocation, task: str) -> None:
    from loopdeck.rules.plateau import review_overlap
    from loopdeck.sources.plugin import read_reviews

    try:
        overlap = review_overlap(read_reviews(call.root()), task)
    except Unreadable as error:
        call.echo(error.message, err=True)
        sys.exit(_NO_VERDICT)
    code = 1 if overlap.mean is None else 2 if overlap.pivot else 0
    status = ("PIVOT_NOT_REQUIRED", "INSUFFICIENT_DATA", "PIVOT_REQUIRED")[code]
    mean = [] if overlap.mean is None else [f"JACCARD_AVG: {overlap.mean:.4f}"]
    reason = say(f"plateau.{status.lower()}")
    call.echo(
        "\n".join([f"STATUS: {status}", f"ENTRIES: {overlap.entries}", *mean, f"REASON: {reason}"])
    )
    sys.exit(code)
