"""Keeps the folds of a project's transcripts up to date, reading each byte once."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec import Struct, field

from loopdeck import places
from loopdeck.model.message import Problem, Unreadable, msg
from loopdeck.model.run import Run, Session, Subagent, Transcript
from loopdeck.model.units import DAY, MINUTE
from loopdeck.rules.arguments import PLAN_SKILLS, parse_prompt
from loopdeck.rules.fold import fold
from loopdeck.rules.jobs import activity
from loopdeck.rules.spending import session_usage
from loopdeck.snapshot.cache import DiskCache, digest
from loopdeck.sources import transcript_files as where
from loopdeck.sources.files import MEGABYTE, Stamp, opened, read_tail, stamp
from loopdeck.sources.tail import Position, new_lines
from loopdeck.sources.transcript import parse_lines

_PREVIEW = MEGABYTE // 2
_MANY = 100  # files; with more, those at rest are looked at only every so often
_RIVALS = 10
_RESCAN = 20
_ACTIVE = 2 * MINUTE


class Folded(Struct):
    position: Position = field(default_factory=Position)
    session: Session = field(default_factory=Session)

    def catch_up(self, path: str, deadline: float = math.inf) -> None:
        with opened(path) as file:
            status = os.fstat(file.fileno())
            if not self.position.continues_in(file, status):
                self.position, self.session = Position(), Session()
            for lines in new_lines(file, status, self.position, deadline):
                fold(self.session, parse_lines(lines))
        if self.position.size < status.st_size:
            raise _OutOfTime


class _OutOfTime(Exception):
    pass


def _preview(path: str) -> Transcript:
    session = Session()
    with suppress(Unreadable, FileNotFoundError):
        data = read_tail(path, _PREVIEW)[0]
        fold(session, parse_lines(memoryview(data)[data.find(b"\n") + 1 : data.rfind(b"\n") + 1]))
    return Transcript(where.session_id_of(path), session)


class _Tree(Struct):
    """A session's transcript and those of its subagents."""

    main: Folded = field(default_factory=Folded)
    agents: dict[str, Folded] = {}


class _Barren(Struct, array_like=True, gc=False):
    """A file that held no run of this project when it looked like this."""

    stamp: Stamp
    ours: bool


