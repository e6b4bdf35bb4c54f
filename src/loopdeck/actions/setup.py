"""Installs and removes the hooks, the /loopdeck skill, and the permissions that it needs."""

import os
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import msgspec

from loopdeck import places
from loopdeck.actions import claude_settings, files
from loopdeck.actions.store import audit, editing_controls
from loopdeck.model.message import Message, Refusal, Unreadable, msg
from loopdeck.sources import stored
from loopdeck.sources.claude_settings import (
    HOOK_EVENTS,
    Document,
    groups_of,
    hook_command,
    interpreter_of,
)
from loopdeck.sources.files import decode, read_bytes

SKILL_FOLDER = ".claude/skills/loopdeck"
SKILL = f"{SKILL_FOLDER}/SKILL.md"
_RECEIPT = f"{places.STATE}/setup.json"
_TEMPLATES = Path(__file__).parent / "templates"
_SKILL_MARK = b"Written by `loopdeck setup`"
_OUR_RULE = re.compile(r"Skill\(loopdeck\)|Bash\(.*loopdeck'? (?:cycle|resume-pack) \*\)")
_CONTAINERS = (*(("hooks", event) for event in HOOK_EVENTS), ("permissions", "allow"))
_YEAR = 365 * 86400  # the default time-out would end a hold after 30 s


class _Receipt(msgspec.Struct, kw_only=True):
    """What was there before setup, so that removal takes out only what setup added."""

    version: Literal[1] = 1
    had_file: bool = False
    containers: list[str] = []
    rules: list[str] = []


def program() -> str:
    """The absolute command that runs this loopdeck, quoted for a shell."""
    for script in (Path(sys.executable).with_name("loopdeck"), Path(sys.argv[0]).absolute()):
        if script.name == "loopdeck" and script.is_file():
            return shlex.quote(str(script))
    return f"{shlex.quote(sys.executable)} -P -m loopdeck"


def permission_rules() -> list[str]:
    return ["Skill(loopdeck)", *(f"Bash({program()} {c} *)" for c in ("cycle", "resume-pack"))]


def _hook_groups(status_message: str) -> dict[str, Document]:
    prompt, pace = (
        {"type": "command", "command": hook_command(sys.executable, name)}
        for name in HOOK_EVENTS.values()
    )
    return {
        "UserPromptSubmit": {
            "hooks": [prompt | {"timeout": _YEAR, "statusMessage": status_message}]
        },
        "PreToolUse": {"matcher": "ScheduleWakeup", "hooks": [pace]},
    }


def changes(home: Path) -> list[Message]:
    """What `install` does, for the operator to agree to."""
    return [
        msg("setup.change_file", path=str(home / places.LOCAL_SETTINGS)),
        *(
            msg(f"setup.change_{name}", command=hook_command(sys.executable, name))
            for name in HOOK_EVENTS.values()
        ),
        *(msg("setup.change_rule", rule=rule) for rule in permission_rules()),
        msg("setup.change_skill", path=SKILL),
    ]


def _list_at(document: Document, outer: str, inner: str) -> list[Any]:
    table = document.setdefault(outer, {})
    found = table.setdefault(inner, []) if isinstance(table, dict) else None
    if not isinstance(found, list):
        raise Refusal("setup.odd_settings", key=f"{outer}.{inner}")
    return found


def _take_out(document: Document, receipt: _Receipt) -> None:
    for event in HOOK_EVENTS:
        for group in list(groups_of(document, event)):
            kept = [hook for hook in group["hooks"] if not interpreter_of(hook)]
            if group["hooks"] and not kept:
                document["hooks"][event].remove(group)
            group["hooks"] = kept
    permissions = document.get("permissions")
    if isinstance(permissions, dict) and isinstance(permissions.get("allow"), list):
        permissions["allow"] = [
            rule
            for rule in permissions["allow"]
            if not _OUR_RULE.fullmatch(str(rule)) or rule in receipt.rules
        ]


def _receipt(home: Path) -> _Receipt | None:
    with suppress(Unreadable):
        return stored.read_stored(home / _RECEIPT, _Receipt)
    return None


def _before_setup(home: Path, document: Document) -> _Receipt:
    hooks = (hook for group in groups_of(document, "PreToolUse") for hook in group["hooks"])
    if any(map(interpreter_of, hooks)):
        return _receipt(home) or _Receipt()
    present: list[str] = [outer for outer in ("hooks", "permissions") if outer in document]
    tables = {outer: document[outer] for outer in present if isinstance(document[outer], dict)}
    allowed = tables.get("permissions", {}).get("allow")
    return _Receipt(
        had_file=(home / places.LOCAL_SETTINGS).exists(),
        containers=present
        + [inner for outer, inner in _CONTAINERS if inner in tables.get(outer, ())],
        rules=[r for r in allowed if _OUR_RULE.fullmatch(str(r))]
        if isinstance(allowed, list)
        else [],
    )


def install(home: Path, status_message: str) -> list[Message]:
    """Safe to repeat, and mends hooks whose loopdeck has moved. Returns what it left alone."""

    def put_in(document: Document) -> None:
        receipt = _before_setup(home, document)
        _take_out(document, receipt)
        for event, group in _hook_groups(status_message).items():
            _list_at(document, "hooks", event).append(group)
        allowed = _list_at(document, "permissions", "allow")
        allowed += [rule for rule in permission_rules() if own_skill and rule not in allowed]
        files.write(home, _RECEIPT, msgspec.json.encode(receipt))

    # Somebody else's skill of the same name must neither be overwritten nor gain permissions.
    own_skill = _SKILL_MARK in (read_bytes(home / SKILL) or _SKILL_MARK)
    claude_settings.edit(home, put_in)
    audit(home, "setup")
    if not own_skill:
        return [msg("setup.other_skill", path=SKILL)]
    skill = decode((_TEMPLATES / "SKILL.md").read_bytes()).replace("{loopdeck}", program())
    try:
        files.write(home, f"{SKILL_FOLDER}/.gitignore", files.IGNORE_ALL)
        files.write(home, SKILL, skill.encode())
    except Refusal as refusal:  # the hooks work without it
        return [refusal.message]
    return []


def remove(root: Path, home: Path) -> None:
    """Releases any hold, then takes out what `install` added."""
    if os.path.lexists(root / places.CONTROLS):
        with editing_controls(root) as controls:
            controls.runs.clear()
    receipt = _receipt(home) or _Receipt()

    def restore(document: Document) -> None:
        before = repr(document)
        _take_out(document, receipt)
        for outer, inner in _CONTAINERS if repr(document) != before else ():
            table = document.get(outer)
            if isinstance(table, dict):
                if table.get(inner) == [] and inner not in receipt.containers:
                    del table[inner]
                if not table and outer not in receipt.containers:
                    del document[outer]

    if b"loopdeck" in (read_bytes(home / places.LOCAL_SETTINGS) or b""):
        claude_settings.edit(home, restore, drop_if_empty=not receipt.had_file)
        audit(home, "remove")
    files.delete(home, _RECEIPT)
    if _SKILL_MARK in (read_bytes(home / SKILL) or b""):
        files.delete(home, SKILL)
        files.delete(home, f"{SKILL_FOLDER}/.gitignore")
        files.delete_if_empty(home, SKILL_FOLDER)
        files.delete_if_empty(home, os.path.dirname(SKILL_FOLDER))


def write_starter_plan(root: Path, path: Path) -> None:
    with suppress(files.Changed):  # one has appeared meanwhile
        name = os.path.relpath(path, root)
        files.write(root, name, (_TEMPLATES / "Plans.md").read_bytes(), replacing=b"")
