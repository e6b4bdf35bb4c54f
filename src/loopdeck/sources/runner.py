"""The files of the plugin's background runner."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.message import Message
from loopdeck.model.process import RunnerFile
from loopdeck.model.units import Count
from loopdeck.places import RUNNER
from loopdeck.sources.files import instant_of, modified_at, read_json, read_log, text_of

RUN_FILE = f"{RUNNER}/run.json"
CYCLE_LOG = f"{RUNNER}/cycles.jsonl"
_JOB_OVER = ("completed", "done", "failed", "cancelled", "missing")


class _Run(Struct):
    status: str
    run_id: str | None = None
    pid: Count | None = None
    selection: str | None = None
    plans_file: str | None = None
    project_root: str | None = None
    pacing: str | None = None
    delay_seconds: Count | None = None
    cycle_count: Count | None = None
    max_cycles: Count | None = None
    started_at: Any = None
    updated_at: Any = None
    stop_requested_at: Any = None
    exit_reason: str | None = None
    error_message: str | None = None
    current_task_id: str | None = None
    current_job_id: str | None = None
    current_job_status: str | None = None


class RunnerCycle(Struct, frozen=True):
    run_id: Any = None
    task_id: Any = None
    task_ids: Any = None
    verdict: Any = None
    commit_hash: Any = None
    summary: Any = None
    started_at: Any = None
    finished_at: Any = None

    def as_checkpoint(self) -> Checkpoint:
        approved, task = self.verdict == "APPROVE", text_of(self.task_id or self.task_ids)
        return Checkpoint(
            instant_of(self.finished_at) or 0.0,
            task,
            ("runner",),
            text_of(self.summary),
            # After a failure the hash is merely HEAD.
            commit=(text_of(self.commit_hash) or None) if approved else None,
            task=task or None,
            result="done" if approved else "failed",
        )


def read_runner(root: Path) -> RunnerFile | None:
    run = read_json(root / RUN_FILE, _Run)
    if run is None:
        return None
    written_at = modified_at(root / RUN_FILE)
    updated_at = instant_of(run.updated_at) or written_at
    plan_file = run.plans_file
    if plan_file and run.project_root:  # the project may have been moved or mounted elsewhere
        plan_file = plan_file.removeprefix(run.project_root.rstrip("/") + "/")
    return RunnerFile(
        run_id=run.run_id or "runner",
        status=run.status,
        started_at=instant_of(run.started_at) or updated_at,
        updated_at=updated_at,
        written_at=written_at,
        pid=run.pid or None,
        selection=run.selection or "all",
        plan_file=plan_file,
        pacing=run.pacing,
        delay=min(run.delay_seconds, 10**6) if run.delay_seconds else None,
        cycles_done=run.cycle_count or 0,
        max_cycles=run.max_cycles,
        task=run.current_task_id,
        job_running=bool(run.current_job_id) and run.current_job_status not in _JOB_OVER,
        stop_requested=bool(run.stop_requested_at),
        exit_reason=run.exit_reason,
        error=run.error_message,
    )


def read_cycles(root: Path, size: int) -> tuple[list[tuple[str, float, Checkpoint]], list[Message]]:
    """Each cycle's run, start and result. The log accumulates across runs."""
    rows, doubts = read_log(root / CYCLE_LOG, RunnerCycle, size)
    found = [(row, row.as_checkpoint()) for row in rows]
    return [
        (text_of(row.run_id), instant_of(row.started_at) or checkpoint.at, checkpoint)
        for row, checkpoint in found
        if checkpoint.at
    ], doubts
