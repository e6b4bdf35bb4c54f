"""Folds what happens within a turn: requests, tool calls and background jobs."""

from msgspec.structs import replace

from loopdeck.model import events as ev
from loopdeck.model.checkpoint import CHECKPOINT_TOOL, Checkpoint
from loopdeck.model.run import CacheUse, Call, Job, Session
from loopdeck.model.usage import LIFETIME_SECONDS, Replay, Tokens
from loopdeck.rules.arguments import command_stem, edits_plan, invokes_loop, parse_prompt
from loopdeck.rules.fold_runs import (
    current_stretch,
    cycle_start,
    end_run,
    open_run,
    run_for_scheduling,
)

_RECENT_REPLIES = 32
_SHORT = LIFETIME_SECONDS["5m"]
_LIFETIMES = ("5m", "1h", "off")
_KEPT_JOBS = 100
_KEPT_FINISHED_JOBS = 10
_KEPT_CHECKPOINTS = 200


def note_activity(session: Session, at: float, *, continuous: bool = True) -> None:
    gap = at - session.last_at
    if gap > 0:
        session.last_at = at
    if not session.first_at:
        session.first_at = at
    if session.in_run and (run := session.runs[-1]).owns_turn:
        cycle = run.cycles[-1]
        if continuous and gap > cycle.quiet_for and gap > ev.UNREMARKABLE_GAP:
            cycle.quiet_from, cycle.quiet_for = at - gap, gap
        if at > cycle.ended_at:
            cycle.ended_at = at


def reply(session: Session, event: ev.Reply) -> None:
    note_activity(session, event.at)
    if event.until > event.at:
        note_activity(session, event.until, continuous=False)
    earlier = session.replies.get(event.id)
    if earlier is None or event.tokens.output > earlier.output:
        _count(session, event, earlier)
    if event.calls:
        stretch = current_stretch(session)
        for call in event.calls:
            session.calls[call.id] = call
            if not stretch.moved_tasks and edits_plan(call.tool, call.subject):
                stretch.edited_plan, stretch.moved_tasks = True, not call.rewords
        if len(session.calls) > _KEPT_JOBS:
            del session.calls[next(iter(session.calls))]
    if event.said:
        session.said = event.said
    if not event.aside:
        session.turn = "answered" if event.final else "open"
        session.notified_at = None


def _count(session: Session, event: ev.Reply, earlier: Tokens | None) -> None:
    """A reply spans several lines that repeat its usage, and the last has the most."""
    tokens = event.tokens if earlier is None else event.tokens.minus(earlier)
    replies, usage, model = session.replies, current_stretch(session).usage, event.model
    replies[event.id] = event.tokens
    if len(replies) > _RECENT_REPLIES:
        del replies[next(iter(replies))]
    usage[model] = usage[model].plus(tokens) if model in usage else tokens
    if event.aside:
        return
    replays = session.runs[-1].replay if session.in_run else {}
    replay = replays.get(model) or replays.setdefault(model, Replay())
    replay.input += tokens.input
    replay.output += tokens.output
    if earlier is None:
        _note_request(session, event, replay)


def _note_request(session: Session, event: ev.Reply, replay: Replay) -> None:
    tokens, before = event.tokens, session.cache
    prefix = tokens.cache_read + tokens.write_5m + tokens.write_1h
    # The lifetime restarts when the request is made, however long the reply takes.
    requested_at = session.asked_at or event.at
    gap = requested_at - before.requested_at if before else 0
    if before and (session.just_woken or gap > _SHORT):
        _replay_after_a_wait(session, tokens, before, gap, replay)
    else:
        replay.read += tokens.cache_read
        replay.written += prefix - tokens.cache_read
    session.just_woken = False

    lifetime = "1h" if tokens.write_1h else "5m" if tokens.write_5m else event.lifetime
    if event.lifetime == "off":
        lifetime = "off"
    known = lifetime if lifetime in _LIFETIMES else before.lifetime if before else None
    session.cache = CacheUse(requested_at, event.model, known, prefix, prefix + tokens.input)


