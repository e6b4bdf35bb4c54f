"""What needs a person, worst first."""

from collections.abc import Iterator

from loopdeck.model.picture import Alert, Snapshot
from loopdeck.text import describe, say, words
from loopdeck.text.describe import Part
from loopdeck.ui.pane import Detail, Pane, Row


class AlertsPane(Pane):
    section, digit = "alerts", "0"
    problem_sections = ("loop", "config")

    def has_content(self, view: Snapshot) -> bool:
        return view.needs_operator or bool(self.faults(view))

    def caption(self) -> tuple[list[Part], list[Part]]:
        count = len(self.view.alerts)
        return [Part(str(count), "warning bold")] if count else [], []

    def build(self) -> Iterator[Row]:
        for alert in self.view.alerts:
            yield from self.wrapped(describe.alert(alert), alert, alert.key, indent=2)
            if alert.severity != "info":
                fix = [Part("  → ", "muted"), Part(words(alert.fix), "muted")]
                yield from self.wrapped(fix, alert, indent=4)
        if not self.view.alerts:
            yield from self.hint("empty.alerts")

    def detail(self) -> Detail:
        alert: Alert | None = self.selected
        if alert is None:
            return super().detail()
        lines = [
            describe.alert(alert),
            [],
            [Part(say("detail.fix"), "accent bold")],
            [Part(words(alert.fix))],
        ]
        title = f"{say(f'title.{alert.code}')} ({alert.code})"
        return Detail(title, lines, alert.copy or words(alert.fix))
