"""Everything that needs a person, worst first. A false alarm is a fault."""

import shlex
from collections.abc import Iterator

from loopdeck.model.loop import Loop
from loopdeck.model.message import Message, msg
from loopdeck.model.picture import SEVERITIES, Alert, Severity, Snapshot
from loopdeck.model.settings import Guards, Thresholds
from loopdeck.model.units import HOUR, MINUTE
from loopdeck.rules.controls import MEANS
from loopdeck.rules.locks import will_block
from loopdeck.rules.state import choose

_CRITICAL = ("dead", "overdue", "errored", "pause_failed", "stop_failed", "two_loops")
_NAMES_SHOWN = 5


def _alert(
    code: str, key: object, message: Message, fix: Message | None = None, copy: str | None = None
) -> Alert:
    severity: Severity = "critical" if code in _CRITICAL else "warning"
    if code == "cold_wakeup":
        severity = "info"
    return Alert(code, severity, message, fix or msg(f"fix.{code}"), f"{code} {key}", copy)


def is_forgotten(loop: Loop, limits: Thresholds, now: float) -> bool:
    over = not loop.live or loop.liveness == "unknown"
    last = max(loop.last_at, loop.next_wakeup or 0)
    return over and loop.state != "paused" and now - last > limits.forget_after_hours * HOUR


def find_alerts(view: Snapshot) -> list[Alert]:
    shown, limits = view.loop, view.settings.alerts
    forgotten = shown is not None and is_forgotten(shown, limits, view.at)
    since = view.at - limits.forget_after_hours * HOUR if forgotten else 0
    alerts = [*_locks(view, since), *_tests(view), *_jobs(view)]
    if shown and not forgotten:
        loops = _concurrent(view, shown)
        for loop in loops:
            alerts += [*_state(loop, limits, view.at), *_requests(loop, view)]
        worker = next((loop for loop in loops if loop.works_plan), shown)
        alerts += [*_two_loops(view), *_plan(worker, view), *_money(shown, view)]
    return sorted(alerts, key=lambda alert: SEVERITIES.index(alert.severity))


def _concurrent(view: Snapshot, shown: Loop) -> list[Loop]:
    """A run that died before the one shown began has been restarted, unless that one only polls."""
    workers = [] if shown.works_plan else [loop for loop in view.loops if loop.works_plan]
    worker = choose(workers)
    return [shown] + [
        loop
        for loop in view.loops
        if loop.id != shown.id
        and not is_forgotten(loop, view.settings.alerts, view.at)
        and (
            loop is worker
            or (loop.live and loop.liveness == "alive")
            or max(loop.last_at, loop.next_wakeup or 0) > shown.started_at
        )
    ]


def restart_command(loop: Loop) -> str | None:
    if loop.kind == "runner":
        return shlex.join(["harness", "codex-loop", "start", loop.options.selection or "all"])
    return f"claude --resume {shlex.quote(loop.session_id)}" if loop.session_id else None


def _state(loop: Loop, limits: Thresholds, now: float) -> Iterator[Alert]:
    command, prompt, is_runner = restart_command(loop), loop.prompt or "?", loop.kind == "runner"
    if loop.state == "dead":
        fix = msg(f"fix.dead_{loop.kind}", command=command, prompt=prompt)
        message = msg("alert.dead", why=loop.detail, at=loop.last_at)
        yield _alert("dead", loop.id, message, fix, command)
    elif loop.state == "overdue":
        due = loop.next_wakeup or now
        fix = msg("fix.overdue_runner" if is_runner else "fix.overdue", prompt=prompt, pid=loop.pid)
        yield _alert(
            "overdue", due, msg("alert.overdue", due=due, late=now - due), fix, loop.prompt
        )
    elif loop.state == "errored":
        resets_at = loop.error and loop.error.resets_at
        code = "alert.errored_until" if resets_at else "alert.errored"
        fix = msg(
            "fix.errored_runner" if is_runner else "fix.errored", prompt=prompt, command=command
        )
        key = loop.error.at if loop.error else loop.id
        yield _alert("errored", key, msg(code, why=loop.detail, at=resets_at), fix, loop.prompt)
    elif loop.state == "needs_input":
        message = msg("alert.needs_input", why=loop.detail, session=loop.name)
        yield _alert("needs_input", loop.last_at, message)
    elif _should_be_writing(loop, now) and now - loop.last_at > limits.silent_minutes * MINUTE:
        yield _alert("silent", loop.last_at, msg("alert.silent", quiet=now - loop.last_at))


