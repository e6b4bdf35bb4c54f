"""`cycle begin` and `cycle end`. Either can be killed at any point, or run twice."""

import os
import shlex
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from loopdeck import places
from loopdeck.actions import files, locks
from loopdeck.actions import plan as plan_file
from loopdeck.actions.store import audit
from loopdeck.cycle.check import BrokenPlan, check, check_text, read_plan
from loopdeck.cycle.pack import make_pack
from loopdeck.model.checkpoint import CycleRecord, Result
from loopdeck.model.control import DEFAULT_MAX_CYCLES, PRESETS, Ledger, Options, Outcome
from loopdeck.model.cycle import End, ResumePack, Sleep
from loopdeck.model.loop import Loop
from loopdeck.model.message import Refusal, Unreadable, msg
from loopdeck.model.picture import Snapshot
from loopdeck.model.plan import Plan, State, Task
from loopdeck.model.process import Process
from loopdeck.rules import plateau
from loopdeck.rules.locks import has_ended_a_run
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import git, plugin, processes, stored

_STATES: dict[Result, State] = {"done": "done", "failed": "todo", "blocked": "blocked"}
_OPEN = ("todo", "wip")
_FINAL = ("operator", "plateau", "cycle_limit")  # endings that no edit of the plan undoes
_SUMMARY_LIMIT = 2000


class _Mistyped(Refusal):
    """Another loop was asked for in vain. The one under way keeps its lock and its count."""


def caller() -> Process:
    """The Claude Code process. Each of its Bash calls is a new shell, which cannot hold a lock."""
    pid = os.environ.get("CLAUDE_PID", "")
    process = processes.probe(int(pid)) if pid.isdecimal() and len(pid) < 12 else None
    if process is None:
        raise Refusal("cycle.no_client")
    return process


def loop_prompt(options: Options, done: int) -> str:
    words = [options.selection or "all", *(["--plan", options.plan] if options.plan else [])]
    words += ["--max-cycles", str(options.max_cycles or DEFAULT_MAX_CYCLES)]
    words += ["--pacing", options.pacing or "worker", "--cycles-done", str(done)]
    return f"/loopdeck {shlex.join(words)}"


