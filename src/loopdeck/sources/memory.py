"""Checkpoints in harness-mem's database, which is only ever opened read-only."""

import re
from contextlib import closing
from pathlib import Path

from loopdeck.model.checkpoint import Checkpoint
from loopdeck.model.message import Unreadable, msg
from loopdeck.sources.files import instant_of, opened, text_of

_BUSY_SECONDS = 0.2
_QUERY = """
    SELECT o.created_at, o.title, substr(o.content_redacted, 1, 4000), o.privacy_tags_json,
           o.expires_at
    FROM mem_observations o CROSS JOIN mem_events e ON e.event_id = o.event_id
    WHERE e.event_type = 'checkpoint' AND o.archived_at IS NULL AND {where}
    ORDER BY o.created_at DESC LIMIT ?
"""
# A checkpoint that named no project is filed under the daemon's own folder, so only its session
# leads to it. The search is kept to the newest rows, since sessions may have no index.
_BY_SESSION = """
    o.rowid > (SELECT max(rowid) FROM mem_observations) - 5000 AND +o.project NOT IN (?, ?)
    AND (+o.session_id IN (SELECT session_id FROM mem_sessions WHERE project IN (?, ?))
         OR +o.session_id IN ({sessions}))
"""


def is_private(tags: object) -> bool:
    return re.search(r"(?i)\b(private|sensitive)\b", str(tags)) is not None


def read_checkpoints(
    database: Path, root: Path, sessions: tuple[str, ...], limit: int
) -> list[tuple[Checkpoint, float | None]]:
    """Each checkpoint that is not private, and when it expires."""
    try:
        with opened(database):
            import sqlite3
    except FileNotFoundError:
        return []
    names = (str(root), root.name)
    by_session = _BY_SESSION.format(sessions=",".join("?" * len(sessions)))
    searches: list[tuple[str, tuple[str, ...]]] = [("o.project = ?", (name,)) for name in names]
    searches.append((by_session, (*names, *names, *sessions)))
    try:
        uri = f"{database.as_uri()}?mode=ro"
        with closing(sqlite3.connect(uri, uri=True, timeout=_BUSY_SECONDS)) as connection:
            connection.text_factory = lambda data: data.decode(errors="replace")
            rows = [
                row
                for where, values in searches
                for row in connection.execute(_QUERY.format(where=where), (*values, limit))
            ]
    except (sqlite3.Error, UnicodeError) as error:
        raise Unreadable(database, msg("file.database", error=str(error))) from error
    return [
        (Checkpoint(at, text_of(title), ("memory",), text_of(content)), instant_of(expires))
        for created, title, content, tags, expires in rows
        if (at := instant_of(created)) and not is_private(tags)
    ]
