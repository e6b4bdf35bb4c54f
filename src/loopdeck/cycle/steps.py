"""`cycle begin` and `cycle end`. Either can be killed at any point, or run twice."""

import os
import shlex
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import asdict, replace

from loopdeck import places
from loopdeck.actions import files, locks
from loopdeck.actions import plan as plan_file
from loopdeck.actions.store import audit
from loopdeck.cycle.pack import make_pack
from loopdeck.model.checkpoint import CycleRecord, Result
from loopdeck.model.control import DEFAULT_MAX_CYCLES, PRESETS, Ledger, Options, Outcome
from loopdeck.model.cycle import End, ResumePack, Sleep
from loopdeck.model.loop import Loop
from loopdeck.model.message import Refusal, Unreadable, msg
from loopdeck.model.picture import Snapshot
from loopdeck.model.plan import Plan, State, Task
from loopdeck.model.process import Process
from loopdeck.rules import plateau, tasks
from loopdeck.rules.locks import has_ended_a_run
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import git, plugin, processes, stored
from loopdeck.sources.files import read_text

_STATES: dict[Result, State] = {"done": "done", "failed": "todo", "blocked": "blocked"}
_FATAL_DOUBTS = ("plan.conflict", "plan.unclosed")
_SUMMARY_LIMIT = 2000


class BrokenPlan(Refusal):
    pass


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
        plan = self._plan(ledger.options if ledger else Options())
        if ledger is None:
            return make_pack(self._reader.read(), plan.path, plan.next, None, None)
        return self._pack(ledger, plan, self._claimed(ledger, plan) or plan.next)

    def begin(self, options: Options) -> ResumePack | End:
        client = caller()
        with files.exclusively(self._root, "cycle"):
            locks.take(self._reader, client, self._session, options.selection or "all")
            try:
                return self._begin(client, options)
            except Refusal:
                locks.release(self._root, client)
                raise
            finally:
                self._reader.save()

    def _begin(self, client: Process, options: Options) -> ResumePack | End:
        if (old := self._ledger()) and old.closing:
            with suppress(BrokenPlan):
                self._close(old, old.closing)
        ledger = self._continued(old, client, options)
        try:
            plan = self._plan(ledger.options, check=True)
        except BrokenPlan:
            self._finish(ledger, client, "broken_plan")
            raise
        task = self._claimed(ledger, plan) or plan.next
        outcome = self._reason_to_end(ledger, plan, self._own_loop(client))
        if outcome or task is None:
            return self._finish(ledger, client, outcome or "nothing_runnable")
        if ledger.task is None:
            ledger.base_commit = self._head()
        ledger.task = plan_file.claim(task)
        self._save(ledger)
        if not plan_file.is_bare_checkbox(task):  # it has no way to say so; the ledger does
            self._mark(ledger, plan, "wip")
        return self._pack(ledger, plan, task)

    def end(self, result: Result, summary: str) -> Sleep | End:
        client = caller()
        with files.exclusively(self._root, "cycle"):
            ledger = self._ledger()
            mine = ledger is not None and (ledger.pid, ledger.start) == (client.pid, client.start)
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
        try:
            self._mark(ledger, self._plan(ledger.options, check=True), _STATES[record.result])
        except Refusal as refusal:
            if refusal.message.code != "task.unknown":  # else the cycle has archived it
                raise
        ledger.done, ledger.task, ledger.closing = record.cycle, None, None
        self._save(ledger)

    def _what_next(self, ledger: Ledger, client: Process) -> Sleep | End:
        plan, view = self._plan(ledger.options), self._reader.read()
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

    def _continued(self, old: Ledger | None, client: Process, given: Options) -> Ledger:
        """The loop under way, if this is its next cycle, and otherwise a new one."""
        done, options = given.cycles_done or 0, replace(given, cycles_done=None)
        fresh = Ledger(
            pid=client.pid, start=client.start, started_at=time.time(), options=options, done=done
        )
        if old is None:
            return fresh
        if old.closing:  # its plan is broken, and its marker is still to be written
            return replace(old, pid=client.pid, start=client.start, outcome=None, ended_at=None)
        same_client = (old.pid, old.start) == (client.pid, client.start)
        ended = old.outcome or has_ended_a_run(self._reader.runs().loops, old.pid, old.started_at)
        if given.cycles_done is None and (ended or not same_client):
            return fresh
        named = {name: value for name, value in asdict(options).items() if value is not None}
        merged = replace(old.options, **named)
        if _scope(merged) != _scope(old.options) or (given.cycles_done is not None and old.outcome):
            return fresh
        done = max(done, old.done)
        return replace(old, pid=client.pid, start=client.start, options=merged, done=done)

    def _plan(self, options: Options, *, check: bool = False) -> Plan:
        """The quick consistency check is `check`: can this plan be worked and edited safely?"""
        try:
            path = self._reader.progress.plan_path(options.plan)
            name, text = self._reader.context.shown(path), read_text(path)
            if text is None:
                raise Unreadable(name, msg("file.missing"))
            plan = tasks.judge_plan(
                name, self._reader.progress.parser.parse(text), options.selection
            )
            if check:
                self._check(plan, options)
        except Refusal as refusal:
            raise BrokenPlan("cycle.broken_plan", why=refusal.message) from refusal
        return plan

    def _check(self, plan: Plan, options: Options) -> None:
        for doubt in plan.doubts:
            if doubt.code in _FATAL_DOUBTS or not plan.tasks:
                raise Unreadable(plan.path, doubt)
        if not plan.tasks:
            raise Unreadable(plan.path, msg("plan.no_tasks"))
        if plan.circular:
            raise Refusal(
                "alert.plan_circular", circle=" → ".join([*plan.circular, plan.circular[0]])
            )
        tasks.select(plan.tasks, options.selection)
        for task in plugin.contracted_tasks(self._root):
            plugin.read_contract(self._root, task)

    def _claimed(self, ledger: Ledger, plan: Plan) -> Task | None:
        """The task of a cycle that began and did not end."""
        with suppress(Refusal):
            task = plan_file.find_claimed(plan.tasks, ledger.task) if ledger.task else None
            return task if task and task.state in ("todo", "wip") else None
        return None

    def _mark(self, ledger: Ledger, plan: Plan, state: State) -> None:
        if ledger.task:
            find = partial(plan_file.find_claimed, wanted=ledger.task)
            # A failure must not undo the operator's blocking or dropping it meanwhile.
            if state != "todo" or find(plan.tasks).state not in ("blocked", "dropped"):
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


def _scope(options: Options) -> tuple[str, str | None]:
    return options.selection or "all", options.plan
