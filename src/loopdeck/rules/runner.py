"""The state of the plugin's background runner."""

from itertools import pairwise

from msgspec.structs import replace

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.control import AuditEntry, Control, Options, Pause
from loopdeck.model.loop import Loop
from loopdeck.model.message import msg
from loopdeck.model.process import Process, RunnerFile
from loopdeck.model.run import Cycle
from loopdeck.rules.lineage import CLOCK_SLACK
from loopdeck.rules.state import Surroundings

_ACTIVE = ("starting", "running", "waiting", "stopping")
_ENDINGS = ("max_cycles", "no_remaining_tasks", "user_stop")
_OVERRUN = 0.1  # it waits in one-second sleeps, each followed by a check
_STARTUP = 30


def judge_runner(
    file: RunnerFile,
    process: Process | None,
    log: list[tuple[str, float, Checkpoint]],
    around: Surroundings,
) -> Loop:
    waiting = file.status == "waiting"
    cycles = [Cycle(start, done.at) for run, start, done in log if run == file.run_id]
    loop = Loop(
        id=file.run_id,
        state="ended",
        kind="runner",
        live=False,
        liveness="gone",
        started_at=file.started_at,
        last_at=file.updated_at,
        pid=file.pid,
        delay=file.delay,
        pacing=file.pacing,
        prompt=f"harness codex-loop start {file.selection}",
        options=Options(selection=file.selection),
        plan_file=file.plan_file,
        works_plan=True,
        task=file.task,
        cycles_done=file.cycles_done,
        max_cycles=file.max_cycles,
        cycles=cycles,
    )
    if file.status in ("completed", "stopped"):
        ending = file.exit_reason if file.exit_reason in _ENDINGS else "finished"
        return replace(loop, ending=ending, detail=msg(f"ending.{ending}"))
    if file.status not in _ACTIVE:
        cause = msg("error.runner", cause=file.exit_reason or file.status, text=file.error or "")
        return replace(loop, state="errored", detail=cause)

    unborn = file.pid is None and around.now - file.updated_at < _STARTUP
    if process and process.started_at > max(file.updated_at, file.written_at) + CLOCK_SLACK:
        process = None  # the pid has been reused
    if process is None and not unborn:
        why = "dead.runner_job" if file.job_running else "dead.runner"
        return replace(loop, state="dead", detail=msg(why))

    started = cycles[-1].ended_at + (file.delay or 0) if cycles else file.started_at
    current = [] if waiting else [Cycle(min(started, file.updated_at), file.updated_at)]
    loop = replace(
        loop,
        state="working",
        live=True,
        liveness="alive" if process else "unknown",
        cycle_started_at=current[0].started_at if current else None,
        in_cycle=not waiting,
        cycles=cycles + current,
        stop="requested" if file.stop_requested else "off",
    )
    steps = [e for e in around.audit if e.run == loop.id and e.at >= file.updated_at]
    if process and process.suspended:
        since = next((e.at for e in reversed(steps) if e.action == "pause"), file.updated_at)
        return replace(loop, state="paused", pause="holding", control=Control(pause=Pause(since)))
    if not waiting:
        return loop
    if file.delay is None:
        return replace(loop, state="sleeping")
    due = file.updated_at + file.delay + _time_paused(steps)
    grace = around.thresholds.overdue_seconds + file.delay * _OVERRUN
    # The wait counts seconds, so a suspend leaves all that was left of it still to run.
    late = around.now - max(due, around.awake_since + file.delay) > grace
    return replace(
        loop, state="overdue" if late else "sleeping", next_wakeup=due, armed_at=file.updated_at
    )


def earlier_runs(log: list[tuple[str, float, Checkpoint]], current: str | None) -> list[Loop]:
    """The runner keeps a file only for its latest run, but its log has them all."""
    by_run: dict[str, list[Cycle]] = {}
    for run, start, done in log:
        if run != current:
            by_run.setdefault(run, []).append(Cycle(start, done.at))
    return [
        Loop(
            id=run,
            state="ended",
            kind="runner",
            live=False,
            liveness="gone",
            started_at=cycles[0].started_at,
            last_at=cycles[-1].ended_at,
            cycles_done=len(cycles),
            cycles=cycles,
        )
        for run, cycles in by_run.items()
    ]


def _time_paused(steps: list[AuditEntry]) -> float:
    pairs = pairwise(steps)
    return sum(b.at - a.at for a, b in pairs if (a.action, b.action) == ("pause", "resume"))
