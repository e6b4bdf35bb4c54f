"""Tokens, and what they cost."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct
from msgspec.structs import astuple

Lifetime = Literal["5m", "1h"]
LIFETIME_SECONDS: dict[str, int] = {"5m": 300, "1h": 3600}
WRITE_MULTIPLIER: dict[str, float] = {"5m": 1.25, "1h": 2.0}


class Tokens(Struct, frozen=True, array_like=True, gc=False):
    input: int = 0
    output: int = 0
    cache_read: int = 0
    write_5m: int = 0
    write_1h: int = 0

    @property
    def cache_write(self) -> int:
        return self.write_5m + self.write_1h

    @property
    def total(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def plus(self, other: Tokens) -> Tokens:
        return Tokens(
            self.input + other.input,
            self.output + other.output,
            self.cache_read + other.cache_read,
            self.write_5m + other.write_5m,
            self.write_1h + other.write_1h,
        )

    def minus(self, other: Tokens) -> Tokens:
        return self.plus(Tokens(*(-count for count in astuple(other))))


NO_TOKENS = Tokens()
Usage = dict[str, Tokens]  # by model


def add_usage(total: Usage, more: Usage) -> Usage:
    for model, tokens in more.items():
        total[model] = total.get(model, NO_TOKENS).plus(tokens)
    return total


class Replay(Struct, array_like=True):
    """One model's tokens on the main conversation, by how a cache lifetime would treat them."""

    input: int = 0
    output: int = 0
    read: int = 0  # under either lifetime
    written: int = 0  # under either lifetime
    after_a_gap: int = 0  # read under 1h, written again under 5m
    after_a_sleep: int = 0  # read if the lifetime outlasts the pacing


class ModelFacts(Struct, frozen=True):
    """Prices in dollars per million tokens. Any of them may be unknown."""

    input: float | None = None
    output: float | None = None
    cache_read: float | None = None
    context_window: int | None = None


_OPUS_4 = ModelFacts(15, 75, 1.5)
_OPUS_4_5 = ModelFacts(5, 25, 0.5)
_SONNET_4 = ModelFacts(3, 15, 0.3)

# A window is listed only where Claude Code reports one for the plain id. Most ids run with
# either of two windows, and the transcript does not say which.
KNOWN_MODELS: dict[str, ModelFacts] = {
    "claude-opus-4": _OPUS_4,
    "claude-opus-4-1": _OPUS_4,
    "claude-opus-4-5": _OPUS_4_5,
    "claude-opus-4-6": _OPUS_4_5,
    "claude-opus-4-7": _OPUS_4_5,
    "claude-opus-4-8": _OPUS_4_5,
    "claude-opus-5": _OPUS_4_5,
    "claude-opus-5-5": ModelFacts(4, 20, 0.2),
    "claude-opus-5-6": ModelFacts(4, 20, 0.2, 1_000_000),
    "claude-fable-5": ModelFacts(10, 50, 1),
    "claude-fable-5-1": ModelFacts(10, 50, 0.25),
    "claude-fable-5-2": ModelFacts(8, 40, 0.2),
    "claude-sonnet-4": _SONNET_4,
    "claude-sonnet-4-5": _SONNET_4,
    "claude-sonnet-4-6": _SONNET_4,
    "claude-sonnet-5-6": ModelFacts(2, 10, 0.1),
    "claude-haiku-4-5": ModelFacts(1, 5, 0.1),
    "claude-haiku-5-5": ModelFacts(0.1, 0.5, 0.01),
}
