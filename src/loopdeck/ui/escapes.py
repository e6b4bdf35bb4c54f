"""Escape sequences that reach the operator's own terminal, across SSH."""

import os

from loopdeck.text.safe import for_tmux

SAVE_TITLE = "\x1b[22;0t"
RESTORE_TITLE = "\x1b[23;0t"
_LIMIT = 200


def title(text: str) -> str:
    return f"\x1b]2;{for_tmux(text)[:_LIMIT]}\x07"


def notification(text: str) -> str:
    text = for_tmux(text)[:_LIMIT]
    is_777 = os.environ.get("TERM", "").startswith(("foot", "rxvt")) or "VTE_VERSION" in os.environ
    # The fixed opening also keeps the text from being read as one of OSC 9's numbered commands.
    sequence = f"\x1b]777;notify;loopdeck;{text}\x07" if is_777 else f"\x1b]9;loopdeck: {text}\x07"
    if os.environ.get("TMUX"):
        return "\x1bPtmux;" + sequence.replace("\x1b", "\x1b\x1b") + "\x1b\\"
    return sequence
