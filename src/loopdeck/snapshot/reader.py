"""Puts the sections together into one snapshot."""

import os
import time
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from loopdeck import places
from loopdeck.model.loop import Loop
from loopdeck.model.picture import Snapshot
from loopdeck.model.process import LOOP_LOCK, Client, Lock
from loopdeck.model.run import Transcript
from loopdeck.model.settings import ClaudeSettings, Guards, Settings
from loopdeck.model.units import HOUR
from loopdeck.rules import alerts, cache, checkpoints, guards, jobs, plateau, spending, state
from loopdeck.rules.lineage import liveness_of
from loopdeck.rules.locks import judge_lock
from loopdeck.rules.spans import spans_of
from loopdeck.snapshot.checkpoints import CheckpointSection
from loopdeck.snapshot.clients import Clients
from loopdeck.snapshot.loops import LoopSection, Runs
from loopdeck.snapshot.progress import ProgressSection
from loopdeck.snapshot.section import Context
from loopdeck.sources import claude_settings, config, git, locks, plugin, stored
from loopdeck.sources.claude_tasks import LIST_VARIABLE
from loopdeck.sources.files import stamp

_LOCKS = 20


class Reader:
    """One project's picture. Each `read` costs only what has changed since the last."""

    rescan = 2.0  # seconds between readings, since a process that dies raises no file event

    def __init__(
        self, root: Path, wanted: str | None = None, clients: Clients | None = None
    ) -> None:
        self.root = root
        self.wanted = wanted  # a run's id, or the start of its session's
        self.awake_since = 0.0
        self.context = Context(root)
        self.progress = ProgressSection(self.context)
        self._loops = LoopSection(self.context, clients or Clients())
        self._checkpoints = CheckpointSection(self.context)
        self._since: float | None = None

    def reach_back(self, since: float, rows: int) -> None:
        """Also read the runs since then, and this many rows of each log."""
        self._since = since
        self._checkpoints.reach_back(since, rows)
        self.context.log_tail = rows * 1024

    def save(self) -> None:
        self.context.memo.save()
        self._loops.transcripts.save()

    def watched(self) -> set[str]:
        """The files that the last reading depended on. Folders end in a slash."""
        return self.context.watched

    def settings(self) -> Settings:
        context = self.context
        paths = (places.user_config(), context.path(places.PROJECT_CONFIG))
        context.watched.update(paths)
        settings, problems = context.memo.get(
            "settings", list(map(stamp, paths)), lambda: config.read_settings(*map(Path, paths))
        )
        for problem in problems:
            context.report(problem.section, problem.path, [problem.message])
        return settings

    def repository(self) -> git.Repository | None:
        with self.context.section("history"):
            if repository := git.find_repository(self.root):
                self.context.watched.add(f"{repository.git_dir}/logs/HEAD")
            return repository
        return None

    def runs(self, now: float | None = None, *, patience: float | None = None) -> Runs:
        """Only the loops: all that a hook needs, unless guards are set."""
        self.context.begin()
        return self._loops.read(
            now or time.time(),
            self.settings().alerts,
            awake_since=self.awake_since,
            since=self._since,
            patience=patience,
        )

    def read(self, now: float | None = None, *, patience: float | None = None) -> Snapshot:
        """The picture is partial if the transcripts take more than `patience` seconds."""
        now = now or time.time()
        runs = self.runs(now, patience=patience)
        settings, repository = self.settings(), self.repository()
        loops = self._with_plan_files(runs.loops)
        loop = state.choose(loops, self.wanted) or state.choose(loops)
        recent = loop if loop and not alerts.is_forgotten(loop, settings.alerts, now) else None
        plan = self.progress.plan(recent)
        view = Snapshot(
            at=now,
            project=str(self.root),
            branch=repository.branch if repository else None,
            settings=settings,
            claude=self.claude_settings(repository, loop),
            loop=loop,
            loops=loops,
            plan=plan,
            task_list=plan,
            audit=runs.audit,
        )
        if runs.partial:
            return replace(view, partial=True, loop=_previewed(loop), loops=[])

        transcript = loop.transcript if loop else _latest(runs)
        client = _client_of(transcript, runs.clients)
        # Without a run, the last day; by the hour, so that git is not asked at every tick.
        day_ago = (now // HOUR - settings.alerts.forget_after_hours) * HOUR
        tests = self.progress.tests(
            settings.files, repository, recent.started_at if recent else day_ago
        )
        deleted = None
        if recent and not tests:
            deleted = self.progress.deleted_tests(settings.files, repository, recent.started_at)
        view = replace(
            view,
            tests=tests,
            deleted_tests=deleted,
            note=self.progress.note(settings.files),
            locks=self.locks(runs, now),
            checkpoints=self._checkpoints.read(runs, repository, plan, now),
        )
        if plan is None and not any(p.section == "tasks" for p in self.context.problems):
            list_ids = [] if tests else self._task_list_ids(transcript, client, view.claude)
            view = replace(view, task_list=self.progress.stand_in(tests, list_ids))
        if transcript:
            view = self._with_session(view, transcript, client)
        for other in runs.transcripts:
            if other is not transcript and (its_client := _client_of(other, runs.clients)):
                view = replace(
                    view, jobs=view.jobs + self._loops.jobs(other, its_client, view.claude)
                )
        if loop:
            view = self._with_run(view, loop, repository)
        return replace(view, alerts=alerts.find_alerts(view), problems=self.context.problems)

    def _with_plan_files(self, loops: list[Loop]) -> list[Loop]:
        """Live loops name their plans in different ways, and two on one plan is an alarm."""
        if sum(loop.live for loop in loops) < 2:
            return loops
        named = []
        for loop in loops:
            with self.context.section("tasks"):
                path = (
                    self.progress.plan_path(loop.options.plan, loop.plan_file)
                    if loop.live
                    else None
                )
                loop = replace(loop, plan_file=self.context.shown(path)) if path else loop
            named.append(loop)
        return named

    def claude_settings(
        self, repository: git.Repository | None, loop: Loop | None
    ) -> ClaudeSettings:
        context, home = self.context, self.root
        if repository:
            home = repository.main_checkout
        elif loop and loop.live and places.belongs_to(str(self.root), loop.cwd):
            home = Path(os.path.realpath(loop.cwd))  # without git, only its own folder's load
        documents = [
            context.file("config", str(path), partial(claude_settings.read_settings, path)) or {}
            for path in claude_settings.settings_paths(context.claude, self.root, home)
        ]
        return claude_settings.summarise(home, documents)

    def locks(self, runs: Runs, now: float) -> list[Lock]:
        context, found = self.context, []
        context.watched.add(context.path(f"{places.LOCKS}/"))
        with context.section("lock"):
            for folder in locks.lock_folders(self.root)[:_LOCKS]:
                context.watched.add(context.path(f"{places.LOCKS}/{folder}/"))
                if file := locks.read_lock(self.root, folder):
                    found.append(judge_lock(file, runs.loops, runs.clients, runs.transcripts, now))
        return sorted(found, key=lambda lock: lock.file.name != LOOP_LOCK)

    def _task_list_ids(
        self, transcript: Transcript | None, client: Client | None, claude: ClaudeSettings
    ) -> list[str]:
        launch = self._loops.launch(client)
        environments = (claude.env, launch.env if launch else {}, os.environ)
        named = [env.get(LIST_VARIABLE) for env in environments]
        return list(filter(None, [*named, transcript.session_id if transcript else None]))

    def _with_session(
        self, view: Snapshot, transcript: Transcript, client: Client | None
    ) -> Snapshot:
        session, loop, models = transcript.session, view.loop, view.settings.models
        unknown = loop is not None and loop.liveness == "unknown" and not session.exited
        return replace(
            view,
            activity=jobs.activity(session) if loop and loop.in_turn else None,
            jobs=self._loops.jobs(transcript, client, view.claude) if client or unknown else [],
            finished_jobs=session.finished_jobs[::-1],
            cache=cache.advise(session.cache, loop, view.claude.cache_lifetime, models, view.at),
            spending=None if loop else spending.of_session(transcript, models),
        )

    def _with_run(self, view: Snapshot, loop: Loop, repository: git.Repository | None) -> Snapshot:
        settings, plan = view.settings, view.task_list if loop.works_plan else None
        current = plan.next.id if plan and plan.next and plan.next.state == "wip" else None
        cycles = spending.cycle_costs(loop, view.checkpoints, current, settings.models)
        path = self.context.path(plugin.REVIEW_LOG)
        found = plateau.find_plateau(
            loop,
            plan,
            view.checkpoints,
            self.context.file("history", path, lambda: plugin.read_reviews(self.root)) or [],
            lambda since: self.progress.advanced_since(view.plan, view.tests, repository, since),
            settings.alerts.plateau_cycles,
            settings.models,
        )
        guarded = loop.live and settings.guards != Guards()
        left = plan.left if plan and plan.source == "plan" else None
        return replace(
            view,
            spending=spending.of_run(loop, cycles, left, settings.models, view.at),
            checkpoints=checkpoints.with_costs(view.checkpoints, loop, cycles),
            spans=spans_of(loop, view.audit, settings.alerts, view.at),
            plateau=found,
            unsteerable=stored.why_unwritable(self.root) if guarded else None,
            guards=guards.read_guards(settings, loop, plan, found, view.at) if loop.live else [],
        )


def _latest(runs: Runs) -> Transcript | None:
    """The session to show where no loop has run: one with running jobs, else the last to speak."""

    def rank(found: Transcript) -> tuple[bool, float]:
        return bool(found.session.jobs and _client_of(found, runs.clients)), found.session.last_at

    return max(runs.transcripts, key=rank, default=None)


def _client_of(transcript: Transcript | None, clients: list[Client]) -> Client | None:
    running = (client for client in clients if liveness_of(client) != "gone")
    return next((c for c in running if transcript and c.session_id == transcript.session_id), None)


def _previewed(loop: Loop | None) -> Loop | None:
    """The end of a transcript settles a pending wake-up, and nothing that has to be counted."""
    if loop is None or loop.state != "sleeping" or loop.kind != "wakeup":
        return None
    return replace(loop, cycles_done=loop.options.cycles_done, cycles=[], wakes=0)
