"""What the run has cost, how near its guards are, and a chart of cost by cycle."""

from collections.abc import Iterator

from loopdeck.model.picture import CycleCost, Snapshot
from loopdeck.text import catalogue, clean, describe
from loopdeck.text.describe import Line, Part, dotted, muted
from loopdeck.ui.cells import bar, column_cell, fit, gap, width_of
from loopdeck.ui.pane import Detail, Pane, Row

_LABELS = 2  # rows of the chart that are not bars
_WIDEST_BAR = 10
_CHART = 8


class CostPane(Pane):
    section, digit = "cost", "5"

    def has_content(self, view: Snapshot) -> bool:
        return view.spending is not None

    def caption(self) -> tuple[Line, Line]:
        model = self.view.spending.model if self.view.spending else None
        return [], [Part(clean(model.removeprefix("claude-")), "muted")] if model else []

    def wanted_height(self) -> int:
        charted = self.view.spending is not None and len(self.view.spending.cycles) > 1
        return super().wanted_height() + _CHART * (charted and self.room > 3 * _CHART)

    def build(self) -> Iterator[Row]:
        if self.view.spending is None:
            yield from self.hint("empty.cost")
            return
        total, *rest = describe.money(self.view.spending)
        yield from self.wrapped(total)
        for reading in self.view.guards:
            line = describe.guard(reading)
            room = min(self.columns - width_of(line) - 2, 12)
            measured = reading.value is not None and reading.name.startswith("max_") and room > 3
            share = min((reading.value or 0) / reading.limit, 1)
            yield Row(
                line,
                bar([(share, "warning" if reading.tripped else "accent")], room)
                if measured
                else [],
            )
        for line in rest:
            yield from self.wrapped(line)

    def below_rows(self, height: int) -> list[Line]:
        cycles = self.view.spending.cycles if self.view.spending else []
        cycles = [cycle for cycle in cycles if cycle.count == 1 and cycle.cost is not None]
        if height <= _LABELS or not cycles:
            return []
        step = max(min(self.columns // len(cycles), _WIDEST_BAR), 1)
        cycles, rows = cycles[-(self.columns // step) :], height - _LABELS
        top = max(cycle.cost or 0 for cycle in cycles) or 1
        spacing = [gap(1)] * (step > 1)
        bars = [
            [
                part
                for cycle in cycles
                for part in (
                    Part(
                        column_cell((cycle.cost or 0) / top, row, rows) * (step - len(spacing)),
                        _tone(cycle),
                    ),
                    *spacing,
                )
            ]
            for row in reversed(range(rows))
        ]
        title = fit([muted("cost.by_cycle")], [muted("cost.highest", cost=top)], self.columns)
        return [title, *bars, self._axis(cycles, step)]

    def _axis(self, cycles: list[CycleCost], step: int) -> Line:
        labels = [f"{cycle.number}{'*' * cycle.cold}" for cycle in cycles]
        if max(map(len, labels)) < step:
            return [Part(label.center(step - 1) + " ", "muted") for label in labels]
        first, last = ([Part(str(cycle.number), "muted")] for cycle in (cycles[0], cycles[-1]))
        return fit(first, last, max(step * len(cycles), 12))

    def detail(self) -> Detail:
        spending = self.view.spending
        if spending is None:
            return super().detail()
        lines = [*describe.money(spending), *map(describe.guard, self.view.guards), []]
        for task, (tokens, cost) in spending.by_task.items():
            price = Part(catalogue.usd(cost)) if cost is not None else None
            lines.append(
                dotted(
                    Part(clean(task), "accent"), price, muted("history.tokens", count=tokens.total)
                )
            )
        lines += [
            [],
            *map(describe.cycle_cost, reversed(spending.cycles)),
            [],
            [muted("cost.estimate")],
        ]
        return Detail(self.name_text, lines, describe.cost(spending))


def _tone(cycle: CycleCost) -> str:
    return "warning" if cycle.cold else "accent"
