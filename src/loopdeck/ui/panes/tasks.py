"""The plan's tasks by phase, with the finished ones folded away."""

from collections import Counter
from collections.abc import Hashable, Iterator

from loopdeck.model.plan import CLOSED, Plan, Task
from loopdeck.snapshot.details import contract_of
from loopdeck.text import catalogue, clean, describe, say
from loopdeck.text.describe import Line, Part, muted
from loopdeck.ui.cells import bar, gap
from loopdeck.ui.pane import FRAME, NARROW, Detail, Pane, Row

FOLD = "fold"
_WITH_DOD = 44  # columns


def _keys(plan: Plan) -> Iterator[Hashable]:
    """Lines shift as the file is edited, so namesakes are told apart by their order."""
    seen: Counter[Hashable] = Counter()
    for task in plan.tasks:
        seen[name := (task.phase, task.id, task.title)] += 1
        yield name, seen[name]


class TasksPane(Pane):
    section, digit = "tasks", "1"

    def __init__(self) -> None:
        super().__init__()
        self.unfolded: bool | None = None  # None: when there is room, or nothing else to show
        self._built: tuple[Plan | None, object, list[Row]] = (None, None, [])
        self._home: Hashable = None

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
        return self._home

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
            rows = list(self._rows(plan, *style))
            self._built = (plan, style, rows)
            still_open = [
                r for r in rows if isinstance(r.subject, Task) and r.subject.state not in CLOSED
            ]
            homes = [row for row in still_open if row.subject == plan.next] or still_open
            self._home = homes[0].key if homes else None
        return self._built[2]

    def _rows(self, plan: Plan, unfolded: bool, with_phases: bool, with_dod: bool) -> Iterator[Row]:
        phase = ""
        with_dod = with_dod and 2 * len(plan.tasks) < self.room
        for task, key in zip(plan.tasks, _keys(plan), strict=True):
            if task.state in CLOSED and not unfolded:
                continue
            if with_phases and task.phase != phase and (phase := task.phase):
                yield Row([Part(clean(phase[:200]), "muted bold")])
            yield Row(subject=task, key=key)
            if with_dod and task.dod and task.state not in CLOSED:
                yield Row([gap(2), muted("tasks.dod", dod=task.dod[:300])])
        if closed := [state for state in sorted(CLOSED) if plan.counts[state]]:
            counts = ", ".join(describe.task_count(plan, state) for state in closed)
            label = muted("tasks.fold" if unfolded else "tasks.folded", counts=counts)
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
