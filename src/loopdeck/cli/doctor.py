"""Checks what loopdeck depends on. `None` marks a finding that is neither good nor bad."""

import os
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from loopdeck import places
from loopdeck.actions.setup import SKILL
from loopdeck.model.message import Message, msg
from loopdeck.snapshot.reader import Reader
from loopdeck.snapshot.themes import read_themes
from loopdeck.sources.claude_settings import hook_command
from loopdeck.watch.events import Watcher


def examine(root: Path) -> Iterator[tuple[bool | None, Message]]:
    reader = Reader(root)
    view, claude = reader.read(), reader.context.claude
    reader.save()
    yield True, msg("doctor.project", path=view.project)
    yield _finding("claude", (claude / "projects").is_dir() or None, path=str(claude))
    yield _finding("registry", (claude / "sessions").is_dir() or None)
    yield _finding("git", bool(reader.repository()) or None)
    plan = view.plan
    yield _finding(
        "plan", bool(plan) or None, path=plan and plan.path, count=plan and len(plan.tasks)
    )
    hooks = view.claude.hooks
    yield {"installed": True, "missing": None}.get(hooks, False), msg(f"doctor.hooks_{hooks}")
    yield _finding("hook_runs", _hook_runs(), python=sys.executable)
    yield _finding("skill", Path(view.claude.home, SKILL).is_file() or None)
    cache = places.cache_dir()
    existing = next(folder for folder in (Path(cache), *Path(cache).parents) if folder.exists())
    yield _finding("cache", os.access(existing, os.W_OK), path=cache)
    watcher = Watcher(lambda: None)
    watcher.follow(reader.watched())
    watcher.close()
    yield _finding("events", watcher.is_reliable or None)
    for problem in view.problems + read_themes(view.settings.display.theme)[1]:
        yield False, msg("file.problem", path=problem.path, cause=problem.message)


def _finding(name: str, fine: bool | None, **params: object) -> tuple[bool | None, Message]:
    return fine, msg(f"doctor.{name}" if fine else f"doctor.no_{name}", **params)


def _hook_runs() -> bool:
    """Runs the command that setup would write, never the one in the project's settings."""
    command = ["/bin/sh", "-c", hook_command(sys.executable, "check")]
    return subprocess.run(command, input=b"", capture_output=True).stdout == b"ok"
