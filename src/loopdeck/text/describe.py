"""The picture in words, as both the cockpit and `status` show it."""

from typing import NamedTuple

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.control import AuditEntry
from loopdeck.model.loop import Loop
from loopdeck.model.message import Problem, msg
from loopdeck.model.picture import Alert, CycleCost, GuardReading, RunningJob, Snapshot, Spending
from loopdeck.model.plan import Plan, State, Task
from loopdeck.model.process import LOOP_LOCK, Lock
from loopdeck.model.progress import Note, Tests
from loopdeck.model.run import Job
from loopdeck.model.units import HOUR
from loopdeck.text import catalogue, clean, say, words


class Part(NamedTuple):
    """Inert text and its tone: a colour of the theme, perhaps followed by `bold` or `reverse`."""

    text: str
    tone: str = "foreground"


Line = list[Part]
DOT = Part(" · ", "muted")

# Colour is never the only signal, so each of these has its own sign.
STATES = {
    "dead": Part("✗", "critical"),
    "paused": Part("‖", "warning"),
    "needs_input": Part("?", "warning"),
    "errored": Part("✗", "critical"),
    "overdue": Part("!", "critical"),
    "sleeping": Part("●", "accent"),
    "working": Part("◐", "good"),
    "ended": Part("■", "muted"),
    "idle": Part("○", "muted"),
    "reading": Part("…", "muted"),
}
TASKS = {
    "todo": Part("○"),
    "wip": Part("◐", "accent"),
    "done": Part("✓", "good"),
    "blocked": Part("⊘", "warning"),
    "dropped": Part("-", "muted"),
    "other": Part("?", "warning"),
}
SEVERITIES = {
    "critical": Part("✗", "critical"),
    "warning": Part("▲", "warning"),
    "info": Part("i", "accent"),
}
_VERDICTS = {"held": "good", "stale": "warning", "uncertain": "warning"}
ORDINARY_ENDS = ("completed", "stopped", "expired")
_NEARLY = 0.8


def dotted(*parts: Part | None) -> Line:
    return [piece for part in parts if part and part.text for piece in (DOT, part)][1:]


def plain(line: Line) -> str:
    return "".join(part.text for part in line)


def muted(code: str, /, **params: object) -> Part:
    return Part(say(code, **params), "muted")


def state_of(view: Snapshot) -> str:
    return "reading" if view.partial and not view.loop else view.state


def badge(view: Snapshot) -> Part:
    sign, tone = STATES[state_of(view)]
    return Part(f"{sign} {say(f'state.{state_of(view)}')}", f"{tone} bold")


def project_name(view: Snapshot) -> str:
    return clean(view.project.rstrip("/").rpartition("/")[2] or "/")


def timer(loop: Loop, now: float) -> float | None:
    """The seconds that matter most in this state: to the wake-up, or since it began."""
    if loop.state == "sleeping":
        return loop.next_wakeup - now if loop.next_wakeup else None
    if loop.state == "paused" and (control := loop.control) and control.pause:
        return int(now - (control.hold.since if control.hold else control.pause.at))
    if loop.state == "overdue" and loop.next_wakeup:
        return int(now - loop.next_wakeup)
    if loop.state == "working" and loop.cycle_started_at:
        return int(now - loop.cycle_started_at)
    return None


def headline(view: Snapshot, now: float) -> Line:
    loop = view.loop
    if loop is None:
        return [muted(f"head.{state_of(view)}")]
    seconds, tone = timer(loop, now), STATES[loop.state].tone
    if loop.state == "sleeping" and seconds is not None:
        code = "head.holds" if loop.pause != "off" else "head.sleeping"
        if seconds <= 0:
            code = "head.behind_turn" if loop.in_turn else "head.due"
        if loop.stop != "off" and seconds > 0:
            code = "head.ends"
        at = Part(catalogue.clock(loop.next_wakeup or now), "muted")
        return dotted(Part(say(code, left=seconds), "foreground bold"), at)
    if seconds is not None:
        return [Part(say(f"head.{loop.state}", elapsed=seconds), f"{tone} bold")]
    if loop.state in ("sleeping", "working"):
        return [muted("head.unknown_time")]
    since = say(f"head.{loop.state}", at=loop.last_at, ago=now - loop.last_at)
    return [Part(since, "foreground bold" if loop.state == "ended" else f"{tone} bold")]


