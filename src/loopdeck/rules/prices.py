"""API-equivalent prices."""

import re
from functools import lru_cache

from loopdeck.model.usage import (
    LIFETIME_SECONDS,
    NO_TOKENS,
    WRITE_MULTIPLIER,
    Lifetime,
    ModelFacts,
    Replay,
    Tokens,
    Usage,
)

Models = dict[str, ModelFacts]
_UNKNOWN = ModelFacts()


@lru_cache(maxsize=64)
def _plain_id(model: str) -> str:
    """Without a provider's prefix, a date or a variant such as `[1m]`."""
    return re.sub(r"^.*anthropic[./]|[-@]\d{8}|-v\d+(:\d+)?$|\[\w+\]$", "", model.lower())


def facts_of(model: str, models: Models) -> ModelFacts:
    return models.get(model.lower()) or models.get(_plain_id(model)) or _UNKNOWN


def price(model: str, tokens: Tokens, models: Models) -> float | None:
    facts = facts_of(model, models)
    if facts.input is None or facts.output is None:
        return None if tokens.total else 0.0
    written = tokens.write_5m * WRITE_MULTIPLIER["5m"] + tokens.write_1h * WRITE_MULTIPLIER["1h"]
    read = facts.input / 10 if facts.cache_read is None else facts.cache_read
    dollars = (tokens.input + written) * facts.input + tokens.output * facts.output
    return (dollars + tokens.cache_read * read) / 1e6


def total(costs: list[float | None]) -> float | None:
    """Unknown if any part is."""
    known = [cost for cost in costs if cost is not None]
    return sum(known) if len(known) == len(costs) else None


def cost_of(usage: Usage, models: Models) -> float | None:
    return total([price(model, tokens, models) for model, tokens in usage.items()])


def tokens_of(usage: Usage) -> Tokens:
    tokens = NO_TOKENS
    for more in usage.values():
        tokens = tokens.plus(more)
    return tokens


def as_written(count: int, lifetime: str) -> Tokens:
    return Tokens(write_1h=count) if lifetime == "1h" else Tokens(write_5m=count)


def replayed(replay: Replay, lifetime: Lifetime, delay: int) -> Tokens:
    """The tokens that the same requests would have used under `lifetime`, `delay` apart."""
    read = replay.read + replay.after_a_gap * (lifetime == "1h")
    read += replay.after_a_sleep * (delay <= LIFETIME_SECONDS[lifetime])
    written = replay.written + replay.read + replay.after_a_gap + replay.after_a_sleep - read
    return Tokens(replay.input, replay.output, read).plus(as_written(written, lifetime))
