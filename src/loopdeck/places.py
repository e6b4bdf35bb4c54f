"""Where things are. The hook imports this before it knows there is work, so: `os` only."""

import os

STATE = ".claude/state/loopdeck"
CONTROLS = f"{STATE}/controls.json"
AUDIT_LOG = f"{STATE}/audit.jsonl"
CHECKPOINT_LOG = f"{STATE}/checkpoints.jsonl"
LEDGER = f"{STATE}/cycle.json"
LOCKS = ".claude/state/locks"
RUNNER = ".claude/state/codex-loop"
PROJECT_CONFIG = ".claude/loopdeck.toml"
LOCAL_SETTINGS = ".claude/settings.local.json"


def _folder(variable: str, default: str) -> str:
    return os.path.abspath(os.environ.get(variable) or os.path.expanduser(default))


def claude_dir() -> str:
    return _folder("CLAUDE_CONFIG_DIR", "~/.claude")


def config_dir() -> str:
    return os.path.join(_folder("XDG_CONFIG_HOME", "~/.config"), "loopdeck")


def user_config() -> str:
    return os.path.join(config_dir(), "config.toml")


def cache_dir() -> str:
    return os.path.join(_folder("XDG_CACHE_HOME", "~/.cache"), "loopdeck")


def memory_database() -> str:
    home = _folder("HARNESS_MEM_HOME", "~/.harness-mem")
    return _folder("HARNESS_MEM_DB_PATH", os.path.join(home, "harness-mem.db"))


def enclosing(start: str) -> list[str]:
    """`start` and its ancestors, as far as the top of its working tree."""
    found = [os.path.realpath(start)]
    while not is_working_tree(found[-1]) and found[-1] != os.sep:
        found.append(os.path.dirname(found[-1]))
    return found


def is_working_tree(folder: str) -> bool:
    return os.path.exists(os.path.join(folder, ".git"))


def project_root(start: str) -> str:
    """The working tree around `start`; without git, the nearest folder that looks like one."""
    folders = enclosing(start)
    if is_working_tree(folders[-1]):
        return folders[-1]
    # The .claude in a home folder is Claude Code's own and marks no project.
    homes = {os.path.realpath(path) for path in (os.path.expanduser("~"), claude_dir() + "/..")}
    for folder in folders:
        marks = ("Plans.md",) if folder in homes else ("Plans.md", ".claude")
        if any(os.path.exists(os.path.join(folder, mark)) for mark in marks):
            return folder
    return folders[0]


def belongs_to(root: str, folder: str) -> bool:
    """Whether `folder` is in the project, and not in another working tree nested inside it."""
    return bool(folder) and "\0" not in folder and root in enclosing(folder)
