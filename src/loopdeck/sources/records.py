"""The parts of Claude Code's transcript records that loopdeck reads.

The format is not a stable interface, so a field whose type varies is `Any`. Bulky fields are
`Raw` or absent, which lets the decoder skip them.
"""

from datetime import datetime
from typing import Any

from msgspec import Raw, Struct

from loopdeck.model.units import Count

_ABSENT = Raw()


class Input(Struct, gc=False):
    command: Any = None
    file_path: Any = None
    description: Any = None
    timeout: Any = None
    prompt: Any = None
    reason: Any = None
    cron: Any = None
    skill: Any = None
    args: Any = None
    id: Any = None
    task_id: Any = None
    pattern: Any = None
    title: Any = None
    privacy_tags: Any = None
    old_string: Raw = _ABSENT
    new_string: Raw = _ABSENT
    content: Raw = _ABSENT


class Block(Struct, gc=False):
    type: str = ""
    id: str = ""
    name: str = ""
    input: Input | str | None = None
    text: Any = None
    tool_use_id: str = ""
    is_error: Any = None
    content: Raw = _ABSENT


class CacheCreation(Struct, gc=False):
    ephemeral_5m_input_tokens: Count | None = 0
    ephemeral_1h_input_tokens: Count | None = 0


class Usage(Struct, gc=False):
    input_tokens: Count | None = 0
    output_tokens: Count | None = 0
    cache_read_input_tokens: Count | None = 0
    cache_creation_input_tokens: Count | None = 0
    cache_creation: CacheCreation | None = None
    speed: Any = None


class Body(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    stop_reason: str | None = None
    usage: Usage | None = None
    content: list[Block] | str | None = None


class Outcome(Struct, rename="camel", gc=False):
    scheduled_for: Any = None
    clamped_delay_seconds: Any = None
    stopped: Any = None
    id: Any = None
    human_schedule: Any = None
    next_fire_at: Any = None
    recurring: Any = True
    durable: Any = None
    background_task_id: Any = None
    background_output_path: Any = None
    timed_out_after_ms: Any = None
    backgrounded_by_user: Any = None
    status: Any = None
    agent_id: Any = None
    task_id: Any = None
    timeout_ms: Any = None
    persistent: Any = None


class Attachment(Struct, rename="camel", gc=False):
    type: Any = None
    prompt: Any = None
    wakeup: Any = None
    tasks: Any = None
    other_armed: Any = None
    ended: Any = None


class Record(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: Any = None
    timestamp: datetime | None = None
    uuid: Raw = _ABSENT
    cwd: Raw = _ABSENT
    version: Any = None
    entrypoint: Any = None
    is_sidechain: Any = None
    message: Body | str | None = None
    tool_use_result: Outcome | list[Raw] | str | float | bool | None = None
    attachment: Attachment | None = None

    is_meta: Any = None
    is_compact_summary: Any = None
    turn_companion: Any = None
    queue_transcript_only: Any = None
    origin: Any = None
    wakeup_source: Any = None
    scheduled_task_id: Any = None
    scheduled_fire_id: Any = None

    prompt_cache_requested: Any = None
    is_api_error_message: Any = None
    error: Any = None
    quota_limits: Any = None

    task_id: Any = None
    prompt: Any = None
    prompt_submit_ending: Any = None
    compact_metadata: Any = None
    operation: Any = None
    content: Any = None
    query_source: Any = None
