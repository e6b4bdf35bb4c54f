"""A plan's headings, list items and lines of text, leaving out what is never a task."""

import re
import zlib
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Literal, NamedTuple

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.rules_block import StateBlock

LINE_COUNT_LIMIT = 100_000
NESTING_LIMIT = 40
_HEADING = re.compile(r"#{1,6}[ \t]")
_ITEM_OR_ROW = re.compile(r"[-*+][ \t]+\S|\|")
_SENTINEL = ("", "# end")


class TooDeep(Exception):
    def __init__(self, line: int) -> None:
        self.line = line


class Block(NamedTuple):
    kind: Literal["heading", "item", "text"]
    line: int  # from 0
    depth: int  # a heading's level, or how many list items lie around it
    text: str


def split_lines(text: str) -> list[str]:
    """Stops one line past the limit."""
    return re.split(r"\r\n|\r|\n", text, maxsplit=LINE_COUNT_LIMIT)


def _comment(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """Markdown's own HTML rule would also swallow a table that follows `<details>`."""
    if not state.src.startswith("<!--", state.bMarks[start] + state.tShift[start]):
        return False
    closing = (
        n for n in range(start, end) if "-->" in state.src[state.bMarks[n] : state.eMarks[n]]
    )
    last = next(closing, end - 1)
    first_line = state.src[state.bMarks[start] : state.eMarks[start]]
    if last == start and not first_line.rstrip().endswith("-->"):
        return False  # text follows the comment
    if not silent:
        state.line = last + 1
    return True


def _ends_quote(state: "StateBlock", start: int, end: int, silent: bool) -> bool:
    """A quote ends with its last `>`, or each would be scanned to the end of the file."""
    return silent


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    parser = MarkdownIt("zero", {"maxNesting": 2 * NESTING_LIMIT + 4})
    parser.enable(["fence", "blockquote", "hr", "list", "heading"])
    parser.disable(["inline", "text_join"])
    parser.block.ruler.before("heading", "comment", _comment, {"alt": ["paragraph", "blockquote"]})
    parser.block.ruler.before("heading", "ends_quote", _ends_quote, {"alt": ["blockquote"]})
    return parser


def _parse(lines: tuple[str, ...]) -> tuple[list[Block], bool]:
    """The blocks, and whether every fence and comment was closed."""
    blocks: list[Block] = []
    depth, previous, item_line = 0, "", -1
    for token in _parser().parse("\n".join(lines + _SENTINEL)):
        if token.level > 2 * NESTING_LIMIT and token.map:  # markdown-it would skip the rest
            raise TooDeep(token.map[0])
        if token.type.startswith("list_item"):
            depth += token.nesting
            item_line = token.map[0] if token.map else -1
        elif token.type == "heading_open":
            level = len(token.markup)
        elif token.type == "inline" and token.map:
            if previous == "heading_open":
                blocks.append(Block("heading", token.map[0], level, token.content))
            else:
                for line, text in enumerate(token.content.split("\n"), token.map[0]):
                    kind: Literal["item", "text"] = "item" if line == item_line else "text"
                    blocks.append(Block(kind, line, depth, text.strip()))
        previous = token.type
    closed = bool(blocks) and blocks[-1].line > len(lines)
    return blocks[:-1] if closed else blocks, closed


def _section_ends(lines: list[str], start: int) -> list[int]:
    """Lines at which parsing can start afresh. Chosen by content, so an edit moves few of them."""
    return [
        number
        for number, line in enumerate(lines[start + 1 :], start + 1)
        if _HEADING.match(line)
        or (_ITEM_OR_ROW.match(line) and zlib.crc32(line.encode(errors="replace")) % 64 == 0)
    ] + [len(lines)]


def _after_front_matter(lines: list[str]) -> int:
    if lines[0].strip() == "---" and len(lines) > 1 and re.match(r"[\w-]+\s*:", lines[1]):
        closing = (n for n, line in enumerate(lines) if n and line.strip() in ("---", "..."))
        return next(closing, -1) + 1
    return 0


class BlockReader:
    """Remembers the sections of the last plan it read, and parses only those that are new."""

    def __init__(self) -> None:
        self._sections: dict[tuple[str, ...], tuple[list[Block], bool]] = {}
        self.unclosed = False

    def read(self, lines: list[str]) -> Iterator[Block]:
        known, self._sections = self._sections, {}
        start = _after_front_matter(lines)
        ends = _section_ends(lines, start)
        index = 0
        while index < len(ends):
            step = 1
            while True:
                section = tuple(lines[start : ends[index]])
                try:
                    blocks, closed = self._sections[section] = known.get(section) or _parse(section)
                except TooDeep as error:
                    raise TooDeep(start + error.line) from None
                if closed or index == len(ends) - 1:
                    break
                index, step = min(index + step, len(ends) - 1), step * 2
            for kind, line, depth, text in blocks:
                yield Block(kind, start + line, depth, text)
            self.unclosed = not closed
            start, index = ends[index], index + 1
