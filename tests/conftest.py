import os
import time

import pytest
from hypothesis import HealthCheck, settings

from loopdeck.text import use_language
from support import World

settings.register_profile(
    "quick",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=int(os.environ.get("EXAMPLES", 100)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")

_INHERITED = (
    "CLAUDE",
    "ANTHROPIC",
    "HARNESS",
    "GIT_",
    "LC_",
    "LANG",
    "TMUX",
    "BASH_",
    "TEXTUAL_DR",
)
_TERMINAL = ("NO_COLOR", "VISUAL", "EDITOR", "VTE_VERSION")


@pytest.fixture(autouse=True)
def world(tmp_path, monkeypatch):
    """Every test gets a scratch home and project, and none of the machine's own settings."""
    for name in list(os.environ):
        if name.startswith(_INHERITED) or name in _TERMINAL or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    home = tmp_path.resolve()
    (home / "tmp").mkdir()
    for name, value in {
        "HOME": home,
        "TMPDIR": home / "tmp",
        "CLAUDE_CONFIG_DIR": home / "claude",
        "XDG_CONFIG_HOME": home / "config",
        "XDG_CACHE_HOME": home / "cache",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        "TERM": "xterm-256color",
        "COLORTERM": "truecolor",
    }.items():
        monkeypatch.setenv(name, str(value))
    time.tzset()
    use_language("en")
    world = World(home)
    yield world
    world.close()
