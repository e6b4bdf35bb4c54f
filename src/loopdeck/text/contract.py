"""The JSON that other programs read. Keys and codes never change with the language."""

import time
from typing import Any

import msgspec

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.loop import Loop
from loopdeck.model.message import Problem
from loopdeck.model.picture import Alert, CacheAdvice, CycleCost, History, Snapshot, Spending
from loopdeck.model.plan import Plan, Task
from loopdeck.model.process import Lock
from loopdeck.model.progress import Tests
from loopdeck.model.run import Job
from loopdeck.model.usage import Tokens
from loopdeck.text import clean, say, words

SCHEMA = 1
Json = dict[str, Any]


def encode(document: object, *, indent: bool = True) -> bytes:
    data = msgspec.json.encode(_inert(document))
    return msgspec.json.format(data) if indent else data


def _inert(value: Any) -> Any:
    """A reader will print these strings, so they are made safe here too."""
    kind = type(value)
    if kind is str:
        return clean(value, lines=True)
    if kind is dict:
        return {key: _inert(item) for key, item in value.items()}
    return [_inert(item) for item in value] if kind in (list, tuple) else value


def instant(moment: float | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment)) if moment else None


def _dollars(cost: float | None) -> float | None:
    return None if cost is None else round(cost, 6)


def loop(found: Loop | None) -> Json:
    if found is None:
        idle = Loop(
            id="", state="idle", kind="wakeup", live=False, liveness="gone", started_at=0, last_at=0
        )
        return dict.fromkeys(loop(idle)) | {
            "state": "idle",
            "pause": "off",
            "pace": "off",
            "stop": "off",
        }
    pause = found.control.pause if found.control and found.pause != "off" else None
    return {
        "state": found.state,
        "kind": found.kind,
        "session_id": found.session_id,
        "pid": found.pid,
        "liveness": found.liveness,
        "started_at": instant(found.started_at),
        "last_activity": instant(found.last_at),
        "next_wakeup": instant(found.next_wakeup),
        "delay_seconds": found.delay,
        "pacing": found.pacing,
        "cycles_done": found.cycles_done,
        "max_cycles": found.max_cycles,
        "task": found.task,
        "reason": found.reason,
        "prompt": found.prompt,
        "fire_count": None if found.kind == "runner" else found.wakes,
        "ending": found.ending,
        "detail": words(found.detail) if found.detail else None,
        "resets_at": instant(found.error.resets_at) if found.error else None,
        "pause": found.pause,
        "paused_until": instant(pause.until) if pause else None,
        "guard": pause.guard if pause else None,
        "pace": found.pace,
        "pace_seconds": found.delay_in_force if found.pace != "off" else None,
        "stop": found.stop,
    }


def task(found: Task) -> Json:
    return {
        "id": found.id,
        "title": found.title,
        "state": found.state,
        "line": found.line,
        "marker": found.marker,
        "phase": found.phase or None,
        "dod": found.dod or None,
        "depends": found.depends,
        "needs": found.needs,
    }


def _plan(plan: Plan) -> Json:
    return {
        "path": plan.path,
        "next": plan.next.label if plan.next else None,
        "counts": plan.counts,
        "tasks": list(map(task, plan.tasks)),
    }


def _lock(lock: Lock) -> Json:
    return {
        "name": lock.file.name,
        "verdict": lock.verdict,
        "pid": lock.file.pid,
        "evidence": words(lock.evidence),
        "session_id": lock.file.session_id,
        "since": instant(lock.file.taken_at),
        "path": lock.file.path,
    }


def _cache(advice: CacheAdvice | None) -> Json:
    found = advice or CacheAdvice(*[None] * len(CacheAdvice.__struct_fields__))
    return {
        "observed": found.observed,
        "configured": found.configured,
        "rule": found.rule,
        "recommended": found.recommended,
        "reason": words(found.reason) if found.reason else None,
        "expires_at": instant(found.expires_at),
        "warm_at_wakeup": found.warm_at_wakeup,
        "miss_cost_usd": _dollars(found.miss_cost),
        "replay_usd": found.replayed and {k: _dollars(v) for k, v in found.replayed.items()},
    }


def checkpoint(row: Checkpoint) -> Json:
    return {
        "at": instant(row.at),
        "title": row.title,
        "commit": row.commit and row.commit[:7],
        "task": row.task,
        "result": row.result,
        "text": row.text or None,
        "sources": row.sources,
        "cost_usd": _dollars(row.cost),
    }


def _priced(tokens: Tokens, cost: float | None) -> Json:
    return {
        "input_tokens": tokens.input,
        "output_tokens": tokens.output,
        "cache_read_tokens": tokens.cache_read,
        "cache_write_tokens": tokens.cache_write,
        "cost_usd": _dollars(cost),
    }


