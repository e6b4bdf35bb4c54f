"""Joins the pieces of a run that /clear spread over transcripts, and finds its process."""

from bisect import bisect_right

from msgspec import Struct
from msgspec.structs import replace

from loopdeck.model.process import Client, Liveness, Registry
from loopdeck.model.run import Cycle, Run, Subagent, Transcript
from loopdeck.model.usage import Replay, add_usage

CLOCK_SLACK = 5  # between a process's start and a time that it wrote down
_CLEAR_LAG = 5  # the registry names a new session slightly before its transcript exists


class Lineage(Struct, frozen=True):
    """A run, and the transcripts that it has lived in. Oldest first."""

    run: Run
    transcripts: list[Transcript]

    @property
    def is_latest(self) -> bool:
        """Whether the session's turn and jobs can still be this run's."""
        return self.run.cycles[-1] is self.transcripts[-1].session.runs[-1].cycles[-1]


def link(transcripts: list[Transcript]) -> list[Lineage]:
    pieces = [Lineage(run, [t]) for t in transcripts for run in t.session.runs]
    lineages: list[Lineage] = []
    for piece in sorted(pieces, key=lambda piece: piece.run.cycles[0].started_at):
        earlier = (old for old in reversed(lineages) if _carries(old.run, piece.run))
        before = next(earlier, None) if piece.run.carried else None
        if before and before.run.ending and not piece.run.wakes:
            continue  # only the jobs of a stopped loop came along
        if before and not before.run.ending:
            lineages = [old for old in lineages if old is not before]
            piece = Lineage(_join(before.run, piece.run), before.transcripts + piece.transcripts)
        lineages.append(piece)
    return lineages


def _carries(old: Run, new: Run) -> bool:
    if old.ending:
        return bool(new.carried) and new.carried <= set(old.stopped_crons)
    return not new.carried.isdisjoint(old.schedule_keys())


def _join(old: Run, new: Run) -> Run:
    known = {job.id: job for job in old.crons}
    # What is carried over lacks the delay and the jitter.
    same = old.wakeup and new.last_wakeup and old.wakeup.due == new.last_wakeup.due
    replay = {model: replace(tokens) for model, tokens in old.replay.items()}
    for model, more in new.replay.items():
        total = replay.setdefault(model, Replay())
        for name in Replay.__struct_fields__:
            setattr(total, name, getattr(total, name) + getattr(more, name))
    return replace(
        new,
        cycles=old.cycles + new.cycles,
        invocation=new.invocation or old.invocation,
        invoked_at=new.invoked_at or old.invoked_at,
        replaced_at=new.replaced_at or old.replaced_at,
        wakeup=old.wakeup if same and new.wakeup else new.wakeup,
        last_wakeup=old.wakeup if same else new.last_wakeup or old.last_wakeup,
        crons=[
            replace(known[job.id], fired_at=job.fired_at or known[job.id].fired_at)
            if job.id in known
            else job
            for job in new.crons
        ],
        wakes=old.wakes + new.wakes,
        woken_at=new.woken_at or old.woken_at,
        compactions=old.compactions + new.compactions,
        replay=replay,
    )


def liveness_of(client: Client) -> Liveness:
    process = client.process
    if client.elsewhere:
        return "unknown"
    if process is None:
        return "gone"
    if client.start and client.start.isdecimal() and process.start.isdecimal():
        return "alive" if client.start == process.start else "gone"
    if client.started_at is None:
        return "unknown"
    if process.started_at <= client.started_at + CLOCK_SLACK:
        return "alive"
    return "gone" if client.start else "unknown"


def find_client(lineage: Lineage, registry: Registry, now: float) -> tuple[Client | None, Liveness]:
    run, session_id = lineage.run, lineage.transcripts[-1].session_id
    running = [client for client in registry.clients if liveness_of(client) != "gone"]
    running.sort(key=lambda client: client.started_at or 0)
    own = (client for client in running if client.session_id == session_id)
    just_cleared = (
        client
        for client in running
        if client.cwd == lineage.transcripts[-1].session.cwd
        and now - _CLEAR_LAG < (client.session_since or 0) <= now
        and (client.started_at or now) < run.cycles[0].started_at
    )
    # Any client in the project takes over the jobs that are kept on disk.
    durable = bool(run.crons) and all(job.durable for job in run.crons) and not run.wakeup
    client = (
        next(own, None) or next(just_cleared, None) or (running[0] if durable and running else None)
    )
    if client:
        return client, liveness_of(client)
    left = next((client for client in registry.clients if client.session_id == session_id), None)
    return left, "gone" if left or registry.complete else "unknown"


def since_restart(run: Run, client_started_at: float | None) -> tuple[Run, bool]:
    """The run as a resumed client knows it, and whether the resume lost it.

    A killed client writes no record of its exit, so only the registry shows where one run ends
    and the next begins.
    """
    if client_started_at is None or run.cycles[0].started_at >= client_started_at - 1:
        return run, False
    if run.wakeup and run.wakeup.armed_at < client_started_at:
        run = replace(run, wakeup=None)
    if run.crons:
        return replace(run, kind=run.kind if run.wakeup else "cron"), False
    armed_at = run.last_wakeup.armed_at if run.last_wakeup else 0
    if max(armed_at, run.invoked_at, run.woken_at or 0) < client_started_at:
        return run, True
    later = [cycle for cycle in run.cycles if cycle.started_at >= client_started_at]
    if not later:
        return run, False
    return replace(run, cycles=[replace(later[0], count=1), *later[1:]]), False


def whole_cycles(run: Run, subagents: list[Subagent], until: float) -> list[Cycle]:
    """Each cycle with the turns typed after it and the subagents that it started."""
    cycles: list[Cycle] = []
    for stretch in run.cycles:
        if stretch.count or not cycles:
            cycles.append(stretch)
        else:
            cycles[-1] = _with(cycles[-1], stretch)
    starts = [cycle.started_at for cycle in cycles]
    for agent in subagents:
        if starts[0] <= agent.started_at <= until:
            position = bisect_right(starts, agent.started_at) - 1
            cycles[position] = _with(cycles[position], agent)
    return cycles


def _with(cycle: Cycle, more: Cycle | Subagent) -> Cycle:
    usage = add_usage(dict(cycle.usage), more.usage)
    return replace(
        cycle,
        usage=usage,
        edited_plan=cycle.edited_plan or more.edited_plan,
        moved_tasks=cycle.moved_tasks or more.moved_tasks,
    )
