"""The built-in themes and the user's. A bad one spoils nothing else."""

from pathlib import Path

from loopdeck import places
from loopdeck.model.message import Problem, Unreadable, msg
from loopdeck.model.settings import Theme
from loopdeck.sources import config


def read_themes(chosen: str) -> tuple[dict[str, Theme], list[Problem]]:
    themes, problems = {}, []
    for folder in (config.BUILT_IN_THEMES, Path(places.config_dir(), "themes")):
        try:
            files = config.theme_files(folder)
        except Unreadable as error:
            problems.append(Problem("config", error.path, error.cause))
            continue
        for name, path in files.items():
            try:
                themes[name] = config.read_theme(path)
            except Unreadable as error:
                problems.append(Problem("config", error.path, error.cause))
    if chosen not in themes and not problems:
        unknown = msg("config.unknown_theme", name=chosen, names=", ".join(themes))
        problems.append(Problem("config", places.user_config(), unknown))
    return themes, problems
