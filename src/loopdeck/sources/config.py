"""loopdeck's settings and themes. A bad key is reported and costs only itself."""

import re
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec.structs import asdict, replace

from loopdeck.model.message import Message, Problem, Unreadable, msg
from loopdeck.model.settings import DEFAULTS, Display, Files, Guards, Settings, Theme, Thresholds
from loopdeck.model.units import Amount, Count
from loopdeck.model.usage import ModelFacts
from loopdeck.sources.files import MEGABYTE, names_in, read_text

S = TypeVar("S", bound=msgspec.Struct)
Table = dict[str, Any]

BUILT_IN_THEMES = Path(__file__).parent.parent / "themes"
_SECTIONS: dict[str, type[msgspec.Struct]] = {
    "files": Files,
    "alerts": Thresholds,
    "guards": Guards,
}
_WIDE_SPACE = re.compile(r"""("[^"\n]*"|'[^'\n]*'|#.*)|[\u3000\u00a0]""")
_COLOUR = re.compile(
    r"#[0-9a-fA-F]{6}|default|(bright_)?(black|red|green|yellow|blue|magenta|cyan|white)"
)


class _Model(msgspec.Struct):
    input: Amount | None = None
    output: Amount | None = None
    cache_read: Amount | None = None
    context_window: Count | None = None


def tidy_toml(text: str) -> str:
    return _WIDE_SPACE.sub(lambda found: found[1] or " ", text)


def parse_toml(path: Path, text: str) -> Table:
    import tomllib

    try:
        return _lowered(tomllib.loads(tidy_toml(text)))
    except RecursionError:
        raise Unreadable(path, msg("file.too_deep")) from None
    except ValueError as error:
        raise Unreadable(path, msg("file.bad_toml", error=str(error))) from None


def _lowered(table: Table) -> Table:
    return {k.lower(): _lowered(v) if isinstance(v, dict) else v for k, v in table.items()}


def _valid(table: Any, shape: type[S], name: str, faults: list[Message]) -> Table:
    if not isinstance(table, dict):
        faults.append(msg("config.not_a_table", key=name))
        return {}
    valid = {}
    for key, value in table.items():
        full = f"{name}.{key}".lstrip(".")
        if key not in shape.__struct_fields__:
            faults.append(msg("config.unknown_key", key=full))
            continue
        given = value.lower() if isinstance(value, str) and shape is Display else value
        try:
            valid[key] = getattr(msgspec.convert({key: given}, shape), key)
        except msgspec.ValidationError as error:
            cause = str(error).partition(" - at ")[0].replace(" | null", "")
            faults.append(msg("config.bad_value", key=full, error=cause))
    return valid


def _tighter(user: Guards, project: Table) -> Guards:
    limits = asdict(user)
    for key, value in project.items():
        choose = max if isinstance(value, bool) else min
        limits[key] = value if limits[key] is None else choose(limits[key], value)
    return Guards(**limits)


def _apply(settings: Settings, table: Table, faults: list[Message], *, trusted: bool) -> Settings:
    loose = {key: table[key] for key in table if key not in (*_SECTIONS, "models")}
    display = replace(settings.display, **_valid(loose, Display, "", faults))
    given = {n: _valid(table.get(n, {}), shape, n, faults) for n, shape in _SECTIONS.items()}
    models = dict(settings.models)
    if not isinstance(table.get("models", {}), dict):
        faults.append(msg("config.not_a_table", key="models"))
    else:
        for model, facts in table.get("models", {}).items():
            valid = _valid(facts, _Model, f"models.{model}", faults)
            models[model] = replace(models.get(model, ModelFacts()), **valid)
    thresholds = replace(settings.alerts, **given["alerts"])
    if settings.guards.pause_on_plateau:  # a longer plateau would loosen the user's guard
        cycles = min(thresholds.plateau_cycles, settings.alerts.plateau_cycles)
        thresholds = replace(thresholds, plateau_cycles=cycles)
    return Settings(
        display=display,
        files=replace(settings.files, **given["files"]),
        alerts=thresholds,
        guards=_tighter(settings.guards, given["guards"]),
        models=models,
        user_models=models if trusted else settings.user_models,
        guards_unreadable=settings.guards_unreadable
        or any(fault.params["key"].startswith("guard") for fault in faults),
    )


def read_settings(user: Path, project: Path | None = None) -> tuple[Settings, list[Problem]]:
    settings, problems = DEFAULTS, []
    for path in filter(None, (user, project)):
        faults: list[Message] = []
        text = None
        try:
            if text := read_text(path, MEGABYTE):
                table = parse_toml(path, text)
                if table.pop("version", 1) != 1:
                    faults.append(msg("config.bad_value", key="version", error="Expected 1"))
                settings = _apply(settings, table, faults, trusted=path == user)
        except Unreadable as error:
            faults.append(error.cause)
            if "guards" in (text or "").lower():
                settings = replace(settings, guards_unreadable=True)
        problems += [Problem("config", str(path), fault) for fault in faults]
    return settings, problems


def theme_files(folder: Path) -> dict[str, Path]:
    names = (name for name in names_in(folder) if name.lower().endswith(".toml"))
    return {name.lower().removesuffix(".toml"): folder / name for name in names}


def read_theme(path: Path) -> Theme:
    try:
        theme = msgspec.convert(parse_toml(path, read_text(path, MEGABYTE) or ""), Theme)
    except msgspec.ValidationError as error:
        raise Unreadable(path, msg("file.wrong_shape", error=str(error))) from None
    for key, value in asdict(theme).items():
        if isinstance(value, str) and not _COLOUR.fullmatch(value):
            raise Unreadable(path, msg("config.bad_colour", key=key, value=value))
    return theme
