"""The user's editor and clipboard."""

import os
import shlex
import subprocess
from contextlib import suppress
from pathlib import Path

from loopdeck.model.message import Message, msg

_COLON_STYLE = {"code": ["-g"], "cursor": ["-g"], "codium": ["-g"], "subl": [], "zed": [], "hx": []}


def edit(path: Path, line: int) -> Message | None:
    """Why the editor could not be run, if it could not."""
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    try:
        command = shlex.split(editor)
        options = _COLON_STYLE.get(os.path.basename(command[0]))
        place = [f"+{line}", str(path)] if options is None else [*options, f"{path}:{line}"]
        subprocess.run([*command, *place], check=False)
    except (OSError, ValueError, IndexError) as error:
        cause = error.strerror if isinstance(error, OSError) else None
        return msg("launch.failed", program=editor, error=cause or str(error))
    return None


def copy_in_tmux(text: str) -> None:
    """By default tmux ignores a program's own request to set the clipboard."""
    if os.environ.get("TMUX"):
        with suppress(OSError, subprocess.SubprocessError):
            command = ["tmux", "load-buffer", "-w", "-"]
            subprocess.run(command, input=text.encode(), capture_output=True, timeout=2)
