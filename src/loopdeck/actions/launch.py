"""Starts Claude Code with settings that suit a loop, changing no file."""

import os
import shlex
import shutil
import signal
import subprocess
from pathlib import Path
from typing import NoReturn

from loopdeck.actions.setup import program
from loopdeck.model.message import Refusal
from loopdeck.model.settings import ClaudeSettings
from loopdeck.sources.claude_settings import CACHE_OVERRIDES

_SPLIT_COLUMNS = "46"


def environment(claude: ClaudeSettings, background_limit: float | None) -> dict[str, str]:
    env = {name: value for name, value in os.environ.items() if name not in CACHE_OVERRIDES}
    # The weakest switch, so that `loopdeck cache` still works, unless a setting would beat it.
    env["ENABLE_PROMPT_CACHING_1H"] = "1"
    if claude.cache_lifetime not in (None, "1h"):
        env["CLAUDE_CODE_PROMPT_CACHE_TTL"] = "1h"
    if background_limit:
        for name in ("BASH_DEFAULT_TIMEOUT_MS", "BASH_MAX_TIMEOUT_MS"):
            env[name] = str(round(background_limit * 1000))
    return env


def become_claude(
    root: Path, arguments: list[str], env: dict[str, str], *, split: bool
) -> NoReturn:
    claude = shutil.which("claude")
    if claude is None:
        raise Refusal("launch.no_claude")
    if split:
        _open_cockpit(root)
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores them, and exec passes that on
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execve(claude, ["claude", *arguments], env)
    except OSError as error:
        raise Refusal("launch.failed", program=claude, error=error.strerror) from error


def _open_cockpit(root: Path) -> None:
    if not os.environ.get("TMUX"):
        raise Refusal("launch.no_tmux")
    # A new pane has the tmux server's environment, not this one.
    names = [
        n for n in os.environ if n == "CLAUDE_CONFIG_DIR" or n.startswith(("XDG_", "HARNESS_PLAN"))
    ]
    settings = [f"{name}={os.environ[name]}" for name in names]
    cockpit = ["env", *settings, *shlex.split(program()), "-C", str(root)]
    beside = ["-t", os.environ["TMUX_PANE"]] if "TMUX_PANE" in os.environ else []
    command = [
        "tmux",
        "split-window",
        "-h",
        "-d",
        "-l",
        _SPLIT_COLUMNS,
        *beside,
        shlex.join(cockpit),
    ]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    except OSError as error:
        raise Refusal("launch.failed", program="tmux", error=error.strerror) from error
    if done.returncode:
        raise Refusal("launch.failed", program="tmux", error=done.stderr.strip())
