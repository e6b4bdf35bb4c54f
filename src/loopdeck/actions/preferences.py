"""The cache lifetime, the budget and the theme."""

import codecs
import os
import re
from pathlib import Path
from typing import Any

from loopdeck import places
from loopdeck.actions import claude_settings, files
from loopdeck.actions.store import audit
from loopdeck.model.message import Message, Refusal, Unreadable, msg
from loopdeck.model.picture import Snapshot
from loopdeck.model.usage import Lifetime
from loopdeck.sources import config, processes
from loopdeck.sources.claude_settings import CACHE_OVERRIDES, Document
from loopdeck.sources.files import decode

ENV_FILE = "env.local"
_EXPORT = b"export ENABLE_PROMPT_CACHING_1H=1"


def set_cache(view: Snapshot, lifetime: Lifetime | None) -> Message:
    """`None` goes back to Claude Code's own choice."""

    def change(document: Document) -> None:
        if lifetime:
            document["promptCacheTtl"] = lifetime
        else:
            document.pop("promptCacheTtl", None)

    claude_settings.edit(Path(view.claude.home), change)
    audit(Path(view.project), "cache", view.loop, lifetime or "auto")
    if lifetime is None:
        return msg("done.cache_auto")
    pid = view.loop.pid if view.loop and view.loop.liveness == "alive" else None
    launch = processes.launch_of(pid, CACHE_OVERRIDES) if pid else None
    env = (launch.env if launch else {}) | view.claude.env
    force, chosen = (env.get(name) for name in CACHE_OVERRIDES)
    forced = "5m" if force in ("1", "true") else chosen
    if forced and forced != lifetime:
        variable = CACHE_OVERRIDES[forced == chosen]
        return msg("done.cache_overridden", lifetime=lifetime, variable=variable)
    return msg("done.cache", lifetime=lifetime)


def export_hour_cache(root: Path) -> Message:
    def change(old: bytes) -> bytes:
        assigned = re.findall(rb"(?m)^[ \t]*(?:export +)?ENABLE_PROMPT_CACHING_1H=[^\r\n]*", old)
        if assigned and assigned[-1].strip() == _EXPORT:
            return old
        return files.with_line(old, _EXPORT + b"\n")

    files.rewrite(root, ENV_FILE, change)
    return msg("done.env_file", path=ENV_FILE)


def _set_key(root: Path, name: str, keys: tuple[str, ...], value: object) -> None:
    """Comments and layout survive. `None` removes the key."""
    import tomlkit

    def change(old: bytes) -> bytes:
        config.parse_toml(root / name, decode(old))  # refuses a broken file, naming the line
        text = config.tidy_toml(old.decode("utf-8-sig", errors="surrogateescape"))
        try:
            document = tomlkit.parse(text)
        except ValueError as error:  # its limits are tighter than tomllib's
            raise Unreadable(root / name, msg("file.bad_toml", error=str(error))) from None
        table: Any = document
        for depth, wanted in enumerate(keys, 1):
            if not isinstance(table, dict):
                raise Refusal("config.not_a_table", key=keys[0])
            key = next((key for key in table if key.lower() == wanted), wanted)
            if depth < len(keys):
                table = table.setdefault(key, tomlkit.table())
            elif value is None:
                table.pop(key, None)
            else:
                table[key] = value
        new = tomlkit.dumps(document) if old else "version = 1\n" + tomlkit.dumps(document)
        bom = codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b""
        return bom + new.encode(errors="surrogateescape")

    files.rewrite(root, name, change)


def set_budget(view: Snapshot, typed: str) -> Message:
    amount = re.fullmatch(r"\$?(\d{1,6}(?:\.\d+)?)", typed.strip())
    root, dollars = Path(view.project), float(amount[1]) if amount else None
    if not dollars and typed.strip().lower() != "off":
        raise Refusal("cli.bad_budget", text=typed)
    _set_key(root, places.PROJECT_CONFIG, ("guards", "max_cost_usd"), dollars)
    audit(root, "budget", view.loop, f"${dollars:.2f}" if dollars else "off")
    ceiling = config.read_settings(Path(places.user_config()))[0].guards.max_cost_usd
    if ceiling and (dollars is None or dollars > ceiling):
        return msg("done.budget_capped", limit=ceiling)
    return msg("done.budget", limit=dollars) if dollars else msg("done.budget_off")


def save_theme(name: str) -> Message:
    path = Path(os.path.realpath(places.user_config()))  # often a link into the user's dotfiles
    with files.refusing(str(path)):
        path.parent.mkdir(parents=True, exist_ok=True)
    _set_key(path.parent, path.name, ("theme",), name)
    return msg("done.theme", name=name)
