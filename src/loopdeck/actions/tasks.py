"""The operator's changes to a task."""

from loopdeck.actions import plan
from loopdeck.actions.store import audit
from loopdeck.model.message import Message, Refusal, msg
from loopdeck.model.plan import State, Task
from loopdeck.rules.tasks import find_task
from loopdeck.snapshot.reader import Reader


def set_task(reader: Reader, which: str | Task, state: State) -> Message:
    """`which` is an id or `:LINE` as typed, or a task as it was seen on the screen."""
    view = reader.read()
    if view.plan is None:
        faults = (problem for problem in view.problems if problem.section == "tasks")
        if fault := next(faults, None):
            raise Refusal("file.problem", path=fault.path, cause=fault.message)
        raise Refusal("task.no_plan")

    def find(tasks: list[Task]) -> Task:
        if isinstance(which, str):
            return find_task(tasks, which)
        return plan.find_seen(tasks, which)

    task = plan.set_state(reader, view.plan.path, find, state)
    audit(reader.root, "task", view.loop, f"{task.label} {state}")
    return msg("done.task", task=task.label, state=msg(f"task.{state}"))
