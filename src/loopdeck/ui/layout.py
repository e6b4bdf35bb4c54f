"""Where each pane goes, as a function of the terminal's size and what there is to show."""

from typing import Literal

from textual.geometry import Region

Shape = Literal["strip", "side", "standard", "wide"]
Columns = list[tuple[float, tuple[str, ...]]]

_SMALLEST = 3
_FOCUSED = 8
# Room is handed out in this order, each step raising one pane to a height if it has use for it.
_STEPS = (
    *(("alerts", 3), ("tasks", 4), ("lock", 3), ("cache", 3), ("history", 3), ("alerts", 5)),
    *(("cache", 4), ("tasks", 6), ("history", 4), ("jobs", 3), ("tests", 3), ("cost", 3)),
    *(("alerts", 7), ("lock", 4), ("cache", 5), ("cost", 5), ("tasks", 9), ("history", 6)),
    ("cost", 14),
)
# Whichever of these comes first takes the room that nothing has a use for.
_STRETCHES = ("cost", "tasks", "history")
# Each column's share of the width, and its panes.
_COLUMNS: dict[Shape, Columns] = {
    "strip": [],
    "side": [(1, ("alerts", "tasks", "lock", "cache", "history", "cost", "tests", "jobs"))],
    "standard": [(0.52, ("tasks", "history")), (0.48, ("lock", "cache", "cost", "tests", "jobs"))],
    "wide": [
        (0.35, ("tasks", "tests")),
        (0.33, ("history", "jobs")),
        (0.32, ("lock", "cache", "cost")),
    ],
}
# Until there is a checkpoint, the tasks' share of the width and the panes that fill the gap.
_EARLY_SHARES: dict[Shape, float] = {"standard": 0.52, "wide": 0.62}
_EARLY_PANES = (("tasks", "history", "tests", "jobs"), ("lock", "cache", "cost"))
# These span the screen, above the columns, with at most this share of its height.
BANDS: dict[Shape, dict[str, float]] = {
    "strip": {},
    "side": {},
    "standard": {"alerts": 0.3},
    "wide": {"alerts": 0.25, "timeline": 0.2},
}
# About how many rows of its column a list has to leave to the others.
OTHER_PANES: dict[Shape, int] = {"strip": 0, "side": 12, "standard": 6, "wide": 8}


def shape_for(width: int, height: int) -> Shape:
    if height < 10:
        return "strip"
    if width < 76:
        return "side"
    return "wide" if width >= 130 and height >= 30 else "standard"


def columns(shape: Shape, *, checkpoints: bool) -> Columns:
    if checkpoints or not (share := _EARLY_SHARES.get(shape)):
        return _COLUMNS[shape]
    return list(zip((share, 1 - share), _EARLY_PANES, strict=True))


def spans(shape: Shape, columns: Columns, width: int) -> dict[str, tuple[int, int]]:
    """Each pane's left edge and width."""
    found, left = dict.fromkeys(BANDS[shape], (0, width)), 0
    for number, (share, names) in enumerate(columns, 1):
        own = width - left if number == len(columns) else round(width * share)
        found |= dict.fromkeys(names, (left, own))
        left += own
    return found


def arrange(
    shape: Shape, columns: Columns, area: Region, wants: dict[str, int], focused: str
) -> dict[str, Region]:
    """`wants` has the height that each pane could fill. A pane that does not fit is left out."""
    places, edges, top = {}, spans(shape, columns, area.width), area.y
    for name, share in BANDS[shape].items():
        if name in wants:
            height = min(wants[name], max(round(area.height * share), _SMALLEST))
            places[name] = Region(0, top, area.width, height)
            top += height
    for _, names in columns:
        own = {name: wants[name] for name in names if name in wants}
        heights, y = _share(own, area.bottom - top, focused), top
        for name in filter(heights.__contains__, names):
            places[name] = Region(edges[name][0], y, edges[name][1], heights[name])
            y += heights[name]
    return places


def _share(wants: dict[str, int], room: int, focused: str) -> dict[str, int]:
    heights = _by_steps(wants, room, _STEPS)
    if focused in wants and heights.get(focused, 0) < min(wants[focused], _SMALLEST + 1):
        # Missing or down to one row, it takes from the others, and pushes one out if it must.
        kept = ((name, _SMALLEST) for name in heights)
        steps = ((focused, _SMALLEST + 2), *kept, (focused, _FOCUSED), *_STEPS)
        heights = _by_steps(wants, room, steps)
    spare = room - sum(heights.values())
    while spare and (hungry := [name for name in heights if heights[name] < wants[name]]):
        for name in hungry[:spare]:
            heights[name] += 1
        spare -= len(hungry[:spare])
    if heights:
        heights[next((name for name in _STRETCHES if name in heights), [*heights][-1])] += spare
    return heights


def _by_steps(
    wants: dict[str, int], room: int, steps: tuple[tuple[str, int], ...]
) -> dict[str, int]:
    heights: dict[str, int] = {}
    for name, target in steps:
        have = heights.get(name, 0)
        height = min(target, max(wants.get(name, 0), _SMALLEST), have + room)
        if name in wants and height > have and height >= _SMALLEST:
            heights[name], room = height, room - (height - have)
    return heights
