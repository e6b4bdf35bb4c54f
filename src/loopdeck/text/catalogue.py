"""Looks a message up in the chosen language and fills it in.

A parameter is written `{name}` or `{name:style}`. The styles are `duration`, `countdown`,
`clock`, `usd`, `tokens`, `lines`, and `one|many` for a word that follows a count.
"""

import os
import string
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from loopdeck.model.message import Message
from loopdeck.model.units import DAY, HOUR, MINUTE
from loopdeck.text.english import ENGLISH
from loopdeck.text.safe import clean, is_legacy_locale

LOCALES = Path(__file__).parent / "locale"
_translate: Callable[[str, str], str] | None = None


def use_language(language: str) -> None:
    """`en`, `ja`, or `auto` for the locale's."""
    global _translate
    if language == "auto":
        names = ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG")
        language = next(filter(None, map(os.environ.get, names)), "en")
    _translate = None
    if language.startswith("ja") and not is_legacy_locale():
        import gettext

        _translate = gettext.translation("loopdeck", LOCALES, ["ja"]).pgettext


def say(code: str, /, **params: object) -> str:
    template = _translate(code, ENGLISH[code]) if _translate else ENGLISH[code]
    return _FORMATTER.vformat(template, (), params) if params else template


def words(message: Message) -> str:
    return say(message.code, **message.params)


def duration(seconds: float) -> str:
    whole = max(int(seconds), 0)
    if whole < MINUTE:
        return say("unit.seconds", seconds=whole)
    if whole < HOUR:
        return say("unit.minutes", minutes=whole // MINUTE)
    if whole < 2 * DAY:
        return say("unit.hours", hours=whole // HOUR, minutes=whole % HOUR // MINUTE)
    return say("unit.days", days=whole // DAY)


def countdown(seconds: float) -> str:
    minutes, rest = divmod(max(int(seconds + 0.999), 0), MINUTE)
    if minutes < 60:
        return f"{minutes:02}:{rest:02}"
    return f"{minutes // 60}:{minutes % 60:02}:{rest:02}"


def clock(moment: float) -> str:
    """Local time, with the date where it could be mistaken."""
    is_near = abs(moment - time.time()) < 18 * HOUR
    return time.strftime("%H:%M" if is_near else "%m-%d %H:%M", time.localtime(moment))


def usd(dollars: float) -> str:
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def tokens(count: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{suffix}"
    return f"{count:.0f}"


_STYLES: dict[str, Callable[[float], str]] = {
    style.__name__: style for style in (duration, countdown, clock, usd, tokens)
}


class _Formatter(string.Formatter):
    def format_field(self, value: Any, style: str) -> str:
        if value is None:
            return "?"
        if isinstance(value, Message):
            return words(value)
        if isinstance(value, str):
            return clean(value, lines=style == "lines")
        if "|" in style:
            return style.split("|")[0 if value == 1 else 1]
        return _STYLES[style](value) if style in _STYLES else format(value, style)


_FORMATTER = _Formatter()
