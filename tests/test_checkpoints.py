import json
import sqlite3
import time

import pytest

from support import HARNESS, iso

TOOL = "mcp__harness__harness_mem_record_checkpoint"


@pytest.fixture
def memory(world):
    (world.home / ".harness-mem").mkdir()
    database = sqlite3.connect(world.home / ".harness-mem/harness-mem.db", isolation_level=None)
    database.executescript(
        """CREATE TABLE mem_sessions (session_id, project);
        CREATE TABLE mem_events (event_id PRIMARY KEY, event_type);
        CREATE TABLE mem_observations (event_id, project, session_id, title, content_redacted,
            privacy_tags_json, archived_at, expires_at, created_at);"""
    )
    yield database
    database.close()


def remember(
    database, title, project, content="", session="s", tags="[]", kind="checkpoint", **more
):
    database.execute("INSERT INTO mem_events VALUES (?, ?)", (title, kind))
    row = (
        title,
        str(project),
        session,
        title,
        content,
        tags,
        more.get("archived"),
        more.get("expires"),
    )
    database.execute(
        "INSERT INTO mem_observations VALUES (?,?,?,?,?,?,?,?,?)", (*row, iso(time.time()))
    )


def test_one_row_for_one_checkpoint_however_many_sources_saw_it(world, memory):
    world.plan("1.1 cc:done")
    commit, now = world.commit("Add the cart")[:7], iso(time.time())
    title, content = "harness-loop cycle 1/8: 1.1 Cart", f"Done, commit {commit}"
    remember(memory, title, world.root, content)
    client = world.client(ago=5)
    client.typed(HARNESS)
    for _ in range(2):
        client.call(TOOL, {"title": title, "content": content})
    event = {"task": "1.1", "commit": commit, "timestamp": now, "status": "failed"}
    cycle = {"task_id": "1.1", "commit_hash": commit, "finished_at": now, "verdict": "APPROVE"}
    world.write(".claude/state/checkpoint-events.jsonl", json.dumps(event) + "\n")
    world.write(".claude/state/codex-loop/cycles.jsonl", json.dumps(cycle) + "\n")
    (row,) = world.status()["checkpoints"]
    assert (row["title"], row["commit"], row["task"], len(row["sources"])) == (
        title,
        commit,
        "1.1",
        5,
    )


def test_different_checkpoints_stay_apart_newest_first(world):
    for subject, ago in (("wip", 30), ("wip", 20), ("last", 10)):
        world.commit(subject, time.time() - ago)
    assert [row["title"] for row in world.status()["checkpoints"]] == ["last", "wip", "wip"]


def test_private_expired_and_foreign_rows_stay_hidden(world, memory):
    client = world.client().start()
    memory.execute("PRAGMA journal_mode=WAL")
    remember(memory, "by session", "/daemon", session=client.session_id)
    remember(memory, "by name", "shop")
    remember(memory, "private", world.root, tags='["private"]')
    remember(memory, "expired", world.root, expires=iso(time.time() - 1))
    remember(memory, "archived", world.root, archived="yes")
    remember(memory, "a prompt", world.root, kind="user_prompt")
    remember(memory, "foreign", "/blog")
    client.call(TOOL, {"title": "secret", "content": "secret", "privacy_tags": ["Sensitive"]})
    assert {row["title"] for row in world.status()["checkpoints"]} == {"by session", "by name"}
    world.cli("status")
    assert not any(b"secret" in file.read_bytes() for file in world.home.glob("cache/*/*/*"))


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("BEGIN EXCLUSIVE", "locked"),
        ("ALTER TABLE mem_events RENAME event_type TO kind", "no such column"),
    ],
)
def test_a_locked_or_newer_database_costs_only_its_rows(world, memory, statement, said):
    world.commit("Still here")
    memory.execute(statement)
    status = world.status()
    assert (
        said in status["problems"][0]["message"]
        and status["checkpoints"][0]["title"] == "Still here"
    )


def test_the_morning_after_report(world):
    world.plan("1.1 cc:TODO", "1.2 cc:TODO")
    world.commit("Long ago", time.time() - 10 * 3600)
    client = world.client(ago=3000).start(HARNESS)
    client.tick(1500).wake()  # twenty minutes late
    world.plan("1.1 cc:done", "1.2 cc:TODO")
    world.commit("Finish it", client.now)
    client.sleep(3600)
    world.cli("cache", "1h")
    report = json.loads(world.cli("history", "--json").output)
    assert (len(report["cycles"]), report["tasks_finished"]) == (2, ["1.1 Do 1.1"])
    assert [row["title"] for row in report["commits"]] == ["Finish it"]
    assert report["usage"]["cost_usd"] == world.status()["usage"]["cost_usd"]
    assert [stall["cause"] for stall in report["stalls"]] == ["overdue"]
    assert [(entry["action"], entry["detail"]) for entry in report["actions"]] == [("cache", "1h")]
    assert "2 cycles · 1 task finished · 1 commit · 1 stall" in world.cli("history").output
    assert "0 cycles" in world.cli("history", "--since", "5m").output


def test_a_row_that_shares_a_task_with_one_and_a_commit_with_another_joins_them(world):
    commit, now = world.commit("Add the cart")[:7], iso(time.time())
    client = world.client(ago=5)
    client.typed(HARNESS)
    client.call(TOOL, {"title": "harness-loop cycle 1/8: 1.1 Cart", "content": "Done"})
    event = {"task": "1.1", "commit": commit, "timestamp": now}
    world.write(".claude/state/checkpoint-events.jsonl", json.dumps(event) + "\n")
    assert [len(row["sources"]) for row in world.status()["checkpoints"]] == [3]


def test_a_commit_is_recognised_however_a_checkpoint_words_it(world):
    commit = world.commit("Add the cart")[:7]
    client = world.client(ago=5)
    client.typed(HARNESS)
    client.call(TOOL, {"title": "Cart", "content": f"defaced: landed as {commit}"})
    assert [row["commit"][:7] for row in world.status()["checkpoints"]] == [commit]


def test_history_counts_the_runners_earlier_runs(world):
    world.runner(status="completed")
    rows = [{"run_id": run, "finished_at": iso(time.time() - 60)} for run in ("r0", "r0", "r1")]
    world.write(
        ".claude/state/codex-loop/cycles.jsonl", "".join(json.dumps(r) + "\n" for r in rows)
    )
    assert len(json.loads(world.cli("history", "--json").output)["cycles"]) == 3