def _should_be_writing(loop: Loop, now: float) -> bool:
    # A hung turn is the one thing that keeps a late wake-up from being overdue.
    delays_wakeup = loop.in_turn and now > (loop.next_wakeup or now)
    return loop.live and loop.state != "paused" and (loop.in_cycle or delays_wakeup)


def _requests(loop: Loop, view: Snapshot) -> Iterator[Alert]:
    control = loop.control
    if loop.live and (loop.stop == "failed" or _outlived_its_stop(loop, view.loops)):
        yield _alert("stop_failed", loop.id, msg("alert.stop_failed"))
    if not control or not loop.live:
        return
    if loop.pause == "failed" and control.pause:
        yield _alert("pause_failed", control.pause.at, msg("alert.pause_failed"), msg("fix.hooks"))
    if loop.pace == "failed" and control.pace:
        message = msg("alert.pace_failed", asked=control.pace.seconds, delay=loop.delay)
        yield _alert("pace_failed", control.pace.at, message, msg("fix.hooks"))
    if loop.pause == "holding" and (pause := control.pause):
        held = view.at - (control.hold.since if control.hold else pause.at)
        if pause.guard:
            yield _alert("guard_tripped", pause.at, msg("alert.guard_tripped", guard=pause.guard))
        if pause.until is None and held > view.settings.alerts.pause_forgotten_hours * HOUR:
            yield _alert("pause_forgotten", pause.at, msg("alert.pause_forgotten", held=held))


def _outlived_its_stop(loop: Loop, loops: list[Loop]) -> bool:
    """Whether it began with a wake-up, which only the stopped run before it can have armed."""
    earlier = [
        old for old in loops if old.sessions == loop.sessions and old.started_at < loop.started_at
    ]
    began_asleep = loop.wakes == sum(cycle.count for cycle in loop.cycles)
    return began_asleep and bool(earlier) and earlier[-1].ending == "operator"


def _two_loops(view: Snapshot) -> Iterator[Alert]:
    by_plan: dict[str | None, list[Loop]] = {}
    for loop in view.loops:
        surely_live = loop.liveness == "alive" or loop.state in ("sleeping", "paused")
        if loop.live and loop.works_plan and surely_live:
            by_plan.setdefault(loop.plan_file, []).append(loop)
    for loops in by_plan.values():
        if len(loops) > 1:
            names = ", ".join(sorted(loop.name for loop in loops))
            yield _alert("two_loops", names, msg("alert.two_loops", names=names))


def _locks(view: Snapshot, since: float) -> Iterator[Alert]:
    for lock in view.locks:
        name, key = lock.file.name, lock.file.identity
        fix = msg(f"fix.lock_{lock.verdict}", name=name)
        if lock.verdict == "stale" and lock.file.taken_at >= since:
            message = msg("alert.stale_lock", name=name, evidence=lock.evidence)
            yield _alert("stale_lock", key, message, fix, f"loopdeck unlock {name}")
        if any(will_block(lock, loop) for loop in view.loops):
            yield _alert("lock_will_block", key, msg("alert.lock_will_block", name=name), fix)


