"""Whether the prompt cache is warm, and which lifetime to use."""

from loopdeck.text import catalogue, clean, describe, say
from loopdeck.text.describe import Line, Part
from loopdeck.ui.pane import Detail, Pane, Row


class CachePane(Pane):
    section, digit, ticks = "cache", "3", True

    def caption(self) -> tuple[Line, Line]:
        advice = self.view.cache
        observed = [Part(clean(advice.observed))] if advice and advice.observed else []
        if advice and advice.recommended and advice.recommended != advice.observed:
            return observed, [Part(say("cache.advised", lifetime=advice.recommended), "accent")]
        return observed, []

    def build(self) -> list[Row]:
        if self.view.partial:
            return self.hint("pane.reading")
        return [row for line in describe.cache(self.view, self.now) for row in self.wrapped(line)]

    def detail(self) -> Detail:
        lines, advice = describe.cache(self.view, self.now), self.view.cache
        if advice:
            replayed = (advice.replayed or {}).items()
            fields = {
                "observed": advice.observed or "",
                "configured": advice.configured or "",
                "rule": advice.rule or "",
                "replayed": " · ".join(f"{name} {catalogue.usd(cost)}" for name, cost in replayed),
                "miss": catalogue.usd(advice.miss_cost) if advice.miss_cost else "",
            }
            lines += [[], *describe.fields(fields), [], [describe.muted("cost.estimate")]]
        return Detail(self.name_text, lines)
