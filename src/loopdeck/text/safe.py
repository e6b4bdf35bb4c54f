"""Text from files is data: it may not move the cursor, restyle, or reorder anything."""

import os
import re
import sys

_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)")
_INVISIBLE = re.compile("[\u061c\u200e\u200f\u202a-\u202e\u2066-\u2069]")
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")

# Each stands in for one cell, so that nothing moves.
ASCII = str.maketrans(
    {
        **dict.fromkeys("╭╮╰╯┌┐└┘┏┓┗┛├┤┬┴┼♯", "+"),
        **dict.fromkeys("─—–▔▁╸╺", "-"),
        **dict.fromkeys("│┃▏▕▎▊", "|"),
        **dict.fromkeys("━▅▆", "="),
        **dict.fromkeys("█▇▀", "#"),
        **dict.fromkeys("▂▃▄░·", "."),
        **dict.fromkeys("▌▸→⏎", ">"),
        **dict.fromkeys("●◆", "*"),
        **dict.fromkeys("✗⊘×", "x"),
        **dict.fromkeys("“”", '"'),
        **dict(zip("○◐✓▲‖■…≈↑↓▒╳", "o~v!=#~~^v:X", strict=True)),
    }
)


def clean(text: str, *, lines: bool = False) -> str:
    """Inert text on one line, or with its line breaks if `lines`."""
    if text.isprintable():
        return text
    text = _INVISIBLE.sub("", _SEQUENCE.sub("", text.replace("\r\n", "\n").replace("\r", "\n")))
    text = _CONTROL.sub("\ufffd", text).replace("\t", " ")
    return text if lines else " ".join(filter(None, map(str.strip, text.split("\n"))))


def for_tmux(text: str) -> str:
    """tmux expands `#(`, `#{` and `#[`, and a doubled `#` would show doubled everywhere else."""
    return clean(text).replace("#", "♯")


def is_legacy_locale() -> bool:
    """Whether the locale says that the terminal does not speak UTF-8."""
    # Under the C locale, Python turns on its UTF-8 mode and overwrites LC_CTYPE.
    names = ("LC_ALL", "LANG") if sys.flags.utf8_mode else ("LC_ALL", "LC_CTYPE", "LANG")
    locale = next(filter(None, map(os.environ.get, names)), "utf8")
    return "utf8" not in locale.lower().replace("-", "")