class Steps:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._session = os.environ.get("CLAUDE_CODE_SESSION_ID")
        self._reader = Reader(root, self._session)

    def resume_pack(self) -> ResumePack:
        """Changes nothing, and needs no client."""
        ledger = self._ledger()
        ledger = ledger if ledger and not ledger.outcome else None
        plan = read_plan(self._reader, ledger.options if ledger else Options(), under_way=True)
        if ledger is None:
            return make_pack(self._reader.read(), plan.path, plan.next, None, None)
        return self._pack(ledger, plan, _claimed(ledger, plan) if ledger.task else plan.next)

    def begin(self, options: Options) -> ResumePack | End:
        client = caller()
        with files.exclusively(self._root, "cycle"):
            locks.take(self._reader, client, self._session, options.selection or "all")
            try:
                return self._begin(client, options)
            except _Mistyped:
                raise
            except Refusal:
                locks.release(self._root, client)
                raise
            finally:
                self._reader.save()

    def _begin(self, client: Process, options: Options) -> ResumePack | End:
        old = self._ledger()
        if old and old.closing:
            try:
                self._close(old, old.closing)
            except Refusal:
                if old.closing and options.plan == old.options.plan:  # it would be done again
                    raise
                old = None
        if old and old.outcome in _FINAL and self._is_repeated(old, client, options):
            locks.release(self._root, client)
            return End(old.outcome, old.done)
        running = old is not None and self._is_running(old, client)
        ledger = self._continued(old, client, options, running)
        try:
            plan = read_plan(self._reader, ledger.options, under_way=ledger.under_way)
            check(self._root, plan, ledger)
        except BrokenPlan as broken:
            if old and running and ledger.started_at != old.started_at:
                raise _Mistyped(broken.message.code, **broken.message.params) from broken
            self._finish(ledger, client, "broken_plan")
            raise
        task = _claimed(ledger, plan)
        if not (task and task.state in _OPEN):  # else its cycle has yet to end
            task, outcome = plan.next, self._reason_to_end(ledger, plan, self._own_loop(client))
            if outcome or task is None:
                return self._finish(ledger, client, outcome or "nothing_runnable")
        if ledger.task is None:
            ledger.base_commit = self._head()
        ledger.task = plan_file.claim(plan.tasks, task)
        self._save(ledger)
        if not plan_file.is_bare_checkbox(task):  # it has no way to say so; the ledger does
            self._mark(ledger, plan, "wip")
        return self._pack(ledger, plan, task)

    def end(self, result: Result, summary: str) -> Sleep | End:
        client = caller()
        with files.exclusively(self._root, "cycle"):
            ledger = self._ledger()
            mine = ledger is not None and _belongs_to(ledger, client)
            foreign = ledger and not mine and not ledger.outcome
            if ledger and foreign and processes.is_running(ledger.pid, ledger.start):
                why = msg("lock.running", pid=ledger.pid)
                raise locks.LockHeld("cycle.lock_held", session="?", why=why)
            if ledger is None or not mine:
                raise Refusal("cycle.not_begun")
            if ledger.outcome:
                locks.release(self._root, client)
                return End(ledger.outcome, ledger.done)
            locks.take(self._reader, client, self._session, ledger.options.selection or "all")
            if ledger.task and not ledger.closing:
                head = self._head()
                ledger.closing = CycleRecord(
                    at=time.time(),
                    loop=ledger.started_at,
                    cycle=ledger.done + 1,
                    task=ledger.task.id or ledger.task.title[:200],
                    title=ledger.task.title[:200],
                    result=result,
                    summary=os.fsencode(summary[:_SUMMARY_LIMIT]).decode(errors="replace"),
                    commit=head if head != ledger.base_commit else None,
                )
                self._save(ledger)
            try:
                if ledger.closing:
                    self._close(ledger, ledger.closing)
                return self._what_next(ledger, client)
            except BrokenPlan:
                self._finish(ledger, client, "broken_plan")
                raise
            finally:
                self._reader.save()

    def _close(self, ledger: Ledger, record: CycleRecord) -> None:
        """Each step can be repeated, and the ledger is cleared last."""
        if record not in stored.read_records(self._root)[0]:
            files.append_line(self._root, places.CHECKPOINT_LOG, msgspec.json.encode(record))
        plan = read_plan(self._reader, ledger.options, under_way=True)
        check_text(plan)
        unmarked = None
        try:
            self._mark(ledger, plan, _STATES[record.result])
        except Refusal as refusal:
            if refusal.message.code != "task.cannot_edit":  # else trying again would not help
                raise
            unmarked = BrokenPlan("cycle.not_marked", task=record.task, why=refusal.message)
        ledger.done, ledger.task, ledger.closing = record.cycle, None, None
        self._save(ledger)
        if unmarked:
            raise unmarked

    def _what_next(self, ledger: Ledger, client: Process) -> Sleep | End:
        plan, view = read_plan(self._reader, ledger.options, under_way=True), self._reader.read()
        check(self._root, plan, ledger)
        loop = self._own_loop(client)
        outcome = self._reason_to_end(ledger, plan, loop)
        if outcome != "operator" and self._on_a_plateau(ledger, view, loop):
            outcome = "plateau"
        if outcome or plan.next is None:
            return self._finish(ledger, client, outcome or "nothing_runnable")
        pacing = ledger.options.pacing or "worker"
        delay = PRESETS.get(pacing) or int(pacing)
        if loop and loop.control and loop.control.pace:
            delay = loop.control.pace.seconds
        limit = ledger.options.max_cycles or DEFAULT_MAX_CYCLES
        prompt = loop_prompt(ledger.options, ledger.done)
        return Sleep(delay, prompt, ledger.done, limit, plan.next.label[:80])

    def _on_a_plateau(self, ledger: Ledger, view: Snapshot, loop: Loop | None) -> bool:
        records = [r for r in stored.read_records(self._root)[0] if r.loop == ledger.started_at]
        if not records or records[-1].result != "failed":
            return False
        with suppress(Unreadable):
            if plateau.reviews_repeat(plugin.read_reviews(self._root), records[-1].task):
                return True
        spinning = view.plateau and view.loop and loop and view.loop.id == loop.id
        return bool(plateau.keeps_failing(records) or spinning)

    def _reason_to_end(self, ledger: Ledger, plan: Plan, loop: Loop | None) -> Outcome | None:
        if loop and loop.stop != "off":
            audit(self._root, "stopped", loop)
            return "operator"
        if not plan.left:
            return "plan_done"
        if ledger.done >= (ledger.options.max_cycles or DEFAULT_MAX_CYCLES):
            return "cycle_limit"
        return None

    def _finish(self, ledger: Ledger, client: Process, outcome: Outcome) -> End:
        ledger.outcome, ledger.ended_at = outcome, time.time()
        self._save(ledger)
        locks.release(self._root, client)
        return End(outcome, ledger.done)

    def _is_running(self, old: Ledger, client: Process) -> bool:
        if old.outcome or not _belongs_to(old, client):
            return False
        return not has_ended_a_run(self._reader.runs().loops, old.pid, old.started_at)

    def _is_repeated(self, old: Ledger, client: Process, given: Options) -> bool:
        """Whether the turn that was told that the loop is over is asking again."""
        if not _belongs_to(old, client) or old.options.overlaid(given).scope != old.options.scope:
            return False
        own = (t.session for t in self._reader.runs().transcripts if t.session_id == self._session)
        return any(s.turn == "open" and s.turn_at < (old.ended_at or 0) for s in own)

    def _continued(
        self, old: Ledger | None, client: Process, given: Options, running: bool
    ) -> Ledger:
        """The loop under way, if this is its next cycle, and otherwise a new one."""
        done, options = given.cycles_done or 0, replace(given, cycles_done=None)
        if old and (running if given.cycles_done is None else not old.outcome):
            merged = old.options.overlaid(options)
            if merged.scope == old.options.scope:
                done = max(done, old.done)
                return replace(old, pid=client.pid, start=client.start, options=merged, done=done)
        return Ledger(
            pid=client.pid, start=client.start, started_at=time.time(), options=options, done=done
        )

    def _mark(self, ledger: Ledger, plan: Plan, state: State) -> None:
        """Leaves alone a task that has meanwhile been archived, blocked, dropped or finished."""
        task = _claimed(ledger, plan)
        if ledger.task and task and task.state in _OPEN:
            find = partial(plan_file.find_claimed, wanted=ledger.task)
            plan_file.set_state(self._reader, plan.path, find, state)

    def _pack(self, ledger: Ledger, plan: Plan, task: Task | None) -> ResumePack:
        limit = ledger.options.max_cycles or DEFAULT_MAX_CYCLES
        return make_pack(self._reader.read(), plan.path, task, ledger.done + 1, limit)

    def _own_loop(self, client: Process) -> Loop | None:
        live = (loop for loop in self._reader.runs().loops if loop.live)
        return next((x for x in live if x.pid == client.pid or self._session in x.sessions), None)

    def _head(self) -> str | None:
        with suppress(Unreadable):
            return git.head_commit(self._root) if self._reader.repository() else None
        return None

    def _ledger(self) -> Ledger | None:
        try:
            return stored.read_ledger(self._root)
        except Unreadable as error:
            if error.cause.code == stored.NEWER:
                raise
            return None  # the plan's markers and the prompt's count are enough to carry on

    def _save(self, ledger: Ledger) -> None:
        files.write(self._root, places.LEDGER, msgspec.json.encode(ledger))


def _claimed(ledger: Ledger, plan: Plan) -> Task | None:
    """The task of a cycle that began and did not end."""
    with suppress(Refusal):
        return plan_file.find_claimed(plan.tasks, ledger.task) if ledger.task else None
    return None


def _belongs_to(ledger: Ledger, client: Process) -> bool:
    return (ledger.pid, ledger.start) == (client.pid, client.start)
