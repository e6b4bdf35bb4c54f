"""Sends only the cells that changed. Textual would resend each line from its widget's left edge."""

from textual._compositor import ChopsUpdate
from textual.strip import Strip


def trimmed(update: ChopsUpdate) -> ChopsUpdate:
    chops: list[dict[int, Strip | None]] = [{} for _ in update.chops]
    ends: list[list[int]] = [[] for _ in update.chops]
    for y, start, stop in update.spans:
        for end, (x, strip) in zip(update.chop_ends[y], update.chops[y].items(), strict=False):
            if strip is None or end <= start or x >= stop:
                continue
            left, right = max(start - x, 0), min(stop, end) - x
            before, piece, after = strip.crop(0, left), strip.crop(left, right), strip.crop(right)
            if before.text + piece.text + after.text != strip.text:  # it would halve a character
                return update
            chops[y][x + left] = piece
            ends[y].append(x + right)
    return ChopsUpdate(chops, update.spans, ends)
