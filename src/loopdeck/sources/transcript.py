"""Turns transcript lines into events."""

import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import msgspec

from loopdeck.model import events as ev
from loopdeck.model.checkpoint import CHECKPOINT_TOOL
from loopdeck.model.markers import state_of
from loopdeck.model.run import Call, CronJob, JobOutcome, Wakeup
from loopdeck.model.units import FAR_FUTURE
from loopdeck.model.usage import Tokens
from loopdeck.sources.files import UNDECODABLE, decode, number_of, text_of
from loopdeck.sources.memory import is_private
from loopdeck.sources.records import Block, Body, Input, Outcome, Record, Usage

NOTIFICATION = "<task-notification>"
PROMPT_LIMIT = 100_000
_DETAIL_LIMIT = 2000
_DECODER = msgspec.json.Decoder(Record)
_NO_USAGE = Usage()
_FINAL = {"end_turn", "stop_sequence", "refusal"}
_LOCAL_OUTPUT = ("<command-name>", "<local-command-", "<bash-")
_JOB_OUTCOMES: dict[str, JobOutcome] = {"completed": "completed", "failed": "failed"}
# JavaScript cuts strings between the halves of an emoji, and strict JSON refuses the result.
_HALF_EMOJI = re.compile(
    r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", flags=re.IGNORECASE
)
# Whatever can say that a task or a test exists, or has got somewhere.
_STANDING = re.compile(
    r"\b(?:cc|pm|cursor)[:：]\w+|\[[ x]\]|~~|[✅✓✔☑]|完了|済|완료|完成|\"(?:passes|status)\": *\S+"
    r"|\| *(?:todo|open|done|completed?|finished|closed|blocked|dropped|cancell?ed)\b"
)

Events = list[ev.Event]


def parse_lines(lines: memoryview) -> Events:
    """The events in whole lines. Their order and content do not depend on how a file is split."""
    events: Events = []
    version = entrypoint = object()
    for record in _records(lines):
        if record is None:
            events.append(ev.Damaged(0.0))
            continue
        translate = _TRANSLATORS.get(record.type)
        if translate is None:
            continue
        at = record.timestamp.timestamp() if record.timestamp else 0.0
        if not 0 < at < FAR_FUTURE:
            at = 0.0
        if (record.version != version or record.entrypoint != entrypoint) and record.cwd:
            version, entrypoint = record.version, record.entrypoint
            events.append(ev.Context(at, _text(record.cwd), text_of(version), text_of(entrypoint)))
        translate(record, at, events)
    return events


def _records(lines: memoryview) -> Iterable[Record | None]:
    try:
        return _DECODER.decode_lines(lines)
    except UNDECODABLE:
        return chain.from_iterable(map(_mended, bytes(lines).split(b"\n")))


def _mended(line: bytes) -> Iterable[Record | None]:
    try:
        return _DECODER.decode_lines(_HALF_EMOJI.sub(lambda m: m[1] or "\ufffd", decode(line)))
    except UNDECODABLE:
        return [None]


def _text(raw: msgspec.Raw) -> str:
    """A field that is a string or a list of text blocks."""
    try:
        value = msgspec.json.decode(decode(bytes(raw)))
    except UNDECODABLE:
        return ""
    if isinstance(value, list):
        return "\n".join(text_of(_get(block, "text")) for block in value)
    return text_of(value)


def _get(value: Any, *keys: str) -> Any:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _tag(text: str, name: str) -> str:
    return text.partition(f"<{name}>")[2].partition(f"</{name}>")[0].strip()


def _prose(content: list[Block] | str | None) -> str:
    if isinstance(content, list):
        return "\n".join(text_of(block.text) for block in content if block.type == "text")
    return content or ""


def _assistant(record: Record, at: float, events: Events) -> None:
    body = record.message
    if not isinstance(body, Body):
        return
    if record.is_api_error_message and not record.is_sidechain:
        resets_at = number_of(_get(record.quota_limits, "resetsAt"))
        text = _prose(body.content)[:_DETAIL_LIMIT]
        events.append(ev.Failed(at, text_of(record.error), text, resets_at))
    if body.model == "<synthetic>":
        return
    # A reply takes a line for each block. Joining them here spares the fold most of its work.
    reply, usage = events[-1] if events else None, body.usage or _NO_USAGE
    if not (
        type(reply) is ev.Reply
        and reply.id == body.id
        and reply.at
        and 0 <= at - reply.until < ev.UNREMARKABLE_GAP
        and (usage.output_tokens or 0) <= reply.tokens.output
    ):
        model = (body.model or "unknown") + "-fast" * (usage.speed == "fast")  # priced apart
        lifetime, aside = text_of(record.prompt_cache_requested), bool(record.is_sidechain)
        reply = ev.Reply(
            at, at, body.id or _text(record.uuid), model, _tokens(usage), lifetime, aside
        )
        events.append(reply)
    reply.until, reply.final = at, body.stop_reason in _FINAL
    for block in body.content if isinstance(body.content, list) else ():
        if block.type == "tool_use":
            reply.calls.append(_call(block, at))
        elif block.type == "text" and block.text:
            reply.said = text_of(block.text)[:300] or reply.said


