"""The hooks' entry. It runs on every prompt, so it looks for work before importing anything."""

import os
import sys
import time

from loopdeck import places

_READ_LIMIT = 1 << 20


def _contents(path: str) -> bytes:
    if not os.path.isfile(path):
        return b""
    with open(path, "rb") as file:
        return file.read(_READ_LIMIT)


def _concerns_this_client(controls: bytes, payload: bytes) -> bool:
    """By its pid, or its session where the pid is not known. A false yes costs only time."""
    pid = os.environ.get("CLAUDE_PID", "")
    session = payload.partition(b'"session_id"')[2].split(b'"', 2)[1:2]
    names = (b'"pid":null', f'"pid":{pid}'.encode(), *session)
    return any(name in controls for name in names)


def _roots_with_work(name: str, payload: bytes) -> list[str]:
    # The starting directory names the project, unless the session has since entered a worktree.
    starts = [os.environ.get("CLAUDE_PROJECT_DIR") or os.getcwd(), os.getcwd()]
    roots = [
        folder
        for start in starts
        for folder in places.enclosing(start)
        if _concerns_this_client(_contents(f"{folder}/{places.CONTROLS}"), payload)
    ]
    if name == "prompt":
        user_config = _contents(places.user_config())
        for root in map(places.project_root, starts):
            if b"guards" in (user_config + _contents(f"{root}/{places.PROJECT_CONFIG}")).lower():
                roots.append(root)
    return list(dict.fromkeys(roots))


def main() -> None:
    started, name = time.monotonic(), sys.argv[1]
    payload = sys.stdin.buffer.read()
    if name == "check":
        import loopdeck.hooks.gate  # noqa: F401

        print("ok")
    elif roots := _roots_with_work(name, payload):
        from loopdeck.hooks.gate import answer

        sys.stdout.buffer.write(answer(name, payload, roots, started))


try:
    main()
except Exception:
    sys.exit(0)
