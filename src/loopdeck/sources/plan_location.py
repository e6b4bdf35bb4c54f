"""Which file is the plan, by the plugin's rules."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from loopdeck.model.message import Unreadable, msg
from loopdeck.sources.files import MEGABYTE, inside, names_in, read_json, read_text, text_of

MANIFEST = "plans/manifest.json"
ACTIVE_PLAN = ".claude/state/active-plan.json"
HARNESS_CONFIG = ".claude-code-harness.config.yaml"
_NAMES = ("Plans.md", "plans.md", "PLANS.md", "PLANS.MD")


class _Manifest(Struct):
    plans: dict[str, Any]


class _Active(Struct):
    active_plan: str | None = None


def locate_plan(root: Path, name: str | None = None, file: str | None = None) -> Path:
    """Where the plan is, or would be. `name` and `file` are what a loop was started with."""
    if file := file or os.environ.get("HARNESS_PLAN_FILE"):
        return inside(root, file)
    active = read_json(root / ACTIVE_PLAN, _Active) or _Active()
    name = name or os.environ.get("HARNESS_PLAN_NAME") or active.active_plan or "default"
    manifest = read_json(root / MANIFEST, _Manifest)
    if manifest or name != "default":
        entry = manifest.plans.get(name) if manifest else None
        path = text_of(entry.get("path") if isinstance(entry, dict) else entry)
        if not path:
            raise Unreadable(root / MANIFEST, msg("plan.unknown_name", name=name))
        if not (found := _relative(root, path)).exists():
            raise Unreadable(found, msg("file.missing"))
        return found
    folder = _relative(root, _plans_directory(root))
    present = [name for name in names_in(folder) if name.lower() == "plans.md"]
    preferred = [name for name in _NAMES if name in present]
    return inside(root, folder / (*preferred, *present, _NAMES[0])[0])


def _relative(root: Path, path: str) -> Path:
    if os.path.isabs(path) or ".." in Path(path).parts:
        raise Unreadable(path, msg("file.outside"))
    return inside(root, path)


def _plans_directory(root: Path) -> str:
    config = read_text(root / HARNESS_CONFIG, MEGABYTE) or ""
    value = r"""(?:"([^"\n]*)"|'([^'\n]*)'|([^#\r\n]*))"""
    found = re.search(rf"(?m)^plansDirectory[ \t]*:[ \t]*{value}", config)
    return (found and "".join(filter(None, found.groups())).strip()) or "."