def _tokens(usage: Usage) -> Tokens:
    split = usage.cache_creation
    short = (split.ephemeral_5m_input_tokens or 0) if split else 0
    hour = (split.ephemeral_1h_input_tokens or 0) if split else 0
    return Tokens(
        usage.input_tokens or 0,
        usage.output_tokens or 0,
        usage.cache_read_input_tokens or 0,
        max((usage.cache_creation_input_tokens or 0) - hour, short),
        hour,
    )


def _call(block: Block, at: float) -> Call:
    given = block.input
    if not isinstance(given, Input):
        return Call(block.id, at, block.name, "")
    if block.name.endswith(CHECKPOINT_TOOL):
        if is_private(given.privacy_tags):
            return Call(block.id, at, block.name, "")
        content = _text(given.content)[:_DETAIL_LIMIT]
        return Call(block.id, at, CHECKPOINT_TOOL, text_of(given.title)[:_DETAIL_LIMIT], content)
    subject = (
        given.command
        or given.file_path
        or given.cron
        or given.skill
        or given.task_id
        or given.id
        or given.pattern
    )
    return Call(
        block.id,
        at,
        block.name,
        text_of(subject)[:_DETAIL_LIMIT],
        text_of(given.description or given.reason)[:_DETAIL_LIMIT],
        text_of(given.prompt or given.args)[:PROMPT_LIMIT],
        given.timeout and number_of(given.timeout, 1000),
        block.name == "Edit" and text_of(subject).endswith((".md", ".json")) and _rewords(given),
    )


def _rewords(edit: Input) -> bool:
    """Picking a task up or putting it down is no more than that."""

    def standing(raw: msgspec.Raw) -> list[str]:
        found = _STANDING.findall(_text(raw).lower())
        return ["open" if state_of(word) in ("todo", "wip") else word for word in found]

    return bool(edit.old_string) and standing(edit.old_string) == standing(edit.new_string)


def _user(record: Record, at: float, events: Events) -> None:
    if not isinstance(record.message, Body):
        return
    content = record.message.content
    results = [b for b in content if b.type == "tool_result"] if isinstance(content, list) else []
    for block in results:
        outcome = record.tool_use_result
        if isinstance(outcome, Outcome) and not record.is_sidechain:
            events += _effects(outcome, block.tool_use_id, at)
        error = _text(block.content)[-_DETAIL_LIMIT:] if block.is_error else None
        events.append(ev.Returned(at, block.tool_use_id, error))
    if not (results or record.is_sidechain or record.turn_companion or record.is_compact_summary):
        _prompt(record, _prose(content)[:PROMPT_LIMIT].strip(), at, events)


def _effects(outcome: Outcome, call_id: str, at: float) -> Iterator[ev.Event]:
    if outcome.scheduled_for is not None:
        if due := number_of(outcome.scheduled_for, 1000):
            delay = number_of(outcome.clamped_delay_seconds)
            yield ev.Scheduled(at, call_id, due, round(delay) if delay else None)
        elif outcome.stopped:
            yield ev.Stopped(at)
    elif job_id := outcome.background_task_id:
        moved = bool(outcome.timed_out_after_ms or outcome.backgrounded_by_user)
        path = text_of(outcome.background_output_path)
        yield ev.JobStarted(at, call_id, text_of(job_id), "command", path, moved)
    elif outcome.status == "async_launched":
        yield ev.JobStarted(at, call_id, text_of(outcome.agent_id or outcome.task_id), "subagent")
    elif outcome.task_id and outcome.timeout_ms is not None:
        timeout = None if outcome.persistent else number_of(outcome.timeout_ms, 1000)
        yield ev.JobStarted(at, call_id, text_of(outcome.task_id), "monitor", timeout=timeout)
    elif outcome.id and (outcome.human_schedule or outcome.next_fire_at):
        due = number_of(outcome.next_fire_at, 1000)
        yield ev.CronCreated(
            at, call_id, text_of(outcome.id), due, bool(outcome.recurring), bool(outcome.durable)
        )


