"""The plan, the test list and the notes, now and as git remembers them."""

import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from loopdeck.model.loop import Loop
from loopdeck.model.message import Message, Unreadable, msg
from loopdeck.model.plan import Plan, PlanText, Task
from loopdeck.model.progress import CheckList, Note, Tests
from loopdeck.model.settings import Files
from loopdeck.rules import tasks, tests
from loopdeck.snapshot.section import Context
from loopdeck.sources import claude_tasks, git, plan_location, test_list
from loopdeck.sources.files import (
    encoding_doubts,
    inside,
    modified_at,
    read_text,
    stamp,
)

if TYPE_CHECKING:
    from loopdeck.sources.plan import PlanParser

_NOTE_NAMES = ("progress.txt", "claude-progress.txt", "progress.json")


class ProgressSection:
    def __init__(self, context: Context) -> None:
        self._context = context

    def plan_path(self, name: str | None = None, file: str | None = None) -> Path:
        context = self._context
        deciders = (plan_location.MANIFEST, plan_location.ACTIVE_PLAN, plan_location.HARNESS_CONFIG)
        context.watched.update(map(context.path, deciders))
        return plan_location.locate_plan(context.root, name, file)

    def plan(self, loop: Loop | None) -> Plan | None:
        """The plan that the loop was started on, with `next` kept to its selection."""
        context = self._context
        with context.section("tasks"):
            path = self.plan_path(loop.options.plan, loop.plan_file) if loop else self.plan_path()
            context.watched.add(str(path))
            selection = loop.options.selection if loop else None
            key = (str(path), stamp(path), selection)
            if key[1] is None and not path.is_symlink():
                return None
            plan = context.memo.get_stored(
                "plan", key, Plan, lambda: self.read_plan(path, selection)
            )
            context.report("tasks", path, plan.doubts)
            return plan if plan.tasks or not plan.doubts else None  # never a confident zero
        return None

    def read_plan(self, path: Path, selection: str | None, *, archived_ok: bool = False) -> Plan:
        name, text = self._context.shown(path), read_text(path)
        if text is None:
            raise Unreadable(name, msg("file.missing"))
        return tasks.judge_plan(name, self.parser.parse(text), selection, archived_ok=archived_ok)

    @cached_property
    def parser(self) -> "PlanParser":
        from loopdeck.sources.plan import PlanParser

        return PlanParser()

    def _find(self, configured: str | None, names: tuple[str, ...]) -> list[Path]:
        context = self._context
        if configured:
            path = inside(context.root, configured)
            context.watched.add(str(path))
            if not os.path.lexists(path):
                raise Unreadable(path, msg("file.missing"))
            return [path]
        places = [context.path(f"{folder}{name}") for folder in test_list.FOLDERS for name in names]
        context.watched.update(places[: 2 * len(names)])
        return [inside(context.root, place) for place in places if os.path.lexists(place)]

    def tests(self, files: Files, repository: git.Repository | None, since: float) -> Tests | None:
        """Entries are compared with every version that git has had since `since`."""
        context, other = self._context, None
        with context.section("tests"):
            for path in self._find(files.tests, test_list.NAMES):
                try:
                    return self._tests(path, repository, since)
                except Unreadable as error:
                    if error.cause.code != "tests.not_a_list":
                        raise
                    other = other or error
            if other:
                raise other
        return None

    def _tests(self, path: Path, repository: git.Repository | None, since: float) -> Tests | None:
        context, name = self._context, self._context.shown(path)

        def read() -> tuple[CheckList, list[Message]]:
            text = read_text(path) or ""
            return test_list.parse_test_list(path, text), encoding_doubts(text)

        key = stamp(path)
        current, doubts = context.memo.get(f"tests {name}", key, read)
        context.report("tests", path, doubts)
        history, history_key = CheckList([]), (name, repository and repository.head, since)
        if repository:
            with context.section("history"):
                history = context.memo.get_stored(
                    "tests", history_key, CheckList, lambda: self._ever_listed(name, since)
                )
        return context.memo.get(
            "judged tests", (key, history_key), lambda: tests.judge_tests(name, current, history)
        )

    def _ever_listed(self, name: str, since: float) -> CheckList:
        versions = git.read_versions(self._context.root, name, since)
        return tests.ever_listed([found for text in versions if (found := _old_list(text))])

    def deleted_tests(
        self, files: Files, repository: git.Repository | None, since: float
    ) -> Tests | None:
        """A list that git has had since `since`, and whose file is gone: every entry is removed."""
        context = self._context
        usual = [folder + name for folder in test_list.FOLDERS for name in test_list.NAMES]
        try:
            names = [context.shown(inside(context.root, files.tests))] if files.tests else usual
        except Unreadable:  # `tests` reports it
            return None
        gone = [name for name in names if not os.path.lexists(context.root / name)]

        def remember() -> list[Tests]:
            for name in git.held_since(context.root, gone, since) if gone else []:
                if (history := self._ever_listed(name, since)).checks:
                    return [
                        tests.judge_tests(name, CheckList([], edition=history.edition), history)
                    ]
            return []

        if repository:
            with context.section("history"):
                key = (gone, repository.head, since)
                return next(
                    iter(context.memo.get_stored("deleted", key, list[Tests], remember)), None
                )
        return None

    def note(self, files: Files) -> Note | None:
        context = self._context

        def read(path: Path) -> tuple[Note | None, list[Message]]:
            from loopdeck.sources.notes import parse_note

            text = read_text(path) or ""
            return parse_note(context.shown(path), text), encoding_doubts(text)

        with context.section("tests"):
            if path := max(self._find(files.progress, _NOTE_NAMES), key=modified_at, default=None):
                note, doubts = context.memo.get("note", (path, stamp(path)), lambda: read(path))
                context.report("tests", path, doubts)
                return note
        return None

    def stand_in(self, found: Tests | None, list_ids: list[str]) -> Plan | None:
        """What the tasks pane shows without a plan."""
        context = self._context
        if found:
            return context.memo.get(
                "tests as tasks",
                found.checks,
                lambda: tasks.judge_plan(found.path, tasks.as_tasks(found.checks), source="tests"),
            )
        for list_id in list_ids:
            folder = claude_tasks.list_folder(context.claude, list_id)
            context.watched.add(f"{folder}/")
            listed: list[Task | None] = []
            with context.section("tasks"):
                for path in claude_tasks.task_files(folder):
                    with context.section("tasks"):
                        listed.append(claude_tasks.read_task(path))
            if present := list(filter(None, listed)):
                return tasks.judge_plan(folder.name, PlanText(present), source="claude")
        return None

    def tasks_changed_since(
        self, plan: Plan, repository: git.Repository | None, since: float
    ) -> list[Task] | None:
        """None where git has no earlier version to compare with."""
        if modified_at(self._context.root / plan.path) < since:
            return []
        before = self._version_at(plan.path, repository, since)
        if before is None:
            return None
        old = self._context.memo.get(f"old plan {since}", before, lambda: self.parser.parse(before))
        return tasks.changed(old.tasks, plan.tasks)

    def advanced_since(
        self,
        plan: Plan | None,
        found: Tests | None,
        repository: git.Repository | None,
        since: float,
    ) -> bool | None:
        answers: list[bool | None] = []
        if plan:
            changed = self.tasks_changed_since(plan, repository, since)
            answers.append(None if changed is None else bool(changed))
        if found and modified_at(self._context.root / found.path) >= since:
            before = _old_list(self._version_at(found.path, repository, since) or "")
            answers.append(tests.newly_passing(before.checks, found.checks) if before else None)
        return True if any(answers) else None if None in answers else False

    def _version_at(
        self, name: str, repository: git.Repository | None, moment: float
    ) -> str | None:
        context = self._context
        if repository:
            with context.section("history"):
                versions = context.memo.get(
                    f"{name} at {moment}",
                    repository.head,
                    lambda: git.read_versions(context.root, name, moment, later=False),
                )
                return versions[0] if versions else None
        return None


def _old_list(text: str) -> CheckList | None:
    with suppress(Unreadable):  # files get committed half written
        return test_list.parse_test_list("", text)
    return None
