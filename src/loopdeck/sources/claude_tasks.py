"""Claude Code's own task list, and its durable scheduled jobs."""

import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from loopdeck.model.plan import State, Task
from loopdeck.sources.files import names_in, read_json, text_of

LIST_VARIABLE = "CLAUDE_CODE_TASK_LIST_ID"
SCHEDULED_TASKS = ".claude/scheduled_tasks.json"
_STATES: dict[str, State] = {"pending": "todo", "in_progress": "wip", "completed": "done"}


class _Task(Struct, rename="camel"):
    id: str | int
    subject: str = ""
    description: Any = None
    status: str = ""
    blocked_by: list[str | int] = []


def list_folder(claude: Path, list_id: str) -> Path:
    return claude / "tasks" / re.sub(r"[^A-Za-z0-9_-]", "-", list_id)[:200]


def task_files(folder: Path) -> list[Path]:
    names = [name for name in names_in(folder) if name.endswith(".json")]
    return [folder / name for name in sorted(names, key=lambda name: (len(name), name))]


def read_task(path: Path) -> Task | None:
    task = read_json(path, _Task)
    if task is None:
        return None
    return Task(
        str(task.id),
        task.subject,
        _STATES.get(task.status, "other"),
        marker=task.status,
        dod=text_of(task.description),
        depends=tuple(map(str, task.blocked_by)),
    )


class _Job(Struct):
    id: str


class _Scheduled(Struct):
    tasks: list[_Job] = []


def read_durable_jobs(root: Path) -> frozenset[str] | None:
    found = read_json(root / SCHEDULED_TASKS, _Scheduled)
    return frozenset(job.id for job in found.tasks) if found else None