def _prompt(record: Record, text: str, at: float, events: Events) -> None:
    from_person = _get(record.origin, "kind") == "human"
    if text.startswith(NOTIFICATION):
        _job_endings(text, at, events, notifies=False)
        if not record.queue_transcript_only:
            events.append(ev.Prompt(at, "notification", ""))
    elif record.wakeup_source or record.scheduled_task_id:
        job_id, fire_id = text_of(record.scheduled_task_id), text_of(record.scheduled_fire_id)
        events.append(ev.Prompt(at, "wakeup", _as_typed(text), False, job_id, fire_id))
    elif text.startswith("[Request interrupted by user"):
        events.append(ev.Interrupted(at))
    elif text.startswith("Stop hook feedback"):
        events.append(ev.Continued(at))
    elif record.is_meta:
        events.append(ev.Prompt(at, "aside", text))
    elif from_person or not text.startswith(_LOCAL_OUTPUT):
        events.append(ev.Prompt(at, "typed", _as_typed(text), from_person))


def _as_typed(text: str) -> str:
    if text.startswith("<command-") and (name := _tag(text, "command-name")):
        return f"/{name.removeprefix('/')} {_tag(text, 'command-args')}".strip()
    return text


def _job_endings(text: str, at: float, events: Events, *, notifies: bool) -> None:
    for notice in text.split(NOTIFICATION)[1:]:
        outcome: JobOutcome
        if _tag(notice, "event").startswith("[Monitor expired"):
            outcome = "expired"
        elif (status := _tag(notice.partition("<event>")[0], "status")) in ("", "running"):
            continue
        elif status == "killed" and _tag(notice, "summary").endswith("time limit"):
            outcome = "time_limit"
        else:
            outcome = _JOB_OUTCOMES.get(status, "stopped")
        events.append(ev.JobEnded(at, _tag(notice, "task-id"), outcome, notifies))


def _system(record: Record, at: float, events: Events) -> None:
    if record.is_sidechain:
        return
    if record.subtype == "turn_duration":
        events.append(ev.TurnEnded(at))
    elif record.subtype == "scheduled_task_fire":
        prompt = text_of(record.prompt)[:PROMPT_LIMIT]
        events.append(ev.Fired(at, _text(record.uuid), text_of(record.task_id), prompt))
    elif record.subtype == "compact_boundary":
        context = number_of(_get(record.compact_metadata, "postTokens"))
        events.append(ev.Compacted(at, int(context) if context else None))
    elif record.prompt_submit_ending:
        reason = text_of(_get(record.prompt_submit_ending, "ending", "reason"))
        events.append(ev.PromptBlocked(at, reason))


def _attachment(record: Record, at: float, events: Events) -> None:
    found = record.attachment
    if found and found.type == "queued_command":
        _job_endings(text_of(found.prompt), at, events, notifies=False)
    elif found and found.type == "session_cron_carry":
        wakeup = None
        if due := number_of(_get(found.wakeup, "scheduledFor"), 1000):
            prompt, reason = (text_of(found.wakeup.get(key)) for key in ("prompt", "reason"))
            wakeup = Wakeup(due, prompt[:PROMPT_LIMIT], reason[:_DETAIL_LIMIT], armed_at=at)
        crons = [
            CronJob(
                text_of(job.get("id")),
                text_of(job["cron"]),
                text_of(job.get("prompt"))[:PROMPT_LIMIT],
                at,
                recurring=bool(job.get("recurring")),
            )
            for job in _list(found.tasks) + _list(found.other_armed)
            if _get(job, "cron")
        ]
        events.append(ev.Carried(at, wakeup, crons, list(map(text_of, _list(found.ended)))))


def _queue_operation(record: Record, at: float, events: Events) -> None:
    if record.operation != "enqueue":
        events.append(ev.Dequeued(at))
    elif (content := text_of(record.content)).startswith(NOTIFICATION):
        _job_endings(content, at, events, notifies=True)
    else:
        events.append(ev.Queued(at, content[:PROMPT_LIMIT].strip() or None))


def _api_request(record: Record, at: float, events: Events) -> None:
    if text_of(record.query_source).startswith(("repl_main_thread", "sdk")):
        events.append(ev.Requested(at))


_TRANSLATORS: dict[str, Callable[[Record, float, Events], None]] = {
    "assistant": _assistant,
    "user": _user,
    "system": _system,
    "attachment": _attachment,
    "queue-operation": _queue_operation,
    "api-request": _api_request,
    "cost-state": lambda _record, at, events: events.append(ev.Exited(at)),
}