def _plan(loop: Loop, view: Snapshot) -> Iterator[Alert]:
    plan = view.task_list
    if loop.ending == "broken_plan":
        yield _alert("plan_stuck", loop.id, msg("alert.plan_broken"), msg("fix.plan_broken"))
    if (plateau := view.plateau) and loop is view.loop and (loop.live or loop.ending == "plateau"):
        what = msg(f"plateau.{plateau.kind}", cycles=plateau.cycles, subject=plateau.subject)
        code = "alert.plateau" if plateau.cost is None else "alert.plateau_cost"
        yield _alert("plateau", loop.id, msg(code, what=what, cost=plateau.cost))
    if not (plan and plan.tasks and loop.works_plan) or loop.stop != "off":
        return
    if loop is not view.loop and (loop.options.plan or loop.options.selection not in (None, "all")):
        return  # the plan in view is not the part that it works
    between_cycles = loop.live and not loop.in_cycle
    ran_dry = loop.ending in ("lapsed", "no_remaining_tasks", "nothing_runnable")
    if plan.circular and (loop.live or ran_dry):
        yield _alert("plan_stuck", plan.circle, msg("alert.plan_circular", circle=plan.circle))
    elif plan.left and not plan.next and (between_cycles or ran_dry):
        yield _alert("plan_stuck", loop.id, msg("alert.plan_stuck", count=plan.left))
    elif not plan.left and between_cycles and loop.state == "sleeping" and loop.kind != "runner":
        yield _alert("plan_done", loop.id, msg("alert.plan_done", path=plan.path))
    cycles_left = loop.max_cycles is None or (loop.cycles_done or 0) < loop.max_cycles
    if loop.ending == "lapsed" and plan.next and cycles_left:
        message = msg("alert.abandoned", count=plan.left, task=plan.next.label)
        fix = msg("fix.abandoned", prompt=loop.prompt or "?")
        yield _alert("abandoned", loop.id, message, fix, loop.prompt)


def _money(loop: Loop, view: Snapshot) -> Iterator[Alert]:
    cache, settings = view.cache, view.settings
    if cache and cache.warm_at_wakeup is False and loop.state == "sleeping" and loop.stop == "off":
        code = "alert.cold_wakeup" if cache.miss_cost is None else "alert.cold_wakeup_cost"
        fix = msg(f"fix.cold_wakeup_{cache.observed}")
        yield _alert("cold_wakeup", loop.id, msg(code, cost=cache.miss_cost), fix)
    if not loop.live or not (settings.guards != Guards() or settings.guards_unreadable):
        return
    if settings.guards_unreadable:
        yield _alert("guard_inactive", "config", msg("alert.guard_config"), msg("fix.guard_config"))
    elif MEANS[loop.kind]["pause"] != "hook":
        yield _alert("guard_inactive", "kind", msg("alert.guard_runner"), msg("fix.guard_runner"))
    elif view.claude.hooks != "installed":
        message = msg("alert.guard_hooks", why=msg(f"hooks.{view.claude.hooks}"))
        yield _alert("guard_inactive", "hooks", message, msg("fix.hooks"))
    elif view.unsteerable:
        message = msg("alert.guard_state", why=view.unsteerable)
        yield _alert("guard_inactive", "state", message, msg("fix.guard_state"))
    elif view.spending and any(reading.value is None for reading in view.guards):
        model = ", ".join(view.spending.unpriced)
        message, fix = msg("alert.guard_price", model=model), msg("fix.guard_price", model=model)
        yield _alert("guard_inactive", "price", message, fix)


def _jobs(view: Snapshot) -> Iterator[Alert]:
    warning = view.settings.alerts.job_deadline_minutes * MINUTE
    for running in view.jobs:
        job, deadline = running.job, running.deadline
        # A Monitor tells the model when it expires. A job long past an estimate has outlived it.
        if job.kind == "command" and deadline and -MINUTE < deadline - view.at <= warning:
            code = "alert.job_deadline_estimated" if running.estimated else "alert.job_deadline"
            message = msg(code, job=job.description, left=max(deadline - view.at, 0))
            yield _alert("job_deadline", job.id, message)


def _tests(view: Snapshot) -> Iterator[Alert]:
    if tests := view.tests or view.deleted_tests:
        for code, names in (("tests_removed", tests.removed), ("tests_regressed", tests.regressed)):
            if names:
                listed = ", ".join(names[:_NAMES_SHOWN]) + " …" * (len(names) > _NAMES_SHOWN)
                message = msg(f"alert.{code}", count=len(names), names=listed, path=tests.path)
                yield _alert(code, listed, message, msg(f"fix.{code}", path=tests.path))
