"""The checkpoints of every source, merged."""

from pathlib import Path

from loopdeck import places
from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.plan import Plan
from loopdeck.rules import checkpoints
from loopdeck.snapshot.loops import Runs
from loopdeck.snapshot.section import Context
from loopdeck.sources import git, memory, plugin, stored
from loopdeck.sources.files import stamp

_ROWS = 200
_COMMITS = 50
_DATABASE_RETRY = 5


class CheckpointSection:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._database_failed = False
        self._since: float | None = None
        self._rows, self._commits = _ROWS, _COMMITS

    def reach_back(self, since: float, rows: int) -> None:
        self._since, self._rows, self._commits = since, rows, rows

    def read(
        self, runs: Runs, repository: git.Repository | None, plan: Plan | None, now: float
    ) -> list[Checkpoint]:
        context, root = self._context, self._context.root
        records = context.log("history", places.CHECKPOINT_LOG, stored.read_records)
        sources = [
            context.log("history", plugin.EVENT_LOG, plugin.read_events),
            runs.runner_log,
            [row for transcript in runs.transcripts for row in transcript.session.checkpoints],
            self._remembered(runs, now),
        ]
        if repository:
            with context.section("history"):
                key, count = (repository.head, self._since), self._commits
                sources.append(
                    context.memo.get_stored(
                        "commits",
                        key,
                        list[Checkpoint],
                        lambda: git.read_commits(root, count, self._since),
                    )
                )

        def merge() -> list[Checkpoint]:
            own = [stored.as_checkpoint(record) for record in records[-self._rows :]]
            rows = own + [row for source in sources for row in source[-self._rows :]]
            return checkpoints.merge(rows, plan.tasks if plan else [])[: self._rows]

        return context.memo.get("checkpoints", (records, sources, plan), merge)

    def _remembered(self, runs: Runs, now: float) -> list[Checkpoint]:
        context, database = self._context, places.memory_database()
        files = (database, f"{database}-wal")
        context.watched.update(files)
        sessions = tuple(session for loop in runs.loops[-20:] for session in loop.sessions)
        # A locked database can come free without changing.
        key = (list(map(stamp, files)), sessions, self._database_failed and now // _DATABASE_RETRY)
        self._database_failed = True
        with context.section("history"):
            rows = context.memo.get(
                "memory",
                key,
                lambda: memory.read_checkpoints(Path(database), context.root, sessions, self._rows),
            )
            self._database_failed = False
            return sorted((row for row, until in rows if (until or now) >= now), key=lambda r: r.at)
        return []
