"""The output of `cycle begin`, `cycle end` and `resume-pack`, written for a model."""

import json
from collections.abc import Iterator

from msgspec.structs import asdict

from loopdeck.model.cycle import End, ResumePack, Sleep
from loopdeck.model.message import Message, msg
from loopdeck.text import clean, contract, describe, say, words
from loopdeck.text.contract import Json

Step = ResumePack | Sleep | End
_STOP = {"stop": True}


def _wakeup(step: Sleep) -> Json:
    reason = say("pack.reason", done=step.cycles_done, max=step.max_cycles, task=step.task)
    return {"delaySeconds": step.delay, "prompt": step.prompt, "reason": reason, "noop": False}


def as_text(step: Step) -> str:
    if isinstance(step, Sleep):
        call = json.dumps(_wakeup(step), ensure_ascii=False)
        return say("pack.sleep", done=step.cycles_done, max=step.max_cycles, call=call)
    if isinstance(step, End):
        why = msg(f"ending.{step.outcome}")
        return say("pack.end", why=why, done=step.cycles_done, call=json.dumps(_STOP))
    return "\n".join(_pack(step))


def refusal_text(why: Message) -> str:
    return say("pack.refused", why=why)


def refusal_json(why: Message) -> Json:
    return {"schema": contract.SCHEMA, "action": "refused", "code": why.code, "message": words(why)}


def _section(name: str, lines: list[str], **params: object) -> Iterator[str]:
    if lines := list(filter(None, lines)):
        yield from ("", f"## {say(f'pack.{name}', **params)}", *lines)


def _bullets(texts: list[str]) -> list[str]:
    return [f"- {clean(text)}" for text in texts]


def _quoted(text: str) -> list[str]:
    """So that a file's own headings cannot pass for the pack's."""
    return [f"> {line}" for line in clean(text, lines=True).splitlines()]


def _pack(pack: ResumePack) -> Iterator[str]:
    code = "pack.title_cycle" if pack.cycle else "pack.title"
    yield f"# {say(code, n=pack.cycle, max=pack.max_cycles)}"
    if task := pack.task:
        lines = [
            clean(f"{task.id or ''} {task.title}".strip()),
            say("pack.where", path=pack.plan, line=task.line),
            task.phase and say("pack.phase", phase=task.phase),
            say("pack.dod", dod=task.dod) if task.dod else say("pack.no_dod"),
            ", ".join(task.depends) and say("pack.depends", names=", ".join(task.depends)),
        ]
        yield from _section("task", lines)
    else:
        yield from _section("task", [say("pack.no_task")])
    if terms := pack.contract:
        non_goals = [say("pack.non_goal", goal=goal) for goal in terms.non_goals]
        yield from _section("contract", _bullets(terms.checks + non_goals), status=terms.status)
    rows = [f"{describe.plain(describe.checkpoint(row))}: {row.text}" for row in pack.checkpoints]
    yield from _section("checkpoints", _bullets(rows))
    yield from _section("failing", _bullets(pack.failing_tests), count=pack.failing_count)
    if note := pack.note:
        steps = [say("pack.next_step", step=step) for step in note.next_steps]
        lines = _quoted(f"{note.title}\n{note.text}") + _bullets(steps)
        yield from _section("note", lines, path=note.path)
    yield from _section(
        "commits", _bullets([f"{(c.commit or '')[:7]} {c.title}" for c in pack.commits])
    )
    if pack.init_script is not None:
        yield from _section("init", [say("pack.init_hint"), *_quoted(pack.init_script)])
    yield from _section("rules", _bullets([say("pack.rule_tests"), say("pack.rule_one_task")]))


def as_json(step: Step) -> Json:
    head: Json = {"schema": contract.SCHEMA}
    if isinstance(step, Sleep):
        return head | {
            "action": "schedule",
            "cycles_done": step.cycles_done,
            "schedule_wakeup": _wakeup(step),
        }
    if isinstance(step, End):
        return head | {
            "action": "end",
            "reason": step.outcome,
            "message": say(f"ending.{step.outcome}"),
            "cycles_done": step.cycles_done,
        }
    return head | {
        "action": "work",
        "cycle": step.cycle,
        "max_cycles": step.max_cycles,
        "plan": step.plan,
        "task": contract.task(step.task) if step.task else None,
        "contract": asdict(step.contract) if step.contract else None,
        "checkpoints": list(map(contract.checkpoint, step.checkpoints)),
        "failing_tests": step.failing_tests,
        "failing_count": step.failing_count,
        "progress": asdict(step.note) if step.note else None,
        "commits": list(map(contract.checkpoint, step.commits)),
        "init_sh": step.init_script,
        "rules": [say("pack.rule_tests"), say("pack.rule_one_task")],
    }
