"""Every action, declared once. The footer, help, palette and key reference all derive from this."""

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from loopdeck.actions.steering import obstacle
from loopdeck.model.message import Message, msg
from loopdeck.model.picture import Snapshot
from loopdeck.text import say

Group = Literal["steer", "look", "move"]
_KEY_NAMES = {
    "plus": "+",
    "minus": "-",
    "equals_sign": "=",
    "slash": "/",
    "colon": ":",
    "question_mark": "?",
    "up": "↑",
    "down": "↓",
    "escape": "esc",
    "pageup": "pgup",
    "pagedown": "pgdn",
}


def _pause_obstacle(view: Snapshot) -> Message | None:
    return None if is_paused(view) else obstacle(view.loop, "pause")


def is_paused(view: Snapshot) -> bool:
    """Whether `p` would resume."""
    return (
        view.loop is not None
        and view.loop.live
        and (view.loop.pause, view.loop.stop) != ("off", "off")
    )


def _unlock_obstacle(view: Snapshot) -> Message | None:
    if any(lock.verdict != "held" for lock in view.locks):
        return None
    if not view.locks:
        return msg("unlock.no_lock")
    return msg("unlock.held", name=view.locks[0].file.name, evidence=view.locks[0].evidence)


def _plan_obstacle(view: Snapshot) -> Message | None:
    return None if view.plan else msg("task.no_plan")


class Action(Struct, frozen=True):
    name: str
    keys: tuple[str, ...]
    group: Group
    footer: int = 0  # its rank when the footer is short of room; 0 keeps it out
    unavailable: Callable[[Snapshot], Message | None] | None = None
    in_fleet: bool = False

    @property
    def shown_keys(self) -> str:
        if len(self.keys) > 3:
            return f"{self.keys[0]}-{self.keys[-1]}"
        return " ".join(_KEY_NAMES.get(key, key) for key in self.keys)

    @property
    def title(self) -> str:
        return say(f"key.{self.name}")

    def why_not(self, view: Snapshot | None, *, read_only: bool) -> Message | None:
        if read_only and self.group == "steer":
            return msg("cli.read_only")
        if not (self.unavailable and view) or view.partial:
            return None
        why = self.unavailable(view)
        is_dead = why and why.code == "steer.no_run" and view.state == "dead"
        return msg("ui.loop_dead") if is_dead else why


ACTIONS = (
    Action("pause", ("p",), "steer", 2, _pause_obstacle),
    Action("slower", ("plus", "equals_sign"), "steer", 4, lambda view: obstacle(view.loop, "pace")),
    Action("faster", ("minus",), "steer", 0, lambda view: obstacle(view.loop, "pace")),
    Action("own_pace", ("a",), "steer", 0, lambda view: obstacle(view.loop, "pace")),
    Action("unlock", ("x",), "steer", 5, _unlock_obstacle),
    Action("stop", ("s",), "steer", 6, lambda view: obstacle(view.loop, "stop")),
    Action("cache", ("c",), "steer", 8),
    Action("budget", ("b",), "steer", 12),
    Action("task", ("t",), "steer", 11, _plan_obstacle),
    Action("edit", ("e",), "steer", 0, _plan_obstacle),
    Action("open", ("enter",), "look", 7, in_fleet=True),
    Action("zoom", ("z",), "look", 9),
    Action("filter", ("slash",), "look", 10, in_fleet=True),
    Action("fold", ("f",), "look"),
    Action("loop", ("i",), "look", 0, lambda view: None if view.loop else msg("head.idle")),
    Action("copy", ("y",), "look"),
    Action("copy_prompt", ("Y",), "look", 0, lambda view: None if view.loop else msg("head.idle")),
    Action(
        "next_run",
        ("n",),
        "look",
        0,
        lambda view: None if view.live_loops[1:] else msg("ui.one_run"),
    ),
    Action("theme", ("T",), "look", in_fleet=True),
    Action("palette", ("colon", "ctrl+p"), "look", in_fleet=True),
    Action("help", ("question_mark",), "look", 1, in_fleet=True),
    Action("down", ("j", "down"), "move", in_fleet=True),
    Action("up", ("k", "up"), "move", in_fleet=True),
    Action("page_down", ("pagedown", "ctrl+d"), "move", in_fleet=True),
    Action("page_up", ("pageup", "ctrl+u"), "move", in_fleet=True),
    Action("first", ("g", "home"), "move", in_fleet=True),
    Action("last", ("G", "end"), "move", in_fleet=True),
    Action("next_pane", ("tab", "l", "right"), "move"),
    Action("previous_pane", ("shift+tab", "h", "left"), "move"),
    Action("pane", tuple("01234567"), "move"),
    Action("back", ("escape",), "move", in_fleet=True),
    Action("quit", ("q", "ctrl+c"), "move", 3, in_fleet=True),
)
BY_NAME = {action.name: action for action in ACTIONS}
SCROLLING = ("down", "up", "page_down", "page_up", "first", "last")
NAME_OF = {key: action.name for action in ACTIONS for key in action.keys}
