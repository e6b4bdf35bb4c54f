"""Beginning and ending the runs and cycles of a session that is being folded."""

from loopdeck.model.run import Cycle, Ending, Run, Session
from loopdeck.model.usage import add_usage

KEPT_RUNS = 50
KEPT_CYCLES = 500


def open_run(session: Session) -> Run | None:
    return session.runs[-1] if session.runs and not session.runs[-1].ending else None


def current_stretch(session: Session) -> Cycle:
    """What the running turn is booked to. A run keeps the rest of the turn in which it ends."""
    return session.runs[-1].cycles[-1] if session.in_run else session.chat


def cycle_start(run: Run) -> float:
    counted = (cycle for cycle in reversed(run.cycles) if cycle.count)
    return next(counted, run.cycles[0]).started_at


def has_jobs(session: Session, run: Run) -> bool:
    since = cycle_start(run)
    return any(job.started_at >= since for job in session.jobs.values())


def has_work_left(session: Session, run: Run) -> bool:
    """Whether anything other than the running turn can carry the run on."""
    return bool(run.wakeup or run.crons or run.error) or has_jobs(session, run)


def begin_stretch(session: Session, run: Run | None, cycle: Cycle) -> None:
    add_usage(session.chat_usage, session.chat.usage)
    session.chat, session.in_run = Cycle(0.0, 0.0) if run else cycle, run is not None
    if not run:
        return
    run.cycles.append(cycle)
    if len(run.cycles) > KEPT_CYCLES:
        oldest, absorbed = run.cycles[0], run.cycles.pop(1)
        add_usage(oldest.usage, absorbed.usage)
        oldest.count += absorbed.count
        oldest.ended_at = absorbed.ended_at
        oldest.edited_plan |= absorbed.edited_plan
        oldest.moved_tasks |= absorbed.moved_tasks


def begin_run(session: Session, cycle: Cycle) -> Run:
    run = Run([])
    session.runs.append(run)
    del session.runs[:-KEPT_RUNS]
    begin_stretch(session, run, cycle)
    return run


def run_for_scheduling(session: Session, at: float) -> Run:
    """The open run, or a new one that takes over the turn in progress."""
    if run := open_run(session):
        return run
    if session.in_run:  # stopped and scheduled again within one turn: a change of schedule
        run = session.runs[-1]
        if run.ending == "stopped":
            run.ending = run.ended_at = None
            return run
    turn, session.chat = session.chat, Cycle(0.0, 0.0)
    turn.started_at, turn.ended_at = turn.started_at or session.first_at or at, at
    return begin_run(session, turn)


def end_run(run: Run, ending: Ending, at: float) -> None:
    run.ending, run.ended_at = ending, at
