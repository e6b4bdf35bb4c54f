"""The runs in a project, and the jobs of its sessions."""

from msgspec import Struct

from loopdeck import places
from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.control import AuditEntry
from loopdeck.model.loop import Loop
from loopdeck.model.message import Unreadable
from loopdeck.model.picture import RunningJob
from loopdeck.model.process import Client
from loopdeck.model.run import Job, Transcript
from loopdeck.model.settings import ClaudeSettings, Thresholds
from loopdeck.rules import jobs
from loopdeck.rules.lineage import link, liveness_of
from loopdeck.rules.runner import earlier_runs, judge_runner
from loopdeck.rules.state import Surroundings, judge_run
from loopdeck.snapshot.clients import Clients
from loopdeck.snapshot.section import Context
from loopdeck.snapshot.transcripts import Transcripts
from loopdeck.sources import claude_settings, claude_tasks, processes, runner, stored
from loopdeck.sources.files import decode, read_tail

_OUTPUT_TAIL = 2048
_OUTPUT_LINES = 12


class Runs(Struct, frozen=True):
    loops: list[Loop]
    transcripts: list[Transcript]
    clients: list[Client]
    audit: list[AuditEntry]
    runner_log: list[Checkpoint]
    partial: bool = False


class LoopSection:
    def __init__(self, context: Context, clients: Clients) -> None:
        self._context = context
        self.transcripts = Transcripts(context.root, context.claude / "projects", context.disk)
        self._clients = clients

    def read(
        self,
        now: float,
        thresholds: Thresholds,
        *,
        awake_since: float = 0.0,
        since: float | None = None,
        patience: float | None = None,
    ) -> Runs:
        """A transcript that takes more than `patience` seconds is judged from its end alone."""
        context, root = self._context, self._context.root
        clients = self._clients.of_project(str(root), now)
        context.problems += self._clients.problems
        context.watched.add(f"{self._clients.folder}/")
        live = [c.session_id for c in clients.clients if liveness_of(c) != "gone"]
        transcripts: list[Transcript] = []
        partial = False
        with context.section("loop"):
            transcripts, partial = self.transcripts.read(live, now, since, patience)
        context.problems += self.transcripts.problems
        context.watched.update(f"{folder}/" for folder in self.transcripts.watched())
        context.watched.add(f"{context.claude}/projects/")

        controls = context.file(
            "loop", context.path(places.CONTROLS), lambda: stored.read_controls(root)
        )
        around = Surroundings(
            now=now,
            registry=clients,
            thresholds=thresholds,
            controls=controls,
            holding=frozenset(
                run
                for run, control in (controls.runs if controls else {}).items()
                if control.hold and processes.is_running(control.hold.pid, control.hold.start)
            ),
            audit=context.log("history", places.AUDIT_LOG, stored.read_audit),
            ledger=context.file(
                "loop", context.path(places.LEDGER), lambda: stored.read_ledger(root)
            ),
            durable_jobs=context.file(
                "loop",
                context.path(claude_tasks.SCHEDULED_TASKS),
                lambda: claude_tasks.read_durable_jobs(root),
            ),
            awake_since=awake_since,
        )
        # A forked session repeats its parent's history, and so its runs.
        judged = sorted(
            (judge_run(each, around) for each in link(transcripts)), key=lambda x: x.live
        )
        loops = list({loop.id: loop for loop in judged}.values())
        log = context.log("history", runner.CYCLE_LOG, runner.read_cycles)
        path = context.path(runner.RUN_FILE)
        if file := context.file("loop", path, lambda: runner.read_runner(root)):
            loops.append(judge_runner(file, processes.probe(file.pid), log, around))
        if since is not None:
            loops += earlier_runs(log, file.run_id if file else None)
        results = [checkpoint for _, _, checkpoint in log]
        return Runs(loops, transcripts, clients.clients, around.audit, results, partial)

    def launch(self, client: Client | None) -> processes.Launch | None:
        if client is None or client.process is None:
            return None
        return self._context.memo.get(
            "launch",
            (client.pid, client.process.start),
            lambda: processes.launch_of(client.pid, claude_settings.VARIABLES),
        )

    def jobs(
        self, transcript: Transcript, client: Client | None, claude: ClaudeSettings
    ) -> list[RunningJob]:
        session = transcript.session
        running = jobs.running_jobs(session, client.started_at if client else None)
        if not running:
            return []
        launch = self.launch(client)
        limits = jobs.Limits(
            env=(launch.env if launch else {}) | claude.env,
            complete=launch is not None,
            streams_input=launch is not None and "--input-format stream-json" in _joined(launch),
        )
        doing = {agent.id: agent.doing for agent in transcript.subagents}
        return [
            RunningJob(job, *jobs.deadline(job, session, limits), doing.get(job.id) or _output(job))
            for job in running
        ]


def _joined(launch: processes.Launch) -> str:
    return " ".join(launch.command).replace("=", " ")


def _output(job: Job) -> str:
    # The path comes from a transcript, so only a job's own output file is believed.
    if not job.output_path.endswith(f"/{job.id}.output") or "\0" in job.output_path:
        return ""
    try:
        text = decode(read_tail(job.output_path, _OUTPUT_TAIL)[0])
    except Unreadable:
        return ""
    return "\n".join(text.strip().splitlines()[-_OUTPUT_LINES:])
