"""What is read only when the operator asks for it."""

from contextlib import suppress
from pathlib import Path

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.message import Unreadable
from loopdeck.model.plan import Task
from loopdeck.model.progress import Contract
from loopdeck.sources import git, plugin


def contract_of(project: str, task: Task) -> Contract | None:
    return plugin.read_contract(Path(project), task.id)


def diffstat_of(project: str, checkpoint: Checkpoint) -> str:
    with suppress(Unreadable):  # the commit may be in another repository, or gone
        return git.read_diffstat(Path(project), checkpoint.commit or "")
    return ""
