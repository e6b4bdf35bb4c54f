"""Fitting lines of text to terminal cells."""

import re

from rich.cells import cell_len, set_cell_size

from loopdeck.text.describe import DOT, Line, Part

_SPARKS = "▁▂▃▄▅▆▇█"
# A line can break after a space, or after any CJK character that no closing mark follows.
_PIECE = re.compile(r"[^\s\u2e80-\ud7ff\uff00-\uffef]+\s*|.[、。，）」』！？ー:]*\s*")


def width_of(line: Line) -> int:
    return sum(cell_len(part.text) for part in line)


def gap(width: int) -> Part:
    return Part(" " * width)


def shortened(line: Line, width: int) -> Line:
    if width_of(line) <= width:
        return line
    if width < 1:
        return []
    kept: Line = []
    room = width - 1
    for text, tone in line:
        if cell_len(text) >= room:
            return [*kept, Part(set_cell_size(text, room).rstrip(" ·") + "…", tone)]
        kept.append(Part(text, tone))
        room -= cell_len(text)
    return kept


def fit(left: Line, right: Line, width: int, filler: Part | None = None) -> Line:
    """Exactly `width` cells. The left gives way first, but keeps at least half."""
    if right:
        right = shortened(right, max(width - width_of(left) - 1, width // 2))
    room = width - width_of(right)
    left = shortened(left, room - bool(right))
    fill = filler or Part(" ")
    return [*left, Part(fill.text * (room - width_of(left)), fill.tone), *right]


def wrap(line: Line, width: int, indent: int = 0) -> list[Line]:
    if width_of(line) <= width or width <= indent + 2:
        return [line]
    lines: list[Line] = [[]]
    used = 0
    for number, (text, tone) in enumerate(line):
        # An item of a dotted list moves to the next line whole.
        whole = number and line[number - 1] == DOT and cell_len(text) <= width - indent
        for word in [text] if whole or Part(text, tone) == DOT else _PIECE.findall(text):
            too_long = cell_len(word.rstrip()) > width - indent
            for piece in word if too_long else [word]:
                if used + cell_len(piece.rstrip()) > width and piece != DOT.text:
                    lines.append([gap(indent)])
                    used = indent
                lines[-1].append(Part(piece, tone))
                used += cell_len(piece)
    return [_trimmed(wrapped) for wrapped in lines]


def _trimmed(line: Line) -> Line:
    while line and not line[-1].text.strip(" ·"):
        line = line[:-1]
    return [*line[:-1], Part(line[-1].text.rstrip(), line[-1].tone)] if line else line


def bar(shares: list[tuple[float, str]], width: int) -> Line:
    """Each share in its tone, and the rest as a thin line."""
    line, used, total = [], 0, 0.0
    for number, (share, tone) in enumerate(shares):
        total += max(share, 0)
        cells = min(max(round(total * width) - used, share > 0), width - used)
        line.append(Part("━×"[number > 0] * cells, tone))
        used += cells
    return [*line, Part("─" * (width - used), "border")]


def sparkline(values: list[float]) -> str:
    top = max(values, default=0) or 1
    return "".join(_SPARKS[round(value / top * (len(_SPARKS) - 1))] for value in values)


def column_cell(share: float, row: int, rows: int) -> str:
    """One cell of a vertical bar, counting rows from the bottom."""
    eighths = max(round(share * rows * len(_SPARKS)), 1) - row * len(_SPARKS)
    return " " if eighths <= 0 else _SPARKS[min(eighths, len(_SPARKS)) - 1]
