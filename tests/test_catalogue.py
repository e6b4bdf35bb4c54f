import re
import string
from pathlib import Path
from typing import get_args

import pytest

import loopdeck
from loopdeck.model import checkpoint, control, loop, picture, plan, process, run
from loopdeck.snapshot.themes import read_themes
from loopdeck.text.english import ENGLISH
from loopdeck.text.safe import ASCII
from loopdeck.ui.keys import ACTIONS
from rig import generated

SOURCE = "".join(path.read_text() for path in Path(loopdeck.__file__).parent.rglob("*.py"))


def test_generated_files_are_current():
    stale = [
        path.name for path, content in generated.files().items() if path.read_bytes() != content
    ]
    assert stale == [], "run scripts/generate"


def test_every_message_is_in_japanese_with_the_same_parameters():
    def fields(text):
        return {
            (name, style)
            for _, name, style, _ in string.Formatter().parse(text)
            if name and "|" not in style
        }

    for entry in generated.catalogue():
        assert entry.translated() and fields(entry.msgstr) == fields(entry.msgid), entry.msgctxt


def test_every_code_in_the_source_has_a_message():
    groups = "|".join({code.partition(".")[0] for code in ENGLISH})
    named = set(re.findall(rf'"((?:{groups})\.[a-z_-]+)"', SOURCE))
    assert {
        code for code in named if not code.endswith((".json", ".toml", ".begin", ".end"))
    } <= ENGLISH.keys()


@pytest.mark.parametrize(
    ("group", "names"),
    [
        ("state", get_args(loop.LoopState)),
        ("ending", {*get_args(run.Ending), *get_args(control.Outcome)} - {"lost"}),
        ("kind", get_args(run.Kind)),
        ("job", get_args(run.JobOutcome)),
        ("task", plan.STATES),
        ("verdict", get_args(process.Verdict)),
        ("audit", get_args(control.Action)),
        ("guard", get_args(control.Guard)),
        ("source", get_args(checkpoint.Source)),
        ("plateau", get_args(picture.PlateauKind)),
        ("title", sorted(set(re.findall(r'_alert\(\s*"(\w+)"', SOURCE)))),
        ("key", [action.name for action in ACTIONS]),
        ("footer", [action.name for action in ACTIONS if action.footer]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_value_has_a_message(group, names):
    assert names and {f"{group}.{name}" for name in names} <= ENGLISH.keys()


def test_english_can_be_shown_in_ascii():
    assert "".join(ENGLISH.values()).translate(ASCII).isascii()


def test_the_built_in_themes_load():
    themes, problems = read_themes("dark")
    assert (sorted(themes), problems) == (
        ["colour-blind", "dark", "high-contrast", "light", "terminal"],
        [],
    )