def cycle(loop: Loop) -> str:
    if loop.cycles_done is None:
        return ""
    number = loop.cycles_done + bool(loop.in_cycle or loop.error)
    return say("head.cycle_of" if loop.max_cycles else "head.cycle", n=number, max=loop.max_cycles)


def pacing(loop: Loop) -> str:
    if loop.delay is None:
        return ""
    if loop.kind == "cron":
        return say("head.every", interval=loop.delay)
    text = say("head.pacing", name=loop.pacing or "", seconds=loop.delay).strip()
    wanted = loop.delay_in_force
    return text if wanted == loop.delay else say("head.pacing_change", old=loop.delay, new=wanted)


def requests(loop: Loop) -> list[Line]:
    """What has been asked for, and whether it has been seen to happen."""
    control, lines = loop.control, []
    pause = control.pause if control else None
    if pause and pause.guard and loop.pause != "off":
        lines.append([Part(say("request.guard", guard=pause.guard), "warning")])
    elif loop.pause != "off":
        tone = "critical" if loop.pause == "failed" else "warning"
        until = muted("request.until", until=pause.until) if pause and pause.until else None
        lines.append(dotted(Part(say(f"request.pause_{loop.pause}"), tone), until))
    if loop.stop in ("requested", "failed"):
        tone = "critical" if loop.stop == "failed" else "warning"
        lines.append([Part(say(f"request.stop_{loop.stop}"), tone)])
    if loop.pace != "off":
        code = "request.pace_asleep" if loop.pace == "requested" and loop.next_wakeup else None
        text = say(code or f"request.pace_{loop.pace}", seconds=loop.delay_in_force)
        lines.append([Part(text, "muted" if loop.pace == "confirmed" else "warning")])
    if loop.live and loop.liveness == "unknown":
        lines.append([muted("head.liveness_unknown")])
    return lines


def doing(view: Snapshot) -> Line:
    """What the agent is doing, or why it is not."""
    loop, activity = view.loop, view.activity
    if loop is None:
        return [] if view.partial else [muted("head.idle_hint")]
    if loop.detail:
        return [Part(words(loop.detail))]
    if activity and loop.state != "paused":
        what = clean(activity.subject) or ("" if activity.tool else say("head.thinking"))
        tool = [Part(clean(activity.tool) + " ", "accent")] if activity.tool else []
        return [Part("▸ ", "accent"), *tool, Part(what)]
    if loop.in_cycle:
        return [
            Part("▸ ", "accent"),
            Part(say("head.task", task=loop.task) if loop.task else say("head.jobs")),
        ]
    return [Part(say("head.reason", reason=loop.reason))] if loop.reason else []


def prompt(loop: Loop) -> Line:
    if not loop.prompt:
        return []
    fired = muted("head.fired", count=loop.wakes) if loop.wakes else None
    return [muted("head.prompt"), *dotted(Part(clean(loop.prompt[:500])), fired)]


def alert(found: Alert) -> Line:
    sign, tone = SEVERITIES[found.severity]
    return [Part(f"{sign} ", f"{tone} bold"), Part(words(found.message))]


def problem(found: Problem) -> Line:
    text = say("file.problem", path=found.path, cause=found.message)
    return [Part("! ", "critical bold"), Part(text, "critical")]


def task(found: Task) -> Line:
    name = clean(found.title[:300]) if found.title != found.id else ""
    label = [Part(clean(found.id) + " ", "accent")] if found.id else []
    return [*label, Part(name)]


def progress(plan: Plan) -> str:
    return f"{plan.counts['done']}/{plan.total}"


def task_count(plan: Plan, state: State) -> str:
    return say("tasks.count", count=plan.counts[state], state=msg(f"task.{state}"))


def task_counts(plan: Plan) -> Line:
    counts = (
        Part(task_count(plan, state), "muted")
        for state, count in plan.counts.items()
        if count and state != "done"
    )
    return dotted(Part(say("tasks.done", progress=progress(plan))), *counts)


