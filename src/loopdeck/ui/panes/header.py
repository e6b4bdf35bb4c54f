"""The state, the countdown and the pacing. Short terminals drop detail, never these."""

from textual.renderables.digits import DIGITS, DIGITS3X3_BOLD

from loopdeck.model.picture import Snapshot
from loopdeck.text import catalogue, clean, describe, say
from loopdeck.text.describe import Line, Part, dotted, muted
from loopdeck.ui.cells import bar, fit, gap, width_of, wrap
from loopdeck.ui.layout import Shape

_GLYPH = 3
_ROOMY = 100
_COUNTED_FROM = 36


def header_lines(
    view: Snapshot, now: float, shape: Shape, width: int, remarks: Line, *, large: bool
) -> list[Line]:
    """`remarks` are about the picture itself, such as its age."""
    loop, inner = view.loop, width - 2
    if shape == "strip" and view.needs_operator:  # the lowest strip has no other place for it
        sign, tone = describe.SEVERITIES[view.alerts[0].severity]
        remarks = [Part(f"{sign} {say(f'title.{view.alerts[0].code}')}", tone), *remarks]
    title = fit(_name(view, remarks), [describe.badge(view)], inner)
    digits = _large_timer(view, now) if shape == "wide" and large else []
    inner -= width_of(digits[0]) if digits else 0
    cycle, pacing = (describe.cycle(loop), describe.pacing(loop)) if loop else ("", "")
    headline, doing = describe.headline(view, now), describe.doing(view)
    counted = [Part(cycle)] if cycle else []
    if width_of(headline + counted) >= inner:  # the clock time gives way to the countdown
        headline = headline[:1]
    paced = [Part(pacing, "muted")] if pacing else []
    lines = [fit(headline, counted if width_of(headline + counted) < inner else [], inner)]
    prompt = describe.prompt(loop) if loop else []
    if loop and loop.live:
        lines.append(
            fit(_progress(view, now, inner - width_of(paced) - 2 * bool(paced)), paced, inner)
        )
    requests = describe.requests(loop) if loop else []
    if shape == "strip":
        return _padded([title, *lines, *_strip(view, now, inner, requests, [doing, prompt])])
    if doing and (inner >= _ROOMY or width_of(doing) + width_of(prompt) + 2 < inner):
        lines.append(fit(doing, prompt, inner))
    else:
        lines += [*wrap(doing, inner)[: 1 if loop and loop.live else 3], _prompt(prompt, inner)]
    lines += [piece for request in requests for piece in wrap(request, inner)[:2]]
    lines = [fit(line, [], inner) for line in lines if line]
    if digits:
        lines += [[]] * (len(digits) - len(lines))
        digits += [[gap(width_of(digits[0]))]] * (len(lines) - len(digits))
        lines = [large_part + line for large_part, line in zip(digits, lines, strict=True)]
    return _padded([title, *lines])


def _prompt(line: Line, width: int) -> Line:
    """The prompt gives way to the count of its firings."""
    return fit(line[:2], line[3:] if width > _COUNTED_FROM else [], width) if line else []


def _padded(lines: list[Line]) -> list[Line]:
    return [[gap(1), *line] for line in lines]


def _name(view: Snapshot, remarks: Line) -> Line:
    live = view.live_loops
    position = next(
        (n for n, loop in enumerate(live, 1) if view.loop and loop.id == view.loop.id), 0
    )
    runs = (
        Part(say("head.run_of", n=position, count=len(live)), "warning") if len(live) > 1 else None
    )
    name = Part(describe.project_name(view), "foreground bold")
    return dotted(name, *remarks, runs, Part(clean(view.branch or ""), "muted"))


def _progress(view: Snapshot, now: float, width: int) -> Line:
    """How much of the sleep has passed."""
    loop, share = view.loop, 0.0
    if loop and loop.next_wakeup and loop.armed_at and not loop.in_cycle:
        share = (now - loop.armed_at) / max(loop.next_wakeup - loop.armed_at, 1)
    elif loop and loop.in_cycle:
        share = 1
    return bar([(min(share, 1), describe.STATES[view.state].tone)], max(width, 0))


def _large_timer(view: Snapshot, now: float) -> list[Line]:
    seconds = describe.timer(view.loop, now) if view.loop else None
    if seconds is None:
        return []
    glyphs, tone = DIGITS3X3_BOLD, describe.STATES[view.state].tone
    starts = [DIGITS.index(sign) * _GLYPH for sign in catalogue.countdown(seconds)]
    return [
        [*(Part(glyphs[start + row].ljust(_GLYPH), tone) for start in starts), gap(3)]
        for row in range(_GLYPH)
    ]


def _strip(
    view: Snapshot, now: float, width: int, requests: list[Line], rest: list[Line]
) -> list[Line]:
    """Without panes, the most pressing line of each."""
    plan, spending = view.task_list, view.spending
    urgent = [describe.alert(alert) for alert in view.alerts if alert.severity != "info"]
    urgent += map(describe.problem, view.problems)
    cost = [Part(describe.cost(spending))] if spending else []
    tasks = [muted("empty.plan_short")]
    if plan:
        tasks = [
            Part(describe.progress(plan) + " ", "muted"),
            *(describe.task(plan.next) if plan.next else []),
        ]
    lock = describe.locks(view, now)[0]
    summary = fit(describe.cache(view, now)[0], lock if width >= _ROOMY else [], width)
    lines = [*urgent[:1], *requests, fit(tasks, cost, width), summary, *filter(None, rest)]
    if width < _ROOMY:
        lines.append(lock)
    lines += [*urgent[1:], *map(describe.checkpoint, view.checkpoints[:6])]
    return [fit(line, [], width) for line in lines]
