"""The test list's bar and failing names, and the newest progress note."""

from collections.abc import Iterator

from loopdeck.model.picture import Snapshot
from loopdeck.model.progress import Note
from loopdeck.text import clean, describe, say
from loopdeck.text.describe import Line, Part, muted
from loopdeck.ui.cells import bar, gap
from loopdeck.ui.pane import Detail, Pane, Row

_BEFORE_THE_NOTE = 5  # failing names; a long list must not bury it


class TestsPane(Pane):
    section, digit = "tests", "6"

    def has_content(self, view: Snapshot) -> bool:
        return bool(view.tests or view.note or self.faults(view))

    def caption(self) -> tuple[Line, Line]:
        tests = self.view.tests
        if tests is None:
            return [], []
        total, passing = max(len(tests.checks), 1), tests.counts["passing"]
        shares = [(passing / total, "good"), (tests.counts["failing"] / total, "critical")]
        return [
            Part(f"{passing}/{len(tests.checks)}"),
            gap(1),
            *bar(shares, min(self.columns // 4, 16)),
        ], []

    def build(self) -> Iterator[Row]:
        tests, note = self.view.tests, self.view.note
        names = (
            [Row(subject=entry, key=entry) for entry in describe.test_names(tests)] if tests else []
        )
        for line in describe.tests(tests) if tests else ():
            yield from self.wrapped(line)
        yield from names[:_BEFORE_THE_NOTE]
        for number, line in enumerate(describe.note(note) if note else ()):
            whole = self.wrapped(line, note, number, indent=2) if self.zoomed else []
            yield from whole or [Row(line, subject=note, key=number)]
        yield from names[_BEFORE_THE_NOTE:]
        if not (tests or note):
            yield from self.hint("empty.tests")

    def draw(self, row: Row) -> tuple[Line, Line]:
        if row.left is not None:
            return super().draw(row)
        reason, name = row.subject
        remark = [] if reason == "failing" else [Part(say(f"tests.is_{reason}"), "warning")]
        return [Part("✗ ", "critical"), Part(clean(name))], remark

    def detail(self) -> Detail:
        subject = self.selected
        if isinstance(subject, Note):
            lines = [
                [Part(clean(subject.title), "foreground bold")],
                *describe.verbatim(subject.text),
            ]
            return Detail(clean(subject.path), lines, clean(subject.text, lines=True))
        if subject is None:
            return super().detail()
        reason, name = subject
        return Detail(
            self.name_text, [[Part(clean(name))], [muted(f"tests.is_{reason}")]], clean(name)
        )
