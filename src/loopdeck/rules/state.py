"""The state of a loop that runs in Claude Code."""

from msgspec import Struct
from msgspec.structs import replace

from loopdeck.model.control import (
    DEFAULT_MAX_CYCLES,
    AuditEntry,
    Control,
    Controls,
    Ledger,
    Options,
)
from loopdeck.model.loop import Loop, LoopState
from loopdeck.model.message import Message, msg
from loopdeck.model.process import Client, Registry
from loopdeck.model.run import Cycle, Run, Session
from loopdeck.model.settings import Thresholds
from loopdeck.rules import controls, cron
from loopdeck.rules.arguments import (
    PLAN_SKILLS,
    is_about_a_plan,
    pacing_name,
    parse_prompt,
    subject_of,
)
from loopdeck.rules.fold_runs import has_jobs
from loopdeck.rules.lineage import Lineage, find_client, since_restart, whole_cycles

_FLUSH_LAG = 5  # the registry changes a moment before the transcript does
_NOTIFICATION_LAG = 10


class Surroundings(Struct, frozen=True):
    """Everything besides its transcripts that decides a run's state."""

    now: float
    registry: Registry
    thresholds: Thresholds = Thresholds()
    controls: Controls | None = None
    holding: frozenset[str] = frozenset()  # runs whose hold has a live hook
    audit: list[AuditEntry] = []
    ledger: Ledger | None = None
    durable_jobs: frozenset[str] | None = None
    awake_since: float = 0.0  # when this machine last came back from a suspend


def run_id(run: Run) -> str:
    return f"run-{round(run.cycles[0].started_at * 1000)}"


def judge_run(lineage: Lineage, around: Surroundings) -> Loop:
    transcript, now = lineage.transcripts[-1], around.now
    session, latest = transcript.session, lineage.is_latest
    client, liveness = find_client(lineage, around.registry, now)
    running = client if liveness != "gone" else None
    started_at = running.started_at if running else None
    run, lost = since_restart(_without_deleted_jobs(lineage.run, around), started_at)
    if latest and not lost:
        run = _after_a_lapse(run, session)
    if not latest or (run.ending and lost):
        running, started_at = None, None
    lost = lost and run.ending in (None, "interrupted") and _was_unfinished(lineage.run, session)

    agents = [agent for each in lineage.transcripts for agent in each.subagents]
    cycles = whole_cycles(run, agents, run.ended_at or float("inf"))
    open_here = latest and not run.ending
    in_turn = open_here and _turn_is_running(session, running, now)
    own_turn = in_turn and run.owns_turn
    awaited = now - (session.notified_at or 0) < _NOTIFICATION_LAG
    left_behind = session.exited and session.turn != "open"  # a dev server, say
    has_job = open_here and not left_behind and (has_jobs(session, run) or awaited)
    in_cycle = not run.wakeup and (
        own_turn and _ticked(run) if run.kind == "cron" else own_turn or has_job
    )
    due, armed_at, delay, prompt, reason = _schedule(lineage.run if lost else run, started_at)
    skill, options = _options(run, prompt)
    last_at = run.ended_at or (session.last_at if in_turn else max(c.ended_at for c in cycles[-2:]))
    if not run.ending:
        last_at = max([last_at, *(agent.last_at for agent in agents)])

    loop = Loop(
        id=run_id(run),
        state="sleeping",
        kind=run.kind,
        live=True,
        liveness=liveness,
        started_at=cycles[0].started_at,
        last_at=last_at,
        error=run.error,
        sessions=tuple(each.session_id for each in lineage.transcripts),
        pid=client.pid if client and not (lost or run.ending == "lost") else None,
        client_started_at=started_at,
        cwd=session.cwd,
        next_wakeup=due,
        armed_at=armed_at,
        invoked_at=run.invoked_at,
        delay=delay,
        pacing=pacing_name(delay, options.pacing) if run.kind == "wakeup" else None,
        prompt=prompt or run.invocation or None,
        reason=reason or None,
        crons=tuple(job.id for job in run.crons),
        skill=skill,
        options=options,
        works_plan=skill in PLAN_SKILLS
        or is_about_a_plan(f"{run.invocation} {prompt}"[:2000])
        or any(cycle.edited_plan for cycle in cycles),
        cycle_started_at=cycles[-1].started_at,
        in_cycle=in_cycle,
        in_turn=in_turn,
        cycles_done=_cycles_done(run, cycles, in_cycle),
        max_cycles=options.max_cycles or (DEFAULT_MAX_CYCLES if skill in PLAN_SKILLS else None),
        cycles=cycles,
        wakes=run.wakes,
        compactions=run.compactions,
        replay=run.replay,
        transcript=transcript,
    )
    control = controls.control_of(loop, around.controls)
    ending: str | None = run.ending
    if not (ending or run.wakeup or run.crons or run.error or in_cycle):
        ending = "interrupted" if run.owns_turn and session.turn == "open" else "lapsed"
    if ending in (None, "blocked", "lapsed") and controls.was_stopped(loop, run, around.audit):
        ending = "operator"
    elif ending in ("stopped", "lapsed"):
        ending = _own_outcome(loop, around.ledger) or ending

    if ending != "operator" and (lost or ending == "lost"):
        return _over(loop, "dead", None, msg("dead.resumed"))
    if ending:
        return controls.with_requests(_over(loop, "ended", ending), run, control, now)
    if liveness == "gone":
        return _over(loop, "dead", None, msg("dead.mid_cycle" if in_cycle else "dead.gone"))
    holding = loop.id in around.holding and control is not None
    state, detail = _live_state(loop, session, running, control, holding, around)
    if state == "working":
        loop = replace(loop, next_wakeup=due if run.kind == "cron" else None)
    return controls.with_requests(replace(loop, state=state, detail=detail), run, control, now)


