"""The resume pack: all that a cycle needs in order to start afresh."""

from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.cycle import ResumePack
from loopdeck.model.message import Unreadable
from loopdeck.model.picture import Snapshot
from loopdeck.model.plan import Task
from loopdeck.model.progress import Contract
from loopdeck.sources import plugin
from loopdeck.sources.files import inside, read_text

_ROWS = 5
_NAMES = 15


def _cut(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def _cut_all(texts: list[str], count: int, length: int) -> list[str]:
    return [_cut(text, length) for text in texts[:count]]


def _rows(rows: list[Checkpoint], text: int) -> list[Checkpoint]:
    return [
        replace(row, title=_cut(row.title, 100), text=_cut(row.text, text) if text else "")
        for row in rows[:_ROWS]
    ]


def make_pack(
    view: Snapshot, plan: str, task: Task | None, cycle: int | None, max_cycles: int | None
) -> ResumePack:
    root, note = Path(view.project), view.note
    contract = init_script = None
    with suppress(Unreadable):
        contract = plugin.read_contract(root, task.id if task else None)
    with suppress(Unreadable):
        init_script = read_text(inside(root, "init.sh"))
    if task:
        task = replace(
            task,
            id=task.id and _cut(task.id, 100),
            title=_cut(task.title, 1500),
            dod=_cut(task.dod, 1500),
            phase=_cut(task.phase, 100),
            note=_cut(task.note, 200),
            depends=tuple(_cut_all(list(task.depends), 10, 30)),
        )
    if contract:
        checks, non_goals = (_cut_all(t, 5, 150) for t in (contract.checks, contract.non_goals))
        contract = Contract(_cut(contract.status, 30), checks, non_goals)
    if note:
        note = replace(
            note, text=_cut(note.text, 800), next_steps=_cut_all(note.next_steps, 5, 150)
        )
    failing = [c.name for c in view.tests.checks if c.status == "failing"] if view.tests else []
    return ResumePack(
        plan=plan,
        task=task,
        cycle=cycle,
        max_cycles=max_cycles,
        contract=contract,
        checkpoints=_rows([row for row in view.checkpoints if row.sources != ("git",)], 200),
        commits=_rows([row for row in view.checkpoints if "git" in row.sources], 0),
        failing_tests=_cut_all(failing, _NAMES, 80),
        failing_count=len(failing),
        note=note,
        init_script=None if init_script is None else _cut(init_script, 600),
    )