def lock(found: Lock, now: float) -> Line:
    file = found.file
    return dotted(
        Part(say(f"verdict.{found.verdict}"), f"{_VERDICTS[found.verdict]} bold"),
        Part(clean(file.name)) if file.name != LOOP_LOCK else None,
        Part(say("lock.pid", pid=file.pid)) if file.pid else None,
        Part(catalogue.duration(now - file.taken_at), "muted"),
        muted("lock.session", session=file.session_id[:8]) if file.session_id else None,
    )


def locks(view: Snapshot, now: float) -> list[Line]:
    lines = []
    for found in view.locks:
        lines += [lock(found, now), [Part(words(found.evidence), "muted")]]
    if not view.locks:
        lines.append(no_lock(view))
    return lines


def no_lock(view: Snapshot) -> Line:
    loop = view.loop
    if not (loop and loop.live):
        return [muted("lock.none_idle")]
    who = say("lock.runner") if loop.kind == "runner" else say("lock.session", session=loop.name)
    pid = Part(say("lock.pid", pid=loop.pid)) if loop.pid else None
    return dotted(muted("lock.none"), Part(who), pid)


def cache(view: Snapshot, now: float) -> list[Line]:
    advice = view.cache
    if advice is None or not (advice.observed or advice.recommended):
        is_runner = view.loop is not None and view.loop.kind == "runner"
        return [[muted("cache.runner" if is_runner else "cache.none")]]
    if advice.expires_at is None:
        state = muted("cache.off" if advice.observed == "off" else "cache.none")
    elif advice.expires_at > now:
        state = Part(say("cache.warm", left=advice.expires_at - now), "good")
    else:
        state = muted("cache.cold", at=advice.expires_at)
    at_wakeup = None
    if advice.warm_at_wakeup is not None:
        warm = advice.warm_at_wakeup
        at_wakeup = Part(
            say("cache.wakes_warm" if warm else "cache.wakes_cold"), "good" if warm else "warning"
        )
    lines = [dotted(state, at_wakeup)]
    if advice.recommended and advice.reason:
        keeps = advice.recommended == advice.observed
        verdict = say("cache.keep" if keeps else "cache.use", lifetime=advice.recommended)
        lines.append(
            [
                Part(verdict, "foreground" if keeps else "accent"),
                Part(words(advice.reason), "muted"),
            ]
        )
    if advice.configured and advice.configured != advice.observed:
        lines.append([Part(say("cache.pending", lifetime=advice.configured), "warning")])
    return lines


def cost(spending: Spending) -> str:
    return say("cost.unknown") if spending.cost is None else catalogue.usd(spending.cost)


def money(spending: Spending) -> list[Line]:
    used = spending.tokens
    rate = muted("cost.rate", cost=spending.per_hour) if spending.per_hour else None
    projected = muted("cost.projected", cost=spending.projected) if spending.projected else None
    total = Part(say("cost.total", cost=spending.cost), "foreground bold")
    if spending.cost is None:
        total = Part(say("cost.no_price", model=", ".join(spending.unpriced)), "warning")
    kinds = {
        "in": used.input,
        "out": used.output,
        "read": used.cache_read,
        "write": used.cache_write,
    }
    context = None
    if spending.context is not None:
        window = spending.context_window
        code = "cost.context_of" if window else "cost.context"
        context = muted(code, count=spending.context, share=window and spending.context / window)
    compactions = (
        muted("cost.compactions", count=spending.compactions) if spending.compactions else None
    )
    lines = [
        dotted(total, rate, projected),
        dotted(*(muted(f"cost.{kind}", count=count) for kind, count in kinds.items())),
        dotted(context, compactions),
    ]
    return list(filter(None, lines))


def cycle_cost(found: CycleCost) -> Line:
    return dotted(
        Part(catalogue.clock(found.started_at), "muted"),
        Part(
            say(
                "head.cycle" if found.count <= 1 else "history.summed",
                n=found.number,
                count=found.count,
            )
        ),
        Part(catalogue.duration(found.ended_at - found.started_at)),
        Part(clean(found.task or ""), "accent"),
        Part(catalogue.usd(found.cost)) if found.cost is not None else None,
        muted("history.tokens", count=found.tokens.total) if found.tokens.total else None,
        Part(say("history.cold"), "warning") if found.cold else None,
    )


