"""The plan's tasks by phase, with the finished ones folded away."""

from collections.abc import Hashable, Iterator

from loopdeck.model.plan import CLOSED, Plan, Task
from loopdeck.snapshot.details import contract_of
from loopdeck.text import catalogue, clean, describe, say
from loopdeck.text.describe import Line, Part, muted
from loopdeck.ui.cells import bar, gap
from loopdeck.ui.pane import FRAME, NARROW, Detail, Pane, Row

FOLD = "fold"
_WITH_DOD = 44  # columns


def key_of(task: Task) -> Hashable:
    return task.phase, task.id, task.title


class TasksPane(Pane):
    section, digit = "tasks", "1"

    def __init__(self) -> None:
        super().__init__()
        self.unfolded: bool | None = None  # None: when there is room, or nothing else to show
        self._built: tuple[Plan | None, object, list[Row]] = (None, None, [])

    def caption(self) -> tuple[Line, Line]:
        plan = self.view.task_list
        if plan is None:
            return [], []
        share = plan.counts["done"] / max(plan.total, 1)
        done = [
            Part(describe.progress(plan)),
            gap(1),
            *bar([(share, "good")], min(self.columns // 4, 16)),
        ]
        return done, [] if plan.path == "Plans.md" else [Part(clean(plan.path), "muted")]

    def home(self) -> Hashable:
        plan = self.view.task_list
        return key_of(plan.next) if plan and plan.next else None

    def is_unfolded(self) -> bool:
        plan = self.view.task_list
        finished = plan is not None and all(
            not plan.counts[s] for s in plan.counts if s not in CLOSED
        )
        fits = plan is not None and 2 * len(plan.tasks) + FRAME < self.room
        return (finished or fits) if self.unfolded is None else self.unfolded

    def build(self) -> list[Row]:
        plan = self.view.task_list
        if plan is None or not plan.tasks:
            return self.hint("empty.tasks" if plan else "empty.plan")
        unfolded = self.is_unfolded() or bool(self.needle)
        # In a pane this low, headings would crowd out the tasks.
        style = (unfolded, self.room - FRAME > 4, self.columns >= _WITH_DOD and self.room > 12)
        if self._built[0] is not plan or self._built[1] != style:
            self._built = (plan, style, list(self._rows(plan, *style)))
        return self._built[2]

    def _rows(self, plan: Plan, unfolded: bool, with_phases: bool, with_dod: bool) -> Iterator[Row]:
        phase = ""
        with_dod = with_dod and 2 * len(plan.tasks) < self.room
        for task in plan.tasks:
            if task.state in CLOSED and not unfolded:
                continue
            if with_phases and task.phase != phase and (phase := task.phase):
                yield Row([Part(clean(phase[:200]), "muted bold")])
            yield Row(subject=task, key=key_of(task))
            if with_dod and task.dod and task.state not in CLOSED:
                yield Row([gap(2), muted("tasks.dod", dod=task.dod[:300])])
        if closed := sum(plan.counts[state] for state in CLOSED):
            label = muted("tasks.fold" if unfolded else "tasks.folded", count=closed)
            yield Row([Part("✓ ", "good"), label], subject=FOLD, key=FOLD)

    def matches(self, row: Row) -> bool:
        task = row.subject
        if not isinstance(task, Task):
            return False
        return (
            self.needle.lower() in f"{task.id or ''} {task.title} {task.phase} {task.state}".lower()
        )

    def draw(self, row: Row) -> tuple[Line, Line]:
        task, plan = row.subject, self.view.task_list
        if row.left is not None or plan is None:
            return super().draw(row)
        sign = (
            Part("⊘", "muted")
            if task.needs and task.state == "todo"
            else describe.TASKS[task.state]
        )
        left = [sign, gap(1), *describe.task(task)]
        if task.state in CLOSED:
            left[2:] = [Part(part.text, "muted") for part in left[2:]]
        return left, self._remark(task, plan)

    def _remark(self, task: Task, plan: Plan) -> Line:
        if plan.next and (task.line, task.label) == (plan.next.line, plan.next.label):
            working = task.state == "wip" and self.view.state == "working"
            return [Part(say("tasks.now" if working else "tasks.next"), "accent bold")]
        if task.state == "other":
            return [Part(clean(task.marker[:40]), "warning")]
        if task.state == "blocked":
            return [Part(say("task.blocked"), "warning")]
        if task.needs and self.columns >= NARROW:
            return [muted("tasks.needs", names=", ".join(task.needs[:3]))]
        cost = self._cost(task)
        return [Part(catalogue.usd(cost), "muted")] if cost else []

    def _cost(self, task: Task) -> float | None:
        spent = self.view.spending.by_task.get(task.label) if self.view.spending else None
        return spent[1] if spent else None

    def detail(self) -> Detail:
        task, plan, project = self.selected, self.view.task_list, self.view.project
        if not isinstance(task, Task) or plan is None:
            return super().detail()
        cost = self._cost(task)
        fields = {
            "state": f"{say(f'task.{task.state}')} · {task.marker} {task.note}",
            "phase": task.phase,
            "dod": task.dod,
            "depends": ", ".join(task.depends),
            "needs": ", ".join(task.needs),
            "cost": catalogue.usd(cost) if cost else "",
            "where": f"{plan.path}:{task.line}" if task.line else plan.path,
        }

        def contract() -> list[Line]:
            terms = contract_of(project, task)
            if terms is None:
                return []
            items = terms.checks + [say("pack.non_goal", goal=goal) for goal in terms.non_goals]
            title = Part(say("pack.contract", status=terms.status), "accent bold")
            return [[], [title], *([Part(f"- {clean(item)}")] for item in items)]

        lines = [[Part(clean(task.title), "foreground bold")], [], *describe.fields(fields)]
        copy = clean(f"{task.id or ''} {task.title}".strip())
        return Detail(say("detail.task", task=task.id or "").strip(), lines, copy, contract)
