"""Files that are derived from the source. A test fails when one is out of date."""

import re
from pathlib import Path

import polib

from loopdeck.text.catalogue import LOCALES
from loopdeck.text.english import ENGLISH
from loopdeck.ui.keys import ACTIONS

JAPANESE = LOCALES / "ja/LC_MESSAGES/loopdeck.po"
SCREEN = Path(__file__).parents[2] / "docs/screen.md"
_KEY_TABLE = re.compile(r"(?s)(?<=<!-- keys -->\n).*(?=<!-- /keys -->)")


def catalogue():
    """An entry whose English has changed keeps its translation, marked fuzzy."""
    old, new = polib.pofile(str(JAPANESE)), polib.POFile(wrapwidth=0)
    new.metadata, known = old.metadata, {entry.msgctxt: entry for entry in old}
    for code, english in ENGLISH.items():
        entry = known.get(code) or polib.POEntry(msgctxt=code, msgid=english)
        entry.fuzzy, entry.msgid = entry.fuzzy or entry.msgid != english, english
        new.append(entry)
    return new


def key_table():
    rows = (f"| `{'` `'.join(a.shown_keys.split())}` | {a.title} |\n" for a in ACTIONS)
    return "| Key | Action |\n|---|---|\n" + "".join(rows)


def files():
    japanese = catalogue()
    return {
        JAPANESE: str(japanese).encode(),
        JAPANESE.with_suffix(".mo"): japanese.to_binary(),
        SCREEN: _KEY_TABLE.sub(lambda _: key_table(), SCREEN.read_text()).encode(),
    }


if __name__ == "__main__":
    for path, content in files().items():
        path.write_bytes(content)
