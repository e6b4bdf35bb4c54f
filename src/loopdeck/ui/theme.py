"""Turns a theme file's colours into styles."""

import re
from functools import lru_cache

from msgspec.structs import asdict
from rich.cells import cell_len
from rich.segment import Segment
from rich.style import Style
from textual.color import Color
from textual.filter import LineFilter
from textual.theme import BUILTIN_THEMES
from textual.theme import Theme as TextualTheme

from loopdeck.model.settings import Theme
from loopdeck.text.safe import ASCII

FALLBACK = "dark"
TERMINAL = "terminal"


@lru_cache(maxsize=256)
def style_of(theme: Theme, tone: str, selected: bool) -> Style:
    colour, _, weight = tone.partition(" ")
    # A palette that has no colour of its own for these still has the attributes.
    inverted = selected and theme.selection == "default"
    return Style(
        color=theme.foreground if inverted else getattr(theme, colour),
        bgcolor=theme.selection if selected else theme.background,
        bold=bool(weight) or None,
        dim=(colour == "muted" and theme.muted == "default" and not inverted) or None,
        reverse=inverted or weight == "reverse" or None,
    )


def for_textual(name: str, theme: Theme) -> TextualTheme:
    """For what Textual draws: the background, and the veil behind a dialog."""
    css = {
        key: value if value.startswith("#") else f"ansi_{value}"
        for key, value in asdict(theme).items()
        if isinstance(value, str)
    }
    is_ansi = any(value.startswith("ansi_") for value in css.values())
    return TextualTheme(
        name=f"loopdeck-{name.encode().hex()}",
        primary=css["accent"],
        secondary=css["muted"],
        accent=css["accent"],
        success=css["good"],
        warning=css["warning"],
        error=css["critical"],
        foreground=css["foreground"],
        background=css["background"],
        surface=css["background"],
        panel=css["background"],
        boost="ansi_default" if is_ansi else None,
        dark=theme.dark,
        ansi=is_ansi,
        variables=dict(BUILTIN_THEMES["ansi-dark"].variables) if is_ansi else {},
    )


class AsciiFilter(LineFilter):
    """Replaces the cockpit's own signs, and with `everything`, any other text as well."""

    def __init__(self, *, everything: bool) -> None:
        super().__init__()
        self._everything = everything

    def apply(self, segments: list[Segment], background: Color) -> list[Segment]:
        return [Segment(self._plain(text), style, control) for text, style, control in segments]

    def _plain(self, text: str) -> str:
        text = text.translate(ASCII)
        if text.isascii() or not self._everything:
            return text
        return "".join(
            piece if piece.isascii() else "?" * cell_len(piece)
            for piece in re.split(r"([^\x00-\x7f]+)", text)
        )