def _own_outcome(loop: Loop, ledger: Ledger | None) -> str | None:
    """Why `cycle begin` or `cycle end` told this run to end."""
    if ledger and ledger.ended_at and loop.started_at <= ledger.ended_at <= loop.last_at + 1:
        return ledger.outcome if loop.skill == "loopdeck" else None
    return None


def _over(loop: Loop, state: LoopState, ending: str | None, why: Message | None = None) -> Loop:
    return replace(
        loop,
        state=state,
        live=False,
        ending=ending,
        detail=why or msg(f"ending.{ending}"),
        last_at=max(loop.last_at, loop.armed_at or 0),
        next_wakeup=None,
        in_turn=False,
    )


def _live_state(
    loop: Loop,
    session: Session,
    client: Client | None,
    control: Control | None,
    holding: bool,
    around: Surroundings,
) -> tuple[LoopState, Message | None]:
    if holding:
        return "paused", None
    if client and client.status == "waiting":
        return "needs_input", msg("waiting.for", what=client.waiting_for or "?")
    if error := loop.error:
        return "errored", msg("error.api", cause=error.cause or "?", text=error.text)
    if loop.in_cycle:
        return "working", None
    if loop.next_wakeup and not loop.in_turn:
        released_at = (control and control.released_at) or 0
        # A turn that ran past the due time delayed the wake-up. One that began later did not.
        delayed_until = session.last_at if session.turn_at <= loop.next_wakeup else 0
        if session.fires:  # it has fired, and was waiting behind the turn
            delayed_until = session.last_at
        late_from = max(loop.next_wakeup, delayed_until, released_at, around.awake_since)
        if around.now - late_from > around.thresholds.overdue_seconds:
            return "overdue", None
    return "sleeping", None


def _without_deleted_jobs(run: Run, around: Surroundings) -> Run:
    """Another session can delete a job that is kept on disk."""
    if around.durable_jobs is None:
        return run
    kept = [
        job
        for job in run.crons
        if not job.durable
        or job.id in around.durable_jobs
        or around.now - job.armed_at < _FLUSH_LAG
    ]
    return run if len(kept) == len(run.crons) else replace(run, crons=kept)


