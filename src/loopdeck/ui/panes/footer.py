"""The keys that fit, most useful first. One that is unavailable is dimmed."""

from collections.abc import Sequence

from loopdeck.model.picture import Snapshot
from loopdeck.text import say
from loopdeck.text.describe import Line, Part
from loopdeck.ui.cells import gap, width_of
from loopdeck.ui.keys import Action, is_paused

_ROOMY = 60  # columns


def footer_items(
    actions: Sequence[Action], view: Snapshot | None, width: int, *, read_only: bool
) -> list[tuple[Action, Line]]:
    items = {a: _item(a, view, read_only=read_only) for a in actions if a.footer}
    kept, used, spacing = set(), 0, int(width >= _ROOMY)
    for action in sorted(items, key=lambda action: action.footer):
        if used + width_of(items[action]) <= width:
            kept.add(action)
            used += width_of(items[action]) + spacing
    shown = [(action, line) for action, line in items.items() if action in kept]
    roomy = spacing or used + len(shown) <= width
    return [(action, [*line, gap(roomy)]) for action, line in shown]


def _item(action: Action, view: Snapshot | None, *, read_only: bool) -> Line:
    key = "+/-" if action.name == "slower" else action.shown_keys.split()[0]
    name = "resume" if action.name == "pause" and view and is_paused(view) else action.name
    available = action.why_not(view, read_only=read_only) is None
    tones = ("accent bold", "foreground") if available else ("muted", "muted")
    return [Part(f" {key} ", tones[0]), Part(say(f"footer.{name}"), tones[1])]
