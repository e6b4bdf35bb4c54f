"""Lays recorded files out as a project, with the clock and the live processes injected."""

import json
import os
import shutil
import tempfile
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from unittest import mock

from loopdeck.model.process import Process
from loopdeck.snapshot.reader import Reader
from loopdeck.sources import processes
from loopdeck.sources.transcript_files import slug
from loopdeck.text import contract

CLIENT = 4242
_KEPT = ("PATH", "TEXTUAL_SNAPSHOT")
_STATUS = ("status", "waitingFor", "statusUpdatedAt")


def at(clock):
    """A time on the day of the recordings."""
    return datetime.fromisoformat(f"2027-01-02T{clock}").replace(tzinfo=UTC).timestamp()


def jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


class Stage:
    def __init__(self, folder):
        self.folder, self.claude, self.root = folder, folder / "claude", folder / "shop"
        self.alive = {}
        self.root.mkdir()
        (self.claude / "sessions").mkdir(parents=True)

    def copy_project(self, source):
        shutil.copytree(source, self.root, dirs_exist_ok=True, copy_function=shutil.copyfile)
        for folder, _, _ in os.walk(self.root):
            os.chmod(folder, 0o755)
        if (self.root / "dot-claude").exists():
            (self.root / "dot-claude").rename(self.root / ".claude")

    def put_transcript(self, name, lines, recorded_root="/home/dev/project"):
        path = self.claude / "projects" / slug(str(self.root)) / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("".join(lines).replace(recorded_root, str(self.root)))
        return path

    def register(self, session, started_at, **fields):
        entry = {"sessionId": session, "startedAt": started_at * 1000, **fields}
        entry |= {"pid": CLIENT, "cwd": str(self.root), "procStart": "1", "pidDomain": None}
        (self.claude / "sessions" / f"{CLIENT}.json").write_text(json.dumps(entry))
        self.alive[CLIENT] = Process(CLIENT, "1", started_at)

    def status(self, now):
        return json.loads(contract.encode(contract.status(Reader(self.root).read(now))))


@contextmanager
def staged():
    with tempfile.TemporaryDirectory() as name:
        stage = Stage(Path(name).resolve())
        env = {
            **{key: value for key, value in os.environ.items() if key.startswith(_KEPT)},
            "HOME": name,
            "TZ": "UTC",
            "CLAUDE_CONFIG_DIR": str(stage.claude),
        }
        with (
            mock.patch.dict(os.environ, env, clear=True),
            mock.patch.object(processes, "probe", stage.alive.get),
        ):
            yield stage


def cut_at(lines, now):
    """The file as it was: up to the first record that was written later."""
    for number, line in enumerate(lines):
        record = json.loads(line)
        stamp = record.get("timestamp")
        if stamp and datetime.fromisoformat(stamp).timestamp() > now:
            return lines[:number]
    return lines


def replay(stage, scenario, now):
    """Sets the stage as the scenario stood at `now`. The client's own hooks say when it ran."""
    for path in scenario.glob("projects/*/**/*.jsonl"):
        lines = cut_at(path.read_text().splitlines(keepends=True), now)
        if any('"timestamp"' in line and '"cwd"' in line for line in lines):
            stage.put_transcript(Path(*path.relative_to(scenario).parts[2:]), lines)
    client = None
    for entry in jsonl(scenario / "hooks.jsonl"):
        payload = entry.get("payload", {})
        if entry["t"] > now:
            break
        if payload.get("hook_event_name") == "SessionStart":
            goes_on = client and payload["source"] in ("clear", "compact")
            client = payload["session_id"], client[1] if goes_on else entry["t"] - 0.5
        ended = payload.get("hook_event_name") == "SessionEnd" and payload["reason"] != "clear"
        if ended or entry.get("driver") == "SIGKILL":
            client = None
    snapshots = [entry for entry in jsonl(scenario / "files.jsonl") if entry["t"] <= now]
    if client:
        latest = snapshots[-1]["files"].values() if snapshots else ()
        entries = (entry for entry in latest if entry and "pidDomain" in entry)
        # A snapshot shows the client's status only for as long as nothing else is written.
        fresh = next(entries, {}) if snapshots and now - snapshots[-1]["t"] < 0.2 else {}
        stage.register(*client, **{key: fresh[key] for key in _STATUS if key in fresh})
    if any(entry["label"] == "after SIGKILL" for entry in snapshots):
        stage.alive.clear()
