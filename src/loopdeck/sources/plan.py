"""Reads a plan: which of its rows, items and headings are tasks."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from loopdeck.model.markers import MARKER, STATUS_CELL, state_of
from loopdeck.model.message import Message, msg
from loopdeck.model.plan import PlanText, Task
from loopdeck.sources import plan_lines, plan_tables
from loopdeck.sources.files import encoding_doubts
from loopdeck.sources.plan_blocks import (
    LINE_COUNT_LIMIT,
    NESTING_LIMIT,
    Block,
    BlockReader,
    TooDeep,
    split_lines,
)

LINE_LENGTH_LIMIT = 50_000
DEPENDENCY_LIMIT = 200_000
_PHASE_LIMIT = 300  # characters, since every task carries its phase
_LEGEND = re.compile(
    r"\W*+(?:(?:(?:task|status|markers?)[ -])*(?:legend|markers?)(?: used| in use)?"
    r"|(?:task |status )key"
    r"|(?:ステータス|マーカー|状態|の|상태|마커|状态|标记| )*(?:凡例|범례|图例)"
    r"|マーカー(?:一覧|説明)?)"
    r"\W*(?:[(（].*)?",
    re.IGNORECASE,
)
_INLINE_COMMENT = re.compile(r"(`[^`]*`)|<!--.*?(?:-->|$)")
_TICKET = re.compile(r"([A-Z]{1,20})-\d{1,20}[:：]")
_SERIES = re.compile(r"[A-Za-z]+(?:-\d|\d{3})")  # T001 or UI-2, unlike a step's 1 or T2
_CONFLICT = re.compile(r"^(?:<{7}|>{7})(?: |\r?$)", re.MULTILINE)
# Each replacement is one character, so that a marker's column is its column in the file.
_LOOKALIKES = (("\u3000", " "), ("\u00a0", " "), ("｜", "|"))


class _TooManyDependencies(Exception):
    pass


class _Node(Struct):
    """A heading, list item or row, in the outline that decides what contains what."""

    block: Block
    parent: "_Node | None"
    task: Task | None = None
    marked: bool = False
    has_marked_descendant: bool = False
    stands_alone: bool = False
    legend: bool = False
    counted: bool = False  # it is a task, or lies inside one
    phase: str = ""
    fields: dict[str, Any] | None = None  # those read before it was known to be a task


class PlanParser:
    """Keeps what it learned from the last text, so that an edit costs only what it changed."""

    def __init__(self) -> None:
        self._blocks = BlockReader()
        self._last = "", PlanText([])

    def parse(self, text: str) -> PlanText:
        if text != self._last[0]:
            self._last = text, self._parse(text)
        return self._last[1]

    def _parse(self, text: str) -> PlanText:
        doubts = encoding_doubts(text)
        if conflict := _CONFLICT.search(text):
            doubts.append(msg("plan.conflict", line=text.count("\n", 0, conflict.start()) + 1))
        for lookalike, meant in _LOOKALIKES:
            text = text.replace(lookalike, meant)
        lines = split_lines(text)
        if refusal := _past_a_limit(text, lines):
            return PlanText([], [refusal])
        outline = _Outline(lines)
        try:
            outline.add(self._blocks.read(lines))
        except TooDeep as error:
            return PlanText([], [msg("plan.too_deep", line=error.line + 1, limit=NESTING_LIMIT)])
        except _TooManyDependencies:
            return PlanText([], [msg("plan.too_many_dependencies", limit=DEPENDENCY_LIMIT)])
        if self._blocks.unclosed:
            doubts.append(msg("plan.unclosed", line=outline.last_line + 2))
        tasks = outline.tasks()
        if all(task.state == "other" and "\ufffd" in task.marker for task in tasks):
            tasks = []  # the statuses are unreadable, rather than unknown
        return PlanText(tasks, doubts + outline.doubts)


def _past_a_limit(text: str, lines: list[str]) -> Message | None:
    if "\0" in text:
        return msg("file.not_utf8", line=text.count("\n", 0, text.index("\0")) + 1)
    if len(lines) > LINE_COUNT_LIMIT:
        return msg("plan.too_many_lines", limit=LINE_COUNT_LIMIT)
    if len(longest := max(lines, key=len)) > LINE_LENGTH_LIMIT:
        return msg("plan.line_too_long", line=lines.index(longest) + 1, limit=LINE_LENGTH_LIMIT)
    return None


class _Outline:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._nodes: list[_Node] = []
        self._headings: list[_Node] = []
        self._items: list[_Node] = []
        self._header: plan_tables.Header | None = None
        self._last_row = -2
        self._in_legend = False  # below a line such as "Legend:"
        self._legend_end: int | None = None  # the last line so far of its list or table
        self._previous: _Node | None = None  # the heading or item that text would continue
        self._stray: int | None = None  # the first line with a marker that no task explains
        self._worded: list[_Node] = []  # rows under a Status column that have no marker
        self._dependencies = 0
        self.last_line = -1
        self.doubts: list[Message] = []

    def add(self, found: Iterable[Block]) -> None:
        blocks = list(found)
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            if self._in_legend:
                self._follow_legend(block)
            if self._previous and block.line > self.last_line + 1 and self._items:
                self._previous = None
            self.last_line = block.line
            if "<!--" in block.text:
                masked = _INLINE_COMMENT.sub(lambda m: m[1] or " " * len(m[0]), block.text)
                text = masked.strip()
                self._lines[block.line] = self._lines[block.line].replace(block.text, masked)
                block = block._replace(text=text)
            if block.kind == "heading":
                self._add_heading(block)
            elif block.kind == "item":
                self._add_item(block)
            elif following and plan_tables.is_header(block.text, following.text):
                self._header = plan_tables.read_header(block.text)
            else:
                self._add_text(block)

    def _follow_legend(self, block: Block) -> None:
        """A legend that a paragraph opens ends with its first list or table."""
        end, self._legend_end = self._legend_end, block.line
        if end is not None and block.line > end + 1 and block.depth <= 1:
            self._in_legend = block.kind == "item" and bool(STATUS_CELL.match(block.text))

    def _node(self, block: Block, depth: int) -> _Node:
        del self._items[depth:]
        parent = next(reversed(self._items or self._headings), None)
        node = _Node(block, parent, legend=self._in_legend or bool(parent and parent.legend))
        node.phase = self._headings[-1].phase if self._headings else ""
        return node

    def _place(self, node: _Node, task: Task | None, marked: bool, on: Block) -> None:
        if task is None or node.legend:
            if marked and on.text.startswith(("[ ]", "[x]")):
                self._stray = self._stray or on.line + 1
            return
        if node.fields:
            task = replace(task, **node.fields)
        indent = max(self._lines[on.line].rfind(on.text), 0)
        node.task = replace(task, line=on.line + 1, column=indent + task.column, phase=node.phase)
        node.marked = marked
        self._count_dependencies(node.task)
        parent = node.parent
        if marked and parent and _is_separate(node, parent):
            parent.stands_alone = True
        while marked and parent and not parent.has_marked_descendant:
            parent.has_marked_descendant, parent = True, parent.parent

    def _count_dependencies(self, task: Task) -> None:
        self._dependencies += len(task.depends)
        if self._dependencies > DEPENDENCY_LIMIT:
            raise _TooManyDependencies

    def _add_heading(self, block: Block) -> None:
        self._header, self._in_legend = None, False
        while self._headings and self._headings[-1].block.depth >= block.depth:
            self._headings.pop()
        node = self._node(block, 0)
        node.legend = _LEGEND.fullmatch(block.text[:100]) is not None
        task, marked = plan_lines.read_line(block.text, is_item=False)
        self._place(node, task, marked, block)
        name = " ".join(filter(None, (task.id, task.title))) if task else block.text
        if block.depth > 1 and not _within_named_phase(node.phase, name):
            node.phase = plan_lines.plain(name)[:_PHASE_LIMIT]
        self._previous = node
        self._headings.append(node)
        self._nodes.append(node)

    def _add_item(self, block: Block) -> None:
        node = self._node(block, block.depth - 1)
        self._previous = None
        if not self._add_field(node.parent, block):
            self._previous = node
            self._place(node, *plan_lines.read_line(block.text, is_item=True), block)
        self._items.append(node)
        self._nodes.append(node)

    def _add_field(self, owner: _Node | None, block: Block) -> bool:
        """A line such as `Status: cc:TODO` describes the heading or item that it is under."""
        if owner is None or owner.legend or (":" not in block.text and "：" not in block.text):
            return False
        if fields := plan_lines.read_field(block.text):
            owner.fields = (owner.fields or {}) | fields
            if owner.task:
                owner.task = replace(owner.task, **owner.fields)
                if "depends" in fields:
                    self._count_dependencies(owner.task)
            return owner.task is not None
        found = plan_lines.read_status_field(block.text)
        return found is not None and self._mark(owner, block, found.span(1))

    def _mark(self, owner: _Node, on: Block, span: tuple[int, int], more_title: str = "") -> bool:
        """Gives a heading or item the marker that stands on a later line."""
        heading = owner.block.kind == "heading"
        if owner.marked or owner.legend or (heading and owner.block.depth == 1):
            return False
        text = re.sub(r"^\[.\]\s*", "", f"{owner.block.text} {more_title}".rstrip())
        marker, note = on.text[span[0] : span[1]], on.text[span[1] :]
        task = plan_lines.titled(text, state_of(marker), marker, span[0], note, heading=heading)
        if heading:
            owner.phase = owner.parent.phase if owner.parent else ""
        self._place(owner, task, True, on)
        return True

    def _add_text(self, block: Block) -> None:
        text, above = block.text, self._previous
        self._previous = None
        in_table = "|" in text and block.line == self._last_row + 1
        if plan_tables.is_delimiter(text):
            self._last_row = block.line
        elif text.startswith("|") or in_table:
            self._last_row = block.line
            self._add_row(block)
        else:
            if not block.depth and _LEGEND.fullmatch(text[:100]):
                self._in_legend, self._legend_end = True, None
            elif not block.depth:
                self._in_legend = False
            node = self._node(block, block.depth)
            if self._add_field(node.parent, block) or node.legend or not MARKER.search(text):
                return
            if above and above is node.parent and self._continue(above, block):
                return
            if "|" in text or "\t" in text or plan_lines.split_id(text)[0]:
                self._stray = self._stray or block.line + 1

    def _continue(self, owner: _Node, block: Block) -> bool:
        """The line under a heading may be its marker, and an item may wrap before its own."""
        if found := plan_lines.read_lone_marker(block.text):
            return self._mark(owner, block, found.span(1))
        if owner.block.kind == "item" and (found := plan_lines.closing_marker(block.text)):
            rest = plan_lines.title_before(block.text[: found.start()])
            return self._mark(owner, block, found.span(), rest)
        return False

    def _add_row(self, block: Block) -> None:
        header, node = self._header, self._node(block, block.depth)
        node.legend = node.legend and not (header and header.lists_tasks)
        if row := plan_tables.read_row(block.text, header):
            self._place(node, *row, block)
            (self._nodes if row[1] else self._worded).append(node)
        explained = node.marked or node.legend or (header and "meaning" in header.columns)
        if not explained and MARKER.search(block.text):
            self._stray = self._stray or block.line + 1

    def tasks(self) -> list[Task]:
        found = []
        for node in self._nodes:
            within = bool(node.parent and node.parent.counted)
            is_group = node.has_marked_descendant and not node.stands_alone
            is_task = not is_group if node.marked else not within
            node.counted = within or bool(node.task and is_task)
            if node.task and is_task:
                found.append(node.task)
        worded = [node.task for node in self._worded if node.task]
        # A bare "blocked" is a status in any file, but does not make the file one with markers.
        has_markers = any(re.search(r"[:：\[]", task.marker) for task in found)
        if has_markers:
            unread = [task for task in worded if task.id]
        else:
            unread = [task for task in worded if task.state == "other"]
            found = sorted(found + worded, key=lambda task: task.line or 0)
        if unread:
            first = unread[0]
            self.doubts.append(
                msg("plan.unknown_status", line=first.line, status=first.marker, count=len(unread))
            )
        if self._stray and not found:
            self.doubts.append(msg("plan.stray_marker", line=self._stray))
        return found


def _is_separate(item: _Node, heading: _Node) -> bool:
    """A checklist numbered apart may follow a task such as "H-1:" without being its parts."""
    if (heading.block.kind, item.block.kind) != ("heading", "item") or not item.task:
        return False
    own = _TICKET.match(heading.block.text)
    return bool(
        own and item.task.id and _SERIES.match(item.task.id) and not item.task.id.startswith(own[1])
    )


def _within_named_phase(phase: str, heading: str) -> bool:
    """A sub-heading of "Phase 2" does not take its tasks out of that phase."""
    is_phase = re.compile(r"\W*(?:phase|フェーズ|阶段)\s*\w", re.IGNORECASE).match
    return bool(is_phase(phase)) and not is_phase(heading)