def _cycle(cycle: CycleCost) -> Json:
    used = _priced(cycle.tokens, cycle.cost)
    return {
        "number": cycle.number,
        "count": cycle.count,
        "started_at": instant(cycle.started_at),
        "ended_at": instant(cycle.ended_at),
        "task": cycle.task,
        "cold": cycle.cold,
    } | (used if cycle.tokens.total or cycle.cost is not None else dict.fromkeys(used))


def _usage(spending: Spending) -> Json:
    return _priced(spending.tokens, spending.cost) | {
        "cost_per_hour_usd": _dollars(spending.per_hour),
        "projected_cost_usd": _dollars(spending.projected),
        "model": spending.model,
        "unpriced_models": spending.unpriced,
        "context_tokens": spending.context,
        "context_window": spending.context_window,
        "compactions": spending.compactions,
        "cycles": list(map(_cycle, spending.cycles)),
        "tasks": [{"id": name, **_priced(*used)} for name, used in spending.by_task.items()],
    }


def _tests(tests: Tests) -> Json:
    return {
        **{str(status): count for status, count in tests.counts.items()},
        "path": tests.path,
        "disagreeing_totals": tests.disagreeing or None,
        "failing_names": [check.name for check in tests.checks if check.status == "failing"],
        "removed": tests.removed,
        "regressed": tests.regressed,
    }


def _job(job: Job) -> Json:
    return {
        "id": job.id,
        "kind": job.kind,
        "description": job.description,
        "started_at": instant(job.started_at),
    }


def alert(found: Alert) -> Json:
    return {
        "code": found.code,
        "severity": found.severity,
        "message": words(found.message),
        "fix": words(found.fix),
    }


def _problem(problem: Problem) -> Json:
    return {"path": problem.path, "message": words(problem.message)}


def status(view: Snapshot) -> Json:
    note, stand_in = view.note, view.task_list if view.plan is None else None
    return {
        "schema": SCHEMA,
        "project": view.project,
        "at": instant(view.at),
        "loop": loop(view.loop),
        "other_loops": [loop(x) for x in view.live_loops if view.loop and x.id != view.loop.id],
        "plan": _plan(view.plan) if view.plan else None,
        "task_list": _plan(stand_in) if stand_in and stand_in.source == "claude" else None,
        "locks": list(map(_lock, view.locks)),
        "cache": _cache(view.cache),
        "checkpoints": list(map(checkpoint, view.checkpoints)),
        "usage": _usage(view.spending) if view.spending else None,
        "tests": _tests(view.tests) if view.tests else None,
        "progress": msgspec.structs.asdict(note) if note else None,
        "jobs": [
            _job(running.job)
            | {
                "deadline": instant(running.deadline),
                "deadline_estimated": running.estimated if running.deadline else None,
                "output": running.output or None,
            }
            for running in view.jobs
        ],
        "finished_jobs": [
            _job(job)
            | {
                "ended_at": instant(job.ended_at),
                "outcome": job.outcome,
                "message": say(f"job.{job.outcome}"),
            }
            for job in view.finished_jobs
        ],
        "guards": [msgspec.structs.asdict(g) | {"tripped": g.tripped} for g in view.guards],
        "hooks": view.claude.hooks,
        "alerts": list(map(alert, view.alerts)),
        "problems": list(map(_problem, view.problems)),
    }


def history(report: History) -> Json:
    return {
        "schema": SCHEMA,
        "project": report.project,
        "since": instant(report.since),
        "until": instant(report.until),
        "cycles": list(map(_cycle, report.cycles)),
        "tasks_finished": report.tasks,
        "commits": list(map(checkpoint, report.commits)),
        "checkpoints": list(map(checkpoint, report.checkpoints)),
        "usage": _priced(report.tokens, report.cost) if report.tokens.total else None,
        "stalls": [
            {"cause": span.cause, "from": instant(span.start), "until": instant(span.end)}
            for span in report.stalls
        ],
        "actions": [
            {"at": instant(entry.at), "action": entry.action, "detail": entry.detail or None}
            for entry in report.actions
        ],
        "alerts": list(map(alert, report.alerts)),
        "problems": list(map(_problem, report.problems)),
    }


def webhook(view: Snapshot, found: Alert) -> Json:
    """Only fixed words and the project's name: an alert's own message can quote a transcript."""
    name = clean(view.project.rpartition("/")[2])
    name = name.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;").replace("@", "＠")
    title = say(f"title.{found.code}")
    return {
        "text": f"loopdeck: {name}: {title} ({found.severity}, {found.code})",
        "mrkdwn": False,
        "code": found.code,
        "severity": found.severity,
        "project": name,
    }