class Transcripts:
    def __init__(self, root: Path, projects: Path, disk: DiskCache) -> None:
        self._root, self._projects, self._disk = str(root), projects, disk
        self._trees: dict[str, _Tree] = {}
        self._barren: dict[str, _Barren] | None = None
        self._stamps: dict[str, Stamp] = {}
        self._by_age: list[str] = []
        self._listed: object = None
        self._agents_listed: dict[str, object] = {}
        self._elsewhere: dict[str, str] = {}
        self._unsaved: set[str] = set()
        self._index_unsaved = False
        self._deadline, self._has_read = math.inf, False
        self.folders: list[str] = []
        self.problems: list[Problem] = []

    def read(
        self, live: list[str], now: float, since: float | None, patience: float | None
    ) -> tuple[list[Transcript], bool]:
        """Those that can hold a live run, the latest run or one since `since`.

        With no run anywhere, the latest session. `live` names the running sessions. Also says
        whether the answer is partial; the next reading then carries on where this one stopped.
        """
        self.problems = []
        self._deadline = math.inf if patience is None else time.monotonic() + patience
        self._has_read = False  # however little time there is, each reading gets further
        found: dict[str, Transcript] = {}
        newest = floor = None
        for path in self._candidates(live, now):
            is_live = where.session_id_of(path) in live
            modified_at = (self._stamps[path] or (0, 0, 0))[2] / 1e9
            if floor and not is_live and modified_at < min(floor, since or floor) - MINUTE:
                break
            # Files written within a minute of each other are told apart by what they say.
            may_be_latest = not newest or (modified_at > newest - MINUTE and len(found) < _RIVALS)
            known = self._index().get(path)
            at_rest = known and known.stamp == self._stamps[path] and not is_live
            if known and at_rest and not (known.ours and may_be_latest):
                continue
            try:
                if not (tree := self._tree(path, is_live)):
                    continue
                runs = tree.main.session.runs
                if runs or is_live or may_be_latest:
                    found[path] = self._transcript(path, tree, now)
                else:
                    self._forget(path)
            except _OutOfTime:
                return [*found.values(), _preview(path)], True
            newest = newest or modified_at
            if runs:
                floor = min(floor or now, runs[-1].cycles[0].started_at)
                if not _is_plan_skill(runs[-1]):  # it may not hide a plan's loop that has died
                    floor = min(floor, now - DAY)
        for path in self._trees.keys() - found.keys():
            self._forget(path)
        return list(found.values()), False

    def save(self) -> None:
        for path in self._unsaved:
            self._disk.store(digest(path), self._trees[path])
        self._unsaved.clear()
        if self._index_unsaved:
            index = {path: entry for path, entry in self._index().items() if path in self._stamps}
            self._disk.store("sessions", index)
            self._index_unsaved = False

    def watched(self) -> list[str]:
        running = [path for path, tree in self._trees.items() if tree.main.session.turn != "closed"]
        return [*self.folders[:20], *map(where.subagent_folder, running[:5])]

    def _index(self) -> dict[str, _Barren]:
        if self._barren is None:
            self._barren = self._disk.load("sessions", dict[str, _Barren]) or {}
        return self._barren

    def _candidates(self, live: list[str], now: float) -> Iterator[str]:
        """Live sessions, then the rest by age."""
        self.folders = where.folders_for(self._projects, self._root)
        listed = ([stamp(folder) for folder in self.folders], now // _RESCAN)
        if listed != self._listed or len(self._stamps) <= _MANY:
            paths = [path for folder in self.folders for path in where.transcripts_in(folder)]
            self._stamps = {path: stamp(path) for path in (*paths, *self._elsewhere.values())}
            self._by_age = sorted(self._stamps, key=lambda p: -(self._stamps[p] or (0, 0, 0))[2])
            self._listed = listed
        first = list(filter(None, map(self._locate, live)))
        for path in (*first, *self._trees):
            self._stamps[path] = stamp(path)
        yield from first
        yield from (path for path in self._by_age if path not in first)

    def _locate(self, session_id: str) -> str | None:
        paths = (f"{folder}/{session_id}.jsonl" for folder in self.folders)
        path = next((path for path in paths if path in self._stamps), None)
        if path is None and (path := where.find_transcript(self._projects, session_id)):
            self._elsewhere[session_id] = path
        return path

    def _recall(self, path: str) -> _Tree:
        if path not in self._trees:
            self._trees[path] = self._disk.load(digest(path), _Tree) or _Tree()
        return self._trees[path]

    def _forget(self, path: str) -> None:
        tree = self._trees.pop(path, None)
        self._agents_listed.pop(path, None)
        if tree and path in self._unsaved and tree.main.position.offset > MEGABYTE:
            self._disk.store(digest(path), tree)
        self._unsaved.discard(path)

    def _tree(self, path: str, is_live: bool) -> _Tree | None:
        """The session, if it is this project's."""
        if path not in self._trees and not is_live and not self._is_ours(path):
            self._note_barren(path, ours=False)
            return None
        tree = self._recall(path)
        if not self._catch_up(path, tree.main, path):
            return None
        if not tree.main.session.runs and not is_live:
            self._note_barren(path, ours=True)
        return tree

    def _is_ours(self, path: str) -> bool:
        cwd = where.started_in(path)
        if os.path.basename(os.path.dirname(path)) != where.slug(self._root):
            return places.belongs_to(self._root, cwd)
        # Entering a worktree moves a transcript here from the folder that its records name.
        return cwd == self._root or where.slug(cwd) != where.slug(self._root)

    def _note_barren(self, path: str, *, ours: bool) -> None:
        entry = _Barren(self._stamps[path], ours)
        if self._index().get(path) != entry:
            self._index()[path], self._index_unsaved = entry, True

    def _catch_up(self, path: str, folded: Folded, owner: str) -> bool:
        try:
            with suppress(OSError):
                if folded.position.is_current(os.stat(path)):
                    return True
            if self._has_read and time.monotonic() > self._deadline:
                raise _OutOfTime
            self._has_read = True
            self._unsaved.add(owner)
            folded.catch_up(path, self._deadline)
        except FileNotFoundError:
            return False
        except Unreadable as error:
            self.problems.append(Problem("loop", path, error.cause))
            return False
        return True

    def _transcript(self, path: str, tree: _Tree, now: float) -> Transcript:
        session = tree.main.session
        listed = (stamp(where.subagent_folder(path)), now // _RESCAN)
        names = [
            name for name, agent in tree.agents.items() if now - agent.session.last_at < _ACTIVE
        ]
        if listed != self._agents_listed.get(path) or len(tree.agents) <= _MANY:
            names = where.subagent_transcripts(path)
            tree.agents = {name: tree.agents.get(name) or Folded() for name in names}
        for name in names:
            self._catch_up(name, tree.agents[name], path)
        self._agents_listed[path] = listed
        if session.damaged_lines:
            damage = msg("file.damaged_lines", count=session.damaged_lines)
            self.problems.append(Problem("loop", path, damage))
        agents = [_subagent(name, agent.session) for name, agent in tree.agents.items()]
        return Transcript(where.session_id_of(path), session, agents)


def _is_plan_skill(run: Run) -> bool:
    return parse_prompt(run.invocation)[0] in PLAN_SKILLS


def _subagent(path: str, session: Session) -> Subagent:
    doing = activity(session)
    return Subagent(
        id=where.session_id_of(path).removeprefix("agent-"),
        started_at=session.first_at,
        last_at=session.last_at,
        usage=session_usage(session),
        edited_plan=session.chat.edited_plan,
        moved_tasks=session.chat.moved_tasks,
        doing=f"{doing.tool} {doing.subject}".strip(),
    )
