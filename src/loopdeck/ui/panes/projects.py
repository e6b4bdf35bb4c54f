"""Every project on the machine, worst first."""

from loopdeck.model.picture import Snapshot
from loopdeck.text import clean, describe, say
from loopdeck.text.describe import Line, Part, muted
from loopdeck.ui.cells import bar, fit, gap, width_of
from loopdeck.ui.pane import ListPane, Row

_ONE_ROW_FROM = 72  # columns


class ProjectsPane(ListPane):
    def __init__(self) -> None:
        super().__init__()
        self.active = True
        self.remarks: Line = []
        self._views: list[Snapshot] | None = None

    def heading(self) -> tuple[Line, Line]:
        views = self._views or []
        title = [Part(say("pane.projects"), "accent bold"), Part(f" {len(views)}")]
        needy = sum(view.needs_operator for view in views)
        title += [part for remark in self.remarks for part in (describe.DOT, remark)]
        return title, [Part(say("fleet.needy", count=needy), "warning bold")] if needy else []

    def update(self, views: list[Snapshot] | None, now: float) -> None:
        self._views = views
        rows: list[Row] = []
        for view in views or ():
            own = self._rows(view, now)
            named = Row([Part(describe.project_name(view))])  # its row may have cut the name short
            if not self.needle or any(map(self.matches, [named, *own])):
                rows += own
        empty = "pane.reading" if views is None else "pane.no_match" if views else "fleet.empty"
        self.set_rows(rows or self.wrapped([muted(empty)]))

    def _rows(self, view: Snapshot, now: float) -> list[Row]:
        plan, width = view.task_list, self.columns
        name = describe.dotted(
            Part(describe.project_name(view), "foreground bold"),
            Part(clean(view.branch or ""), "muted"),
        )
        headline, badge = describe.headline(view, now)[:1], [describe.badge(view)]
        progress = [Part(describe.progress(plan))] if plan else []
        cost = [Part(describe.cost(view.spending))] if view.spending else []
        if width < _ONE_ROW_FROM:
            figures = [*progress, *cost]
            while figures and width_of(headline + describe.dotted(*figures)) + 3 > width:
                figures.pop()  # they give way to the time
            rows = [
                Row(name, badge, view, view.project),
                Row([gap(2), *headline], describe.dotted(*figures)),
            ]
        else:
            length = (width - _ONE_ROW_FROM) // 5
            if plan and length > 3:
                progress += [
                    gap(1),
                    *bar([(plan.counts["done"] / max(plan.total, 1), "good")], length),
                ]
            figures = [*progress, gap(max(10 - width_of(cost), 1)), *cost]
            cells = [*fit(name, [], width // 4), gap(1), *fit(badge, [], 15), *headline]
            rows = [Row(cells, figures, view, view.project)]
        alerts = [alert for alert in view.alerts if alert.severity != "info"]
        return rows + [Row([gap(2), *describe.alert(alert)]) for alert in alerts[:2]]
