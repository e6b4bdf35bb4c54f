"""Commits and old versions of files. Nothing here touches the index."""

import os
from pathlib import Path

from msgspec import Struct

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.message import Unreadable, msg
from loopdeck.sources.files import (
    DOCUMENT_LIMIT,
    MEGABYTE,
    Stamp,
    decode,
    number_of,
    os_cause,
    read_text,
    stamp,
)

_SECONDS = 5
_VERSIONS = 30
# A repository's own config can name programs, and a partial clone would fetch.
_INERT = (
    *("--no-pager", "--no-optional-locks", "--literal-pathspecs"),
    *("-c", "core.fsmonitor=false", "-c", "log.showSignature=false"),
    *("-c", "protocol.allow=never", "-c", "core.quotePath=false", "-c", "color.ui=false"),
)


class Repository(Struct, frozen=True):
    root: Path
    main_checkout: Path
    git_dir: Path
    branch: str | None
    head: tuple[Stamp, ...]  # changes when HEAD moves


def find_repository(root: Path) -> Repository | None:
    git_dir = common = root / ".git"
    main_checkout = root
    if git_dir.is_file():
        git_dir = common = _pointer(git_dir, root, "gitdir:") or git_dir
        # Only a worktree that its repository knows about may lead to another checkout.
        if _pointer(git_dir / "gitdir", git_dir) == root / ".git":
            common = _pointer(git_dir / "commondir", git_dir) or git_dir
            if common.name == ".git" and git_dir.parent.parent == common:
                main_checkout = common.parent
    head = read_text(git_dir / "HEAD", MEGABYTE)
    if head is None:
        return None
    ref = head.strip().removeprefix("ref: ")
    places = (git_dir / "HEAD", common / ref, common / "packed-refs", common / "reftable")
    named = ref.startswith("refs/heads/") and not ref.endswith(".invalid")
    branch = ref.removeprefix("refs/heads/") if named else None
    return Repository(root, main_checkout, git_dir, branch, tuple(map(stamp, places)))


def _pointer(file: Path, base: Path, prefix: str = "") -> Path | None:
    target = (read_text(file, MEGABYTE) or "").removeprefix(prefix).strip()
    return Path(os.path.realpath(base / target)) if target and "\0" not in target else None


def _git(root: Path, *arguments: str, given: bytes = b"") -> bytes:
    import subprocess

    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", "-C", root, *_INERT, *arguments],
            input=given,
            capture_output=True,
            timeout=_SECONDS,
            cwd="/",  # so that a "." on PATH cannot find the project's own "git"
            env=env | {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"},
        )
    except OSError as error:
        raise Unreadable("git", os_cause(error)) from error
    except subprocess.TimeoutExpired:
        raise Unreadable(root / ".git", msg("file.git_slow", seconds=_SECONDS)) from None
    if done.returncode:
        cause = decode(done.stderr).strip().partition("\n")[0]
        raise Unreadable(root / ".git", msg("file.git", error=cause))
    return done.stdout


def _revisions(root: Path, *options: str, path: str | None = None) -> list[str]:
    paths = [path] if path else []
    return decode(
        _git(root, "rev-list", "--ignore-missing", *options, "HEAD", "--", *paths)
    ).split()


def head_commit(root: Path) -> str | None:
    return next(iter(_revisions(root, "-1")), None)


def read_commits(root: Path, limit: int, since: float | None) -> list[Checkpoint]:
    layout = "--format=%H%x1f%ct%x1f%<(300,trunc)%s%x1f%<(2000,trunc)%b"
    log = _git(
        root,
        "log",
        "--ignore-missing",
        "-z",
        f"-{limit}",
        f"--max-age={since or 0:.0f}",
        layout,
        "HEAD",
        "--",
    )
    rows = (row.split("\x1f", 3) for row in decode(log).split("\0"))
    return [
        Checkpoint(at, row[2].strip(), ("git",), row[3].strip(), commit=row[0])
        for row in rows
        if len(row) == 4 and row[1].isdecimal() and (at := number_of(int(row[1])))
    ]


def read_diffstat(root: Path, commit: str) -> str:
    if not commit or not all(digit in "0123456789abcdef" for digit in commit):
        return ""
    options = ("--format=", "--stat=72", "--stat-count=40", "--no-ext-diff", "--no-textconv")
    return decode(_git(root, "show", *options, commit, "--")).rstrip()


def held_since(root: Path, paths: list[str], since: float) -> list[str]:
    """Those of the paths that HEAD has, or that a commit since then has changed."""
    paths = [path for path in paths if "\n" not in path]
    names = os.fsencode("".join(f"HEAD:{path}\n" for path in paths))
    at_head = _git(root, "cat-file", "--batch-check", given=names).splitlines()
    options = ("--ignore-missing", "-z", "--format=", "--name-only", f"--max-age={int(since)}")
    changed = decode(_git(root, "log", *options, "HEAD", "--", *paths)).split("\0")
    found = zip(paths, at_head, strict=False)
    return [path for path, row in found if path in changed or not row.endswith(b" missing")]


def read_versions(root: Path, path: str, since: float, *, later: bool = True) -> list[str]:
    """The file as it stood at `since`, then as each later commit left it. Oldest first."""
    revisions = _revisions(root, "-1", f"--min-age={int(since) - 1}")
    if later:
        newer = _revisions(root, f"--max-age={int(since)}", path=path)[::-1]
        revisions += newer if len(newer) <= _VERSIONS else [newer[0], *newer[-_VERSIONS:]]
    if not revisions or "\n" in path:
        return []
    names = os.fsencode("".join(f"{revision}:{path}\n" for revision in revisions))
    found = _git(root, "cat-file", "--batch-check", given=names).splitlines()
    blobs = [row for row in map(bytes.split, found) if len(row) == 3 and row[1] == b"blob"]
    budget, wanted = 2 * DOCUMENT_LIMIT, []
    for name, _, size in blobs:
        if int(size) <= min(budget, DOCUMENT_LIMIT):
            wanted.append(name + b"\n")
            budget -= int(size)
    data = _git(root, "cat-file", "--batch", given=b"".join(wanted)) if wanted else b""
    versions, start = [], 0
    while start < len(data):
        header_end = data.index(b"\n", start)
        end = header_end + 1 + int(data[start:header_end].split()[2])
        versions.append(decode(data[header_end + 1 : end]))
        start = end + 1
    return versions
