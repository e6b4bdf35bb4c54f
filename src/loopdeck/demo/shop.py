"""The demo's made-up project."""

import json
import os
import subprocess
from contextlib import suppress
from pathlib import Path

# Title, definition of done and dependencies, by phase.
_PHASES = {
    "Phase 1: Accounts": [
        ("Sign-up form", "a new account can log in", "-"),
        ("Password reset", "the link works once and expires", "1.1"),
        ("Session expiry", "an idle session ends after a day", "1.1"),
    ],
    "Phase 2: Uploads": [
        ("Chunked upload", "a 2 GB file arrives whole", "-"),
        ("Upload progress", "the bar follows the bytes sent", "2.1"),
        ("Retry failed uploads", "a dropped chunk is sent again", "2.1"),
        ("Resume partial files", "a reload continues the upload", "2.3"),
        ("Quota errors", "a full account gets a clear message", "2.4"),
    ],
    "Phase 3: Checkout": [
        ("Cart totals", "totals match the price list", "-"),
        ("Discount codes", "an expired code is refused", "3.1"),
        ("Card payments", "the sandbox accepts a test card", "3.1"),
        ("Mail a receipt", "one mail for each order", "3.1"),
        ("Order history", "orders are listed newest first", "3.4"),
        ("Export orders as CSV", "a spreadsheet opens it", "3.5"),
    ],
}
_BLOCKED = "3.3"
TASKS = {
    f"{phase}.{number}": task
    for phase, tasks in enumerate(_PHASES.values(), 1)
    for number, task in enumerate(tasks, 1)
}


def write_plan(root: Path, done: list[str]) -> None:
    lines = ["# Shop"]
    for phase, name in enumerate(_PHASES, 1):
        lines += [
            "",
            f"## {name}",
            "",
            "| Task | Description | DoD | Depends | Status |",
            "|---" * 5 + "|",
        ]
        for task, cells in TASKS.items():
            open_marker = "blocked [no sandbox key]" if task == _BLOCKED else "cc:TODO"
            if task.startswith(f"{phase}."):
                row = (task, *cells, "cc:done" if task in done else open_marker)
                lines.append(f"| {' | '.join(row)} |")
    (root / "Plans.md").write_text("\n".join(lines) + "\n")


def write_progress(root: Path, done: list[str]) -> None:
    left = [task for task in TASKS if task not in done]
    statuses = dict.fromkeys(done, "passing") | dict.fromkeys(left[:2], "failing")
    tests = [
        {"id": number, "name": TASKS[task][1], "status": statuses.get(task, "not_started")}
        for number, task in enumerate(TASKS, 1)
    ]
    (root / "tests.json").write_text(json.dumps({"tests": tests}, indent=1))
    finished = f"{TASKS[done[-1]][0]} is finished." if done else "Nothing is built yet."
    steps = "".join(f"- {TASKS[task][0]}\n" for task in left[:2])
    (root / "progress.txt").write_text(
        f"## Session {len(done)}\n{finished}\n\n### Next Steps\n{steps}"
    )


def git(root: Path, *arguments: str, at: float | None = None) -> str:
    """Does nothing where git is missing: the demo then has no commits."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "loopdeck demo", f"GIT_{role}_EMAIL": "demo@example.invalid"}
        env |= {f"GIT_{role}_DATE": f"@{at:.0f} +0000"} if at else {}
    with suppress(OSError):
        done = subprocess.run(
            ["git", *arguments], cwd=root, env=env, capture_output=True, text=True
        )
        return done.stdout.strip()
    return ""


def commit(root: Path, subject: str, at: float | None = None) -> str | None:
    git(root, "add", "-A")
    git(root, "commit", "-q", "--allow-empty", "-m", subject, at=at)
    return git(root, "rev-parse", "HEAD") or None
