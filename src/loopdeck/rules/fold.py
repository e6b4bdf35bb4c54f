"""Folds a transcript's events into its session's runs."""

from collections.abc import Callable, Iterable
from typing import Any

from loopdeck.model import events as ev
from loopdeck.model.run import STOP_SIGNATURE, ApiError, CronJob, Cycle, Fire, Run, Session, Wakeup
from loopdeck.rules import fold_work as work
from loopdeck.rules.arguments import arrives_as, invokes_loop, parse_prompt, subject_of
from loopdeck.rules.fold_runs import (
    begin_run,
    begin_stretch,
    end_run,
    has_work_left,
    open_run,
    run_for_scheduling,
)

EARLY_FIRE = 95  # a wake-up on the hour may come up to 90 s before its time
_OPEN_FIRES = 8


def fold(session: Session, events: Iterable[ev.Event]) -> None:
    for event in events:
        if not event.at:
            event.at = session.last_at
        _STEPS[type(event)](session, event)


def _context(session: Session, event: ev.Context) -> None:
    session.cwd = session.cwd or event.cwd  # later ones follow the agent's `cd`
    session.version, session.entrypoint = event.version, event.entrypoint


def _prompt(session: Session, event: ev.Prompt) -> None:
    if event.source == "wakeup" or _is_unlabelled_wakeup(session, event):
        follows_wakeup = session.turn == "open" and session.just_woken and not event.fire_id
        if follows_wakeup and event.at - session.turn_at < 1:  # it is the skill's text
            return
        _leave_old_process(session)
        _wake(session, event)
    elif event.source == "aside":
        return
    else:
        _leave_old_process(session)
        (_typed if event.source == "typed" else _notified)(session, event)
    session.turn, session.turn_at = "open", event.at
    session.asked_at, session.notified_at, session.said = event.at, None, ""
    session.calls.clear()
    work.note_activity(session, event.at, continuous=False)


def _is_unlabelled_wakeup(session: Session, event: ev.Prompt) -> bool:
    """Older clients mark a wake-up only by its fire record, or not at all."""
    if event.from_person or event.source == "notification" or not (run := open_run(session)):
        return False
    if any(event.text in fire.prompts or not fire.prompts for fire in session.fires):
        return True
    if run.wakeup and event.text == run.wakeup.prompt.strip():
        return event.at > run.wakeup.due - EARLY_FIRE and event.at > run.wakeup.armed_at + 1
    return event.source == "aside" and any(event.text == job.prompt for job in run.crons)


def _leave_old_process(session: Session) -> None:
    """A resumed session gets its fixed-interval jobs back, and nothing else."""
    if not session.exited:
        return
    run = open_run(session)
    if run and run.crons:
        run.wakeup, run.kind = None, "cron"
    elif run:
        unfinished = run.wakeup or run.error or (run.owns_turn and session.turn == "open")
        end_run(run, "lost" if unfinished else "lapsed", session.last_at)
    session.exited, session.turn = False, "closed"
    session.fires.clear()
    session.jobs.clear()


def _wake(session: Session, event: ev.Prompt) -> None:
    fire = _close_fire(session, event.fire_id)
    job_id = event.job_id or (fire.job_id if fire else "")
    cycle = Cycle(event.at, event.at, declared_done=parse_prompt(event.text)[1].cycles_done)
    run = open_run(session)
    if not run and session.runs and session.runs[-1].ending == "lapsed":
        run = session.runs[-1]  # the client's unannounced fallback
        run.ending = run.ended_at = None
    if run:
        begin_stretch(session, run, cycle)
    else:
        run = begin_run(session, cycle)
        run.invocation = event.text
    fired_at = fire.at if fire else event.at
    job = next((job for job in run.crons if job.id == job_id), None)
    if job:
        job.fired_at = fired_at
        if not job.recurring:
            run.crons.remove(job)
        if not run.wakeup:
            run.kind = "cron"
    elif run.wakeup and _is_its_wakeup(run.wakeup, event.text, fired_at, job_id):
        if run.wakeup.armed_at < run.replaced_at:  # the other loop never began
            run.replaced_at = 0.0
        cycle.due, run.wakeup = run.wakeup.due, None
    run.wakes += 1
    run.woken_at, run.error, run.owns_turn = event.at, None, True
    session.just_woken = True


