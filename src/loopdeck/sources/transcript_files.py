"""Where Claude Code keeps a project's transcripts."""

import os
import re
from pathlib import Path

import msgspec

from loopdeck.model.message import Unreadable
from loopdeck.sources.files import MEGABYTE, UNDECODABLE, names_in, opened

_SLUG_LIMIT = 200
_SESSION_ID = re.compile(r"\w[\w.-]*")
_HEAD_LINES = 50


class _Place(msgspec.Struct):
    cwd: str = ""


def slug(folder: str) -> str:
    """Each UTF-16 unit that is not an ASCII letter or digit becomes a dash."""
    return re.sub(r"[^A-Za-z0-9]", lambda m: "--" if ord(m[0]) > 0xFFFF else "-", folder)


def folders_for(projects: Path, root: str) -> list[str]:
    """The folders that may hold sessions started in or below `root`. Slugs are ambiguous."""
    own = slug(root)
    below = (own.rstrip("-") + "-")[:_SLUG_LIMIT]
    renamed = os.environ.get("CLAUDE_CODE_PROJECT_DIR_NAME")
    names = [n for n in names_in(projects) if n in (own, renamed) or n.startswith(below)]
    return [os.path.join(projects, name) for name in names]


def transcripts_in(folder: str) -> list[str]:
    return [f"{folder}/{name}" for name in names_in(folder) if name.endswith(".jsonl")]


def find_transcript(projects: Path, session_id: str) -> str | None:
    """For sessions whose folder is not named after their project."""
    if not _SESSION_ID.fullmatch(session_id):
        return None
    paths = (f"{projects}/{name}/{session_id}.jsonl" for name in names_in(projects))
    return next(filter(os.path.exists, paths), None)


def session_id_of(path: str) -> str:
    return os.path.basename(path).removesuffix(".jsonl")


def subagent_folder(path: str) -> str:
    return path.removesuffix(".jsonl") + "/subagents"


def subagent_transcripts(path: str) -> list[str]:
    walk = os.walk(subagent_folder(path))
    return sorted(f"{top}/{n}" for top, _, names in walk for n in names if n.endswith(".jsonl"))


def started_in(path: str) -> str:
    """A session's working directory, from the first record that names one."""
    try:
        with opened(path) as file:
            for _ in range(_HEAD_LINES):
                try:
                    if cwd := msgspec.json.decode(file.readline(MEGABYTE), type=_Place).cwd:
                        return cwd
                except UNDECODABLE:
                    continue
    except (FileNotFoundError, Unreadable):
        pass
    return ""