def _replay_after_a_wait(
    session: Session, tokens: Tokens, before: CacheUse, gap: float, replay: Replay
) -> None:
    prefix = tokens.cache_read + tokens.cache_write
    expired = gap > LIFETIME_SECONDS.get(before.lifetime or "", gap)
    # What is read although the cache has expired is shared with other sessions.
    shared = tokens.cache_read if expired else 0
    at_stake = max(min(before.prefix, prefix) if expired else 0, tokens.cache_read) - shared
    replay.read += shared
    replay.written += prefix - shared - at_stake
    if session.just_woken:
        replay.after_a_sleep += at_stake
        current_stretch(session).cold = expired and tokens.cache_write > tokens.cache_read
    elif gap <= LIFETIME_SECONDS["1h"]:
        replay.after_a_gap += at_stake
    else:
        replay.written += at_stake


def compacted(session: Session, event: ev.Compacted) -> None:
    session.compactions += 1
    if run := open_run(session):
        run.compactions += 1
    if session.cache:
        session.cache = replace(session.cache, prefix=0, context=event.context)


def returned(session: Session, event: ev.Returned) -> None:
    note_activity(session, event.at)
    session.asked_at = event.at
    call = session.calls.pop(event.call_id, None)
    if call is None:
        return
    if (run := open_run(session)) and run.error and event.error is None:
        run.error, run.owns_turn = None, True  # someone has set it working again
    if call.tool == "Bash":
        _command_returned(session, call, event)
    elif event.error is None:
        _call_succeeded(session, call, event.at)


def _command_returned(session: Session, call: Call, event: ev.Returned) -> None:
    cycle = current_stretch(session)
    if event.error is None:
        if cycle.failure and command_stem(call.subject) == command_stem(cycle.failed_command):
            cycle.failure = cycle.failed_command = ""
        return
    lines = [line.strip() for line in event.error.splitlines()]
    output = [line for line in lines if line and not line.startswith("Exit code")]
    if output:  # a silent non-zero exit is grep finding nothing
        cycle.failure, cycle.failed_command = "\n".join(output[-3:])[-300:], call.subject
    if any(line.startswith("Command timed out") for line in output):
        job = Job(call.id, "command", _describe(call), call.at, call.timeout, ended_at=event.at)
        job.outcome = "sleep_timed_out" if call.subject.split()[:1] == ["sleep"] else "timed_out"
        _file(session, job)


def _call_succeeded(session: Session, call: Call, at: float) -> None:
    if call.tool == CHECKPOINT_TOOL:
        session.checkpoints.append(Checkpoint(at, call.subject, ("transcript",), call.description))
        del session.checkpoints[:-_KEPT_CHECKPOINTS]
    elif call.tool == "TaskStop":
        job_ended(session, ev.JobEnded(at, call.subject, "stopped", notifies=False))
    elif call.tool == "Skill" and invokes_loop(prompt := f"/{call.subject} {call.prompt}".strip()):
        if not open_run(session):
            started = run_for_scheduling(session, at)
            started.invocation = prompt
            started.cycles[-1].declared_done = parse_prompt(prompt)[1].cycles_done
    elif call.tool == "CronDelete" and (run := open_run(session)):
        kept = [job for job in run.crons if job.id != call.subject]
        if run.crons and not kept and run.kind == "cron":
            end_run(run, "stopped", at)
        run.crons = kept


def _describe(call: Call | None) -> str:
    return (call.description or call.subject)[:200] if call else ""


def job_started(session: Session, event: ev.JobStarted) -> None:
    call = session.calls.get(event.call_id)
    timeout = call.timeout if call and event.kind == "command" else event.timeout
    session.jobs[event.id] = Job(
        event.id,
        event.kind,
        _describe(call),
        event.at,
        timeout,
        event.moved,
        event.output_path,
        command=call.subject if call else "",
    )
    if len(session.jobs) > _KEPT_JOBS:
        del session.jobs[next(iter(session.jobs))]


def job_ended(session: Session, event: ev.JobEnded) -> None:
    job = session.jobs.pop(event.id, None)
    if job is None:
        return
    _file(session, replace(job, outcome=event.outcome, ended_at=event.at))
    run = open_run(session)
    if event.notifies and run and job.started_at >= cycle_start(run):
        session.notified_at = event.at


def _file(session: Session, job: Job) -> None:
    session.finished_jobs.append(job)
    del session.finished_jobs[:-_KEPT_FINISHED_JOBS]