def _is_its_wakeup(wakeup: Wakeup, prompt: str, fired_at: float, job_id: str) -> bool:
    """Else it is a tick of a job that another session made, or one that was already queued."""
    matches = not job_id or not wakeup.prompt.strip() or arrives_as(wakeup.prompt, prompt)
    return wakeup.armed_at <= fired_at + 1 and (matches or fired_at > wakeup.due - EARLY_FIRE)


def _close_fire(session: Session, fire_id: str) -> Fire | None:
    fire = next((fire for fire in session.fires if fire_id in ("", fire.id)), None)
    if fire:
        session.fires.remove(fire)
    return fire


def _typed(session: Session, event: ev.Prompt) -> None:
    run = open_run(session)
    if run and not has_work_left(session, run):
        cut_short = run.owns_turn and session.turn == "open"
        end_run(run, "interrupted" if cut_short else "lapsed", run.cycles[-1].ended_at)
        run = None
    starts_loop = invokes_loop(event.text)
    cycle = Cycle(event.at, event.at)
    if starts_loop:
        cycle.declared_done = parse_prompt(event.text)[1].cycles_done
    if run:
        cycle.count = 0
        begin_stretch(session, run, cycle)
        run.owns_turn = starts_loop
    elif starts_loop:
        run = begin_run(session, cycle)
    else:
        begin_stretch(session, None, cycle)
    if run and starts_loop:
        if run.wakeup and not run.crons and _is_another_loop(run, event.text):
            run.replaced_at = event.at
        run.invocation, run.invoked_at = event.text, event.at
    session.just_woken = False


def _is_another_loop(run: Run, prompt: str) -> bool:
    known = (run.invocation, run.wakeup.prompt if run.wakeup else "")
    return subject_of(prompt) not in map(subject_of, known)


def _notified(session: Session, event: ev.Prompt) -> None:
    run = open_run(session)
    mid_cycle = run and run.owns_turn and session.turn == "open"
    if run and (mid_cycle or session.notified_at is not None or has_work_left(session, run)):
        run.owns_turn = bool(mid_cycle) or not (run.wakeup or run.crons or run.error)
        return
    if run:
        end_run(run, "lapsed", run.cycles[-1].ended_at)
    begin_stretch(session, None, Cycle(event.at, event.at))


def _continued(session: Session, event: ev.Continued) -> None:
    session.turn, session.asked_at = "open", event.at
    work.note_activity(session, event.at)


def _requested(session: Session, event: ev.Requested) -> None:
    session.asked_at = event.at


def _failed(session: Session, event: ev.Failed) -> None:
    work.note_activity(session, event.at)
    session.turn = "closed"
    if (run := open_run(session)) and run.owns_turn and not run.wakeup:
        run.error = ApiError(event.at, event.cause, event.text, event.resets_at)
        run.cycles[-1].errored = True


def _scheduled(session: Session, event: ev.Scheduled) -> None:
    call = session.calls.get(event.call_id)
    prompt, reason = (call.prompt, call.description) if call else ("", "")
    run = run_for_scheduling(session, event.at)
    run.wakeup = run.last_wakeup = Wakeup(event.due, prompt, reason, event.delay, event.at)
    run.kind, run.error = "wakeup", None


def _stopped(session: Session, event: ev.Stopped) -> None:
    if run := open_run(session):
        run.wakeup = run.error = None
        if run.crons:
            run.kind = "cron"
        else:
            end_run(run, "stopped", event.at)


def _cron_created(session: Session, event: ev.CronCreated) -> None:
    call = session.calls.get(event.call_id)
    expression, prompt = (call.subject, call.prompt) if call else ("", "")
    run = run_for_scheduling(session, event.at)
    run.crons.append(
        CronJob(event.id, expression, prompt, event.at, event.due, event.recurring, event.durable)
    )
    if not run.last_wakeup:
        run.kind = "cron"


