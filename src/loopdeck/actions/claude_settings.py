"""Edits `.claude/settings.local.json`, leaving everything else in it as it was."""

import codecs
import json
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from loopdeck.actions import files
from loopdeck.model.message import Refusal, Unreadable
from loopdeck.places import LOCAL_SETTINGS
from loopdeck.sources.claude_settings import Document, parse_settings
from loopdeck.sources.files import decode, encoding_doubts

_EXCLUSION = f"# loopdeck: its hooks name paths of this machine\n/{LOCAL_SETTINGS}\n".encode()


def edited(path: Path, old: bytes, change: Callable[[Document], object]) -> bytes:
    """In the file's own indentation and line ends. One that does not parse is refused."""
    text = decode(old)
    if text.encode() != old.removeprefix(codecs.BOM_UTF8):
        raise Unreadable(path, encoding_doubts(text)[0])
    document, before = parse_settings(path, text), parse_settings(path, text)
    change(document)
    if document == before:
        return old
    indent = re.search(r"\n([ \t]+)\S", text)
    one_line = before and "\n" not in text.strip()
    new = json.dumps(
        document,
        indent=None if one_line else indent[1] if indent else 2,
        separators=(",", ":") if one_line and '": ' not in text else None,
        ensure_ascii=text.isascii() and "\\u" in text,
    )
    new = new.replace("\n", "\r\n" if "\r\n" in text else "\n")
    ending = text[len(text.rstrip()) :] if text.strip() else "\n"
    return (codecs.BOM_UTF8 if old.startswith(codecs.BOM_UTF8) else b"") + (new + ending).encode()


def edit(home: Path, change: Callable[[Document], object], *, drop_if_empty: bool = False) -> None:
    def rewritten(old: bytes) -> bytes | None:
        new = edited(home / LOCAL_SETTINGS, old, change)
        return None if drop_if_empty and new.strip() in (b"", b"{}") else new

    with files.exclusively(home, "settings"):
        existed = (home / LOCAL_SETTINGS).exists()
        files.rewrite(home, LOCAL_SETTINGS, rewritten)
        if existed != (home / LOCAL_SETTINGS).exists():
            _keep_out_of_git(home, wanted=not existed)


def _keep_out_of_git(home: Path, *, wanted: bool) -> None:
    def change(old: bytes) -> bytes:
        rest = old.replace(_EXCLUSION, b"")
        return files.with_line(rest, _EXCLUSION) if wanted else rest

    if (home / ".git").is_dir():
        with suppress(Refusal):
            files.rewrite(home, ".git/info/exclude", change)
