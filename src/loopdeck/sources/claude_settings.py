"""Claude Code's settings files, and loopdeck's hooks in them."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from loopdeck.model.settings import ClaudeSettings, HookState
from loopdeck.places import LOCAL_SETTINGS
from loopdeck.sources.claude_tasks import LIST_VARIABLE
from loopdeck.sources.files import parse_json, read_text, text_of

HOOK_EVENTS = {"UserPromptSubmit": "prompt", "PreToolUse": "pace"}
CACHE_OVERRIDES = ("FORCE_PROMPT_CACHING_5M", "CLAUDE_CODE_PROMPT_CACHE_TTL")
VARIABLES = ("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS", LIST_VARIABLE, *CACHE_OVERRIDES)
_OUR_COMMAND = re.compile(r"o=\$\((.+) -E -P -m loopdeck\.hooks \w+ ")

Document = dict[str, Any]


def hook_command(python: str, name: str) -> str:
    """Users store this text, so later releases must go on answering to it.

    The shell wrapper turns every failure into silence, and -E -P keep the project's own files
    from being imported.
    """
    run = f"{shlex.quote(python)} -E -P -m loopdeck.hooks {name}"
    return f'o=$({run} 2>/dev/null) && printf %s "$o"; exit 0'


def interpreter_of(hook: Any) -> str | None:
    """The Python that `hook` runs, if it is one of loopdeck's."""
    found = _OUR_COMMAND.match(text_of(hook.get("command"))) if isinstance(hook, dict) else None
    return found[1].replace("'\"'\"'", "'").removeprefix("'").removesuffix("'") if found else None


def groups_of(document: Document, event: str) -> Iterator[Document]:
    hooks = document.get("hooks")
    groups = hooks.get(event) if isinstance(hooks, dict) else None
    for group in groups if isinstance(groups, list) else ():
        if isinstance(group, dict) and isinstance(group.get("hooks"), list):
            yield group


def parse_settings(path: Path, text: str | None) -> Document:
    return parse_json(path, text, Document) if text and text.strip() else {}


def read_settings(path: Path) -> Document:
    return parse_settings(path, read_text(path))


def settings_paths(claude: Path, root: Path, home: Path) -> list[Path]:
    """Weakest first."""
    shared = root / ".claude/settings.json"
    return list(
        dict.fromkeys(
            (claude / "settings.json", shared, root / LOCAL_SETTINGS, home / LOCAL_SETTINGS)
        )
    )


def hook_state(documents: list[Document]) -> HookState:
    switches = [doc["disableAllHooks"] for doc in documents if "disableAllHooks" in doc]
    if switches and switches[-1] is True:
        return "disabled"
    for event in HOOK_EVENTS:
        hooks = [
            hook for d in documents for group in groups_of(d, event) for hook in group["hooks"]
        ]
        interpreters = list(filter(None, map(interpreter_of, hooks)))
        if not interpreters:
            return "missing"
        if not any(map(os.path.exists, interpreters)):
            return "moved"
    return "installed"


def summarise(home: Path, documents: list[Document]) -> ClaudeSettings:
    lifetimes = [text_of(doc.get("promptCacheTtl")) for doc in documents]
    env = {
        name: str(value)
        for doc in documents
        if isinstance(doc.get("env"), dict)
        for name, value in doc["env"].items()
        if name in VARIABLES
    }
    lifetime = next(filter(None, reversed(lifetimes)), None)
    return ClaudeSettings(str(home), hook_state(documents), lifetime, env)