def _fired(session: Session, event: ev.Fired) -> None:
    # The fire record has the prompt as scheduled; the queue has it with its sentinel expanded.
    prompts = [prompt for prompt in (event.prompt.strip(), session.last_queued) if prompt]
    session.fires.append(Fire(event.id, event.at, event.job_id, prompts))
    session.last_queued = ""
    del session.fires[:-_OPEN_FIRES]


def _queued(session: Session, event: ev.Queued) -> None:
    session.requeued = event.content is None
    session.last_queued = event.content or session.last_queued


def _dequeued(session: Session, _event: ev.Dequeued) -> None:
    session.requeued = False


def _prompt_blocked(session: Session, event: ev.PromptBlocked) -> None:
    fire, run = _close_fire(session, ""), open_run(session)
    if not run or not (fire or session.unattended):
        return
    job = next((job for job in run.crons if fire and job.id == fire.job_id), None)
    if fire and job is None and any(fire.job_id in old.stopped_crons for old in session.runs):
        return
    if event.reason.startswith(STOP_SIGNATURE):
        run.stopped_crons = [job.id for job in run.crons]
        run.crons, run.wakeup = [], None
    elif job:
        job.fired_at = event.at
    else:
        run.wakeup = None
    if not (run.wakeup or run.crons):
        end_run(run, "blocked", event.at)


def _carried(session: Session, event: ev.Carried) -> None:
    run = open_run(session)
    if not session.runs and (event.wakeup or event.crons):
        run = begin_run(session, Cycle(event.at, event.at, count=0))
        run.owns_turn, run.crons = False, event.crons
        run.wakeup = run.last_wakeup = event.wakeup
        run.carried = run.schedule_keys()
        run.kind = "wakeup" if event.wakeup else "cron"
        work.note_activity(session, event.at, continuous=False)
    elif run and event.ended:
        run.wakeup = event.wakeup and run.wakeup
        run.crons = [job for job in run.crons if job.id not in event.ended]
        if not (run.wakeup or run.crons):
            end_run(run, "exited", event.at)
    elif run and event.wakeup:
        if not run.wakeup or run.wakeup.due != event.wakeup.due:
            run.wakeup = run.last_wakeup = event.wakeup
    elif run and run.wakeup and not session.fires:  # Esc during a hold cancels nothing
        run.wakeup = None
        if not run.crons:
            end_run(run, "cancelled", event.at)
    elif event.ended and session.runs and session.runs[-1].ending == "cancelled":
        last = session.runs[-1]  # /exit first cancels, then says what it ended
        if last.ended_at and event.at - last.ended_at < 2:
            last.ending = "exited"


def _turn_ended(session: Session, event: ev.TurnEnded) -> None:
    work.note_activity(session, event.at)
    session.turn = "closed"
    session.calls.clear()


def _interrupted(session: Session, event: ev.Interrupted) -> None:
    _turn_ended(session, ev.TurnEnded(event.at))
    if (run := open_run(session)) and run.owns_turn and not has_work_left(session, run):
        end_run(run, "cancelled", event.at)


def _exited(session: Session, _event: ev.Exited) -> None:
    session.exited = True


def _damaged(session: Session, _event: ev.Damaged) -> None:
    session.damaged_lines += 1


_STEPS: dict[type[ev.Event], Callable[[Session, Any], None]] = {
    ev.Context: _context,
    ev.Prompt: _prompt,
    ev.Continued: _continued,
    ev.Requested: _requested,
    ev.Reply: work.reply,
    ev.Failed: _failed,
    ev.Returned: work.returned,
    ev.Scheduled: _scheduled,
    ev.Stopped: _stopped,
    ev.CronCreated: _cron_created,
    ev.JobStarted: work.job_started,
    ev.JobEnded: work.job_ended,
    ev.Fired: _fired,
    ev.Queued: _queued,
    ev.Dequeued: _dequeued,
    ev.PromptBlocked: _prompt_blocked,
    ev.Carried: _carried,
    ev.TurnEnded: _turn_ended,
    ev.Interrupted: _interrupted,
    ev.Compacted: work.compacted,
    ev.Exited: _exited,
    ev.Damaged: _damaged,
}
