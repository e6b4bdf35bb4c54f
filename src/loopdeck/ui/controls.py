"""The keys that act: each asks what it must, then hands the work to the feed's thread."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported
from textual.screen import ModalScreen

from loopdeck.actions import desktop, locks, preferences, setup, steering
from loopdeck.actions.tasks import set_task
from loopdeck.model.loop import Loop
from loopdeck.model.message import Message, Refusal, msg
from loopdeck.model.picture import Snapshot
from loopdeck.model.plan import State, Task
from loopdeck.model.usage import Lifetime
from loopdeck.text import describe, say, words
from loopdeck.text.describe import Line, Part
from loopdeck.ui.dialogs import Ask, Confirm, Dialog
from loopdeck.ui.keys import is_paused
from loopdeck.ui.pane import Detail

if TYPE_CHECKING:
    from loopdeck.ui.project import ProjectScreen

Steer = Callable[[Snapshot, Loop], Message]
_LIFETIMES: dict[str, Lifetime | None] = {"1": "1h", "5": "5m", "a": None}
_STATES: dict[str, State] = {"r": "todo", "b": "blocked", "d": "done", "w": "wip", "x": "dropped"}


def _lines(*messages: Message) -> list[Line]:
    return [[Part(words(message))] for message in messages]


class Controls:
    def __init__(self, screen: "ProjectScreen") -> None:
        self._screen, self._reader, self._view = screen, screen.reader, screen.view

    def _ask(self, dialog: ModalScreen[str], then: Callable[[str], Message | None]) -> None:
        def answered(answer: str | None) -> None:
            if answer is not None:
                self._screen.in_background(partial(then, answer))

        self._screen.app.push_screen(dialog, answered)

    def _attempt(self, act: Steer) -> Message | None:
        """On the run that was on the screen, as it is by now."""
        view = self._reader.read()
        if self._view.loop is None:
            raise Refusal("steer.no_run")
        try:
            return act(view, steering.target(view, self._view.loop.id))
        except steering.HooksNeeded:
            home = Path(view.claude.home)
            self._screen.on_ui_thread(partial(self._offer_setup, home, setup.changes(home), act))
            return None

    def _offer_setup(self, home: Path, changes: list[Message], act: Steer) -> None:
        def install(_answer: str) -> Message | None:
            setup.install(home, say("hook.holding"))
            return self._attempt(act)

        lines = [*_lines(msg("setup.why")), [], *([Part(words(c), "muted")] for c in changes)]
        self._ask(Confirm(say("setup.ask"), lines), install)

    def _steer(self, act: Steer) -> None:
        self._screen.in_background(partial(self._attempt, act))

    def pause(self) -> None:
        self._steer(lambda v, loop: (steering.resume if is_paused(v) else steering.pause)(v, loop))

    def slower(self) -> None:
        self._steer(lambda view, loop: steering.step(view, loop, 1))

    def faster(self) -> None:
        self._steer(lambda view, loop: steering.step(view, loop, -1))

    def own_pace(self) -> None:
        self._steer(lambda view, loop: steering.pace(view, loop, None))

    def stop(self) -> None:
        dialog = Confirm(say("ui.stop_title"), _lines(msg("ui.stop_about")))
        self._ask(dialog, lambda _: self._attempt(steering.stop))

    def unlock(self) -> None:
        lock = self._screen.locks.selected if self._screen.locks.active else None
        ranked = sorted(self._view.locks, key=lambda lock: (lock.verdict == "held", lock.verdict))
        lock = lock or next(iter(ranked), None)
        if why := (locks.obstacle(lock, force=True) if lock else msg("unlock.no_lock")):
            self._screen.cockpit.tell(why, refused=True)
            return
        assert lock
        about = _lines(msg("unlock.about", name=lock.file.name, evidence=lock.evidence))
        if lock.verdict == "stale":
            self._ask(Confirm(say("unlock.ask"), about), lambda _: locks.unlock(self._reader, lock))
            return

        def force(typed: str) -> Message:
            if typed.strip() != locks.FORCE_WORD:
                raise Refusal("unlock.declined")
            return locks.unlock(self._reader, lock, force=True)

        lines = [*about, [], *_lines(msg("unlock.ask_word", word=locks.FORCE_WORD))]
        self._ask(Ask(say("unlock.ask"), lines), force)

    def cache(self) -> None:
        choices = {key: say(f"ui.cache_{name or 'auto'}") for key, name in _LIFETIMES.items()}
        advice = describe.cache(self._view, self._view.at)[1:]
        dialog = Dialog(Detail(say("key.cache"), [*advice, []] if advice else []), choices)
        self._ask(dialog, lambda key: preferences.set_cache(self._reader.read(), _LIFETIMES[key]))

    def budget(self) -> None:
        limits = [describe.guard(reading) for reading in self._view.guards]
        dialog = Ask(say("key.budget"), [*limits, *_lines(msg("ui.budget_about"))])
        self._ask(dialog, lambda typed: preferences.set_budget(self._reader.read(), typed))

    def _selected_task(self) -> Task | None:
        task = self._screen.tasks.selected
        if not isinstance(task, Task):
            self._screen.cockpit.tell(msg("ui.select_a_task"), refused=True)
            return None
        return task

    def task(self) -> None:
        if task := self._selected_task():
            choices = {key: say(f"ui.make_{state}") for key, state in _STATES.items()}
            dialog = Dialog(Detail(describe.plain(describe.task(task)), []), choices)
            self._ask(dialog, lambda key: set_task(self._reader, task, _STATES[key]))

    def edit(self) -> None:
        task, plan, app = self._screen.tasks.selected, self._view.plan, self._screen.cockpit
        line = task.line if isinstance(task, Task) and task.line else 1
        try:
            with app.suspend():
                failure = desktop.edit(Path(self._view.project, plan.path), line) if plan else None
        except SuspendNotSupported:
            failure = msg("ui.no_suspend")
        if failure:
            app.tell(failure, refused=True)