def _after_a_lapse(run: Run, session: Session) -> Run:
    """A self-paced loop that has not rescheduled goes on only by a job that repeats."""
    if not run.crons or run.kind != "wakeup" or run.wakeup or run.error:
        return run
    if (run.owns_turn and session.turn != "closed") or has_jobs(session, run):
        return run
    prompts = {
        subject_of(run.invocation),
        subject_of(run.last_wakeup.prompt if run.last_wakeup else ""),
    }
    if any(job.recurring or subject_of(job.prompt) in prompts for job in run.crons):
        return replace(run, kind="cron")
    return replace(run, crons=[])


def _was_unfinished(run: Run, session: Session) -> bool:
    mid_turn = run.owns_turn and session.turn == "open"
    return bool(run.wakeup or run.error or run.ending or mid_turn) or has_jobs(session, run)


def _turn_is_running(session: Session, client: Client | None, now: float) -> bool:
    if client and session.last_at < (client.started_at or 0):
        return False  # it was cut off before a resume
    # An unattended client always says that it is busy.
    status = client.status if client and not session.unattended else ""
    if session.turn == "answered":  # Stop hooks are running, and may carry the turn on
        return status == "busy"
    if session.turn == "open" and client and status in ("idle", "shell") and client.status_at:
        # Esc before the first reply leaves no record.
        return not (session.last_at < client.status_at < now - _FLUSH_LAG)
    return session.turn == "open"


def _ticked(run: Run) -> bool:
    """The turn that creates a fixed-interval job sleeps from then on, like any that schedules."""
    return not run.crons or run.cycles[-1].started_at >= max(job.armed_at for job in run.crons)


def _schedule(
    run: Run, client_started_at: float | None
) -> tuple[float | None, float | None, int | None, str, str]:
    """When it is due, when it was armed, its delay, prompt and reason."""
    if run.kind == "cron" and run.crons:
        dues = [(cron.next_fire(job, client_started_at), job) for job in run.crons]
        due, job = min(dues, key=lambda pair: pair[0] or float("inf"))
        return due, job.fired_at or job.armed_at, cron.interval(job), job.prompt, ""
    if last := run.wakeup or run.last_wakeup:
        return last.due if run.wakeup else None, last.armed_at, last.delay, last.prompt, last.reason
    return None, None, None, "", ""


def _options(run: Run, prompt: str) -> tuple[str | None, Options]:
    """A wake-up's prompt may leave out what the loop was started with."""
    first_skill, first = parse_prompt(run.invocation)
    if run.last_wakeup and run.invoked_at > run.last_wakeup.armed_at:
        return first_skill, first
    skill, latest = parse_prompt(prompt)
    return skill or first_skill, first.overlaid(latest)


def _cycles_done(run: Run, cycles: list[Cycle], in_cycle: bool) -> int:
    """The loop's own count where its prompt carries one, since that is what ends it."""
    if run.wakeup and (declared := parse_prompt(run.wakeup.prompt)[1].cycles_done) is not None:
        return declared
    begun = 0
    for cycle in cycles:
        begun = (begun if cycle.declared_done is None else cycle.declared_done) + cycle.count
    return max(begun - bool(in_cycle or run.error), 0)


def choose(loops: list[Loop], wanted: str | None = None) -> Loop | None:
    """The live run, else the latest. `wanted` is a run id or the start of a session id."""
    matching = [loop for loop in loops if wanted is None or matches(loop, wanted)]
    return max(matching, key=_prominence, default=None)


def matches(loop: Loop, wanted: str) -> bool:
    return loop.id == wanted or any(session.startswith(wanted) for session in loop.sessions)


def _prominence(loop: Loop) -> tuple[bool, bool, float]:
    # By its start while it lives, so that two live runs do not take turns on the screen.
    sure = loop.live and loop.liveness == "alive"
    return sure, sure and loop.works_plan, loop.started_at if sure else loop.last_at
