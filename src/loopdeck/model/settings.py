"""loopdeck's own settings, and those of Claude Code that matter to it."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from loopdeck.model.units import Positive
from loopdeck.model.usage import KNOWN_MODELS, ModelFacts

Cycles = Annotated[int, Meta(ge=1, le=10**6)]


class Display(Struct, frozen=True):
    theme: str = "dark"
    language: Literal["auto", "en", "ja"] = "auto"
    ascii: bool = False
    bell: bool = True
    notifications: bool = True


class Files(Struct, frozen=True):
    tests: str | None = None
    progress: str | None = None


class Thresholds(Struct, frozen=True):
    overdue_seconds: Positive = 90
    silent_minutes: Positive = 20
    pause_forgotten_hours: Positive = 8
    job_deadline_minutes: Positive = 5
    plateau_cycles: Annotated[int, Meta(ge=2, le=100)] = 3
    forget_after_hours: Positive = 24


class Guards(Struct, frozen=True):
    max_cost_usd: Positive | None = None
    max_cycles: Cycles | None = None
    max_hours: Positive | None = None
    pause_on_plateau: bool = False
    pause_when_plan_done: bool = False


class Settings(Struct, frozen=True):
    display: Display = Display()
    files: Files = Files()
    alerts: Thresholds = Thresholds()
    guards: Guards = Guards()
    models: dict[str, ModelFacts] = {}
    # Without the project's own figures, which must not be able to loosen a guard.
    user_models: dict[str, ModelFacts] = {}
    guards_unreadable: bool = False


DEFAULTS = Settings(models=KNOWN_MODELS, user_models=KNOWN_MODELS)

HookState = Literal["installed", "missing", "moved", "disabled"]


class ClaudeSettings(Struct, frozen=True):
    home: str  # the folder whose local settings the session loads
    hooks: HookState = "missing"
    cache_lifetime: str | None = None
    env: dict[str, str] = {}


class Theme(Struct, frozen=True, forbid_unknown_fields=True):
    background: str
    foreground: str
    muted: str
    border: str
    selection: str
    accent: str
    good: str
    warning: str
    critical: str
    dark: bool = True