def guard(reading: GuardReading) -> Line:
    scale = HOUR if reading.name == "max_hours" else 1
    value = None if reading.value is None else reading.value * scale
    near = reading.value is None or reading.value >= reading.limit * _NEARLY
    text = say(f"guard.{reading.name}", value=value, limit=reading.limit * scale)
    tripped = Part(say("guard.tripped"), "warning bold") if reading.tripped else None
    return dotted(Part(text, "warning" if near else "foreground"), tripped)


def tests(found: Tests) -> list[Line]:
    tones = {"passing": "good", "failing": "critical"}
    counts = (
        Part(say(f"tests.{status}", count=count), tones.get(status, "muted") if count else "muted")
        for status, count in found.counts.items()
        if count or status in tones
    )
    lines = [dotted(*counts)]
    if found.disagreeing:
        claimed = ", ".join(say(f"tests.{key}", count=n) for key, n in found.disagreeing.items())
        lines.append([Part(say("tests.disagree", path=found.path, claimed=claimed), "warning")])
    return lines


def test_names(found: Tests) -> list[tuple[str, str]]:
    """Each entry that needs a look, with the reason."""
    regressed = set(found.regressed)
    failing = [c.name for c in found.checks if c.status == "failing" and c.name not in regressed]
    groups = {"removed": found.removed, "regressed": found.regressed, "failing": failing}
    return [(reason, name) for reason, names in groups.items() for name in names]


def note(found: Note) -> list[Line]:
    first = next((line for line in found.text.splitlines() if line.strip()[:1] not in "#"), "")
    title = dotted(Part(clean(found.title)), Part(clean(first).lstrip("-* "), "muted"))
    return [title, *([Part("→ ", "accent"), Part(clean(step))] for step in found.next_steps)]


def job(running: RunningJob, now: float) -> tuple[Line, Line]:
    """What it is, and its age and deadline."""
    found, limit = running.job, None
    if running.deadline:
        code = "job.expires" if found.kind == "monitor" else "job.cut_off"
        left = say(f"{code}_estimated" if running.estimated else code, left=running.deadline - now)
        limit = Part(left, "warning" if found.kind == "command" else "muted")
    name = [Part("◐ ", "good"), Part(clean(found.description) or clean(found.id))]
    kind = [] if found.kind == "command" else [DOT, muted(f"job.{found.kind}")]
    return name + kind, dotted(Part(catalogue.duration(now - found.started_at), "muted"), limit)


def finished_job(found: Job) -> Line:
    ordinary = found.outcome in ORDINARY_ENDS
    sign = Part("✓ ", "muted") if ordinary else Part("✗ ", "critical")
    outcome = Part(say(f"job.{found.outcome}"), "muted" if ordinary else "warning")
    return [sign, *dotted(Part(clean(found.description), "muted"), outcome)]


def checkpoint(row: Checkpoint) -> Line:
    commit = [Part(clean(row.commit[:7]) + " ", "accent")] if row.commit else []
    failed = (
        [Part(say(f"result.{row.result}") + " ", "warning")]
        if row.result in ("failed", "blocked")
        else []
    )
    return [Part(catalogue.clock(row.at) + " ", "muted"), *commit, *failed, Part(clean(row.title))]


def action(entry: AuditEntry) -> Line:
    detail, (label, _, state) = entry.detail, entry.detail.rpartition(" ")
    if entry.action == "task" and state in TASKS:
        detail = f"{label} {say(f'task.{state}')}"
    text = say(f"audit.{entry.action}", detail=detail).strip()
    return [
        Part(catalogue.clock(entry.at) + " ", "muted"),
        Part("◆ ", "warning"),
        Part(text, "muted"),
    ]


def fields(values: dict[str, str]) -> list[Line]:
    """Labelled values, leaving out the empty ones."""
    return [
        [muted(f"detail.{name}"), Part(" "), Part(clean(text))]
        for name, text in values.items()
        if text
    ]


def verbatim(text: str) -> list[Line]:
    return [[Part(line)] for line in clean(text, lines=True).splitlines()]
