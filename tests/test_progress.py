import time

import pytest

from loopdeck.sources.notes import parse_note


def counts(world):
    tests = world.status()["tests"]
    return [tests[key] for key in ("passing", "failing", "not_started", "other")]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "tests.json",
            {"tests": [{"status": s} for s in ("PASS", "failing", "not-started", "partial")]},
            [1, 1, 1, 1],
        ),
        (".claude/feature_list.json", [{"passes": True}, {"passed": False}], [1, 1, 0, 0]),
        (
            "prd.json",
            {"phases": [1], "userStories": [{"started": False, "complete": False}]},
            [0, 0, 1, 0],
        ),
        (
            "tests.json",
            '\ufeff{"Tests":\r\n\t[{"Name": "a", "Status": "Not Started"}]}',
            [0, 0, 1, 0],
        ),
        ("tests.json", b'[{"name": "a \x97 b", "passes": true}]', [1, 0, 0, 0]),
    ],
)
def test_forms_of_test_list(world, name, content, expected):
    world.write(name, content)
    assert counts(world) == expected


def test_a_list_named_in_config(world):
    world.write("qa/list.json", [{"passes": True}])
    world.write(".claude/loopdeck.toml", '[files]\ntests = "qa/list.json"')
    assert counts(world) == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ({"message": "9/9 passing"}, "not a list of tests"),
        ([{"question": "Why?"}], "not a list of tests"),
        ("", "is empty"),
        ('{"tests": [\n{},\n]}', "line 3: trailing comma"),
    ],
)
def test_other_files_called_tests_json_are_not_failures(world, content, said):
    world.write("tests.json", content)
    status = world.status()
    assert (status["tests"], status["alerts"]) == (None, [])
    assert said in status["problems"][0]["message"]


def test_totals_that_disagree_are_shown_beside_the_count(world):
    world.write("tests.json", {"tests": [{"status": "passing"}], "total": 200, "passing": 1})
    shown = world.cli("status").output
    assert "1 passing" in shown and "disagree with its entries: it says 200 in all" in shown


def write_tests(world, **statuses):
    entries = enumerate(statuses.items(), 1)
    world.write(
        "tests.json", {"tests": [{"id": n, "name": k, "passes": v} for n, (k, v) in entries]}
    )


@pytest.mark.parametrize("committed", [False, True])
def test_vanished_and_regressed_tests_are_named_despite_renumbering(world, committed):
    write_tests(world, login=True, search=False, logout=True)
    world.commit(at=time.time() - 500)
    world.client(ago=100).start()
    write_tests(world, login=False, logout=True)
    if committed:
        world.commit()
        world.commit()
    tests = world.status()["tests"]
    assert (tests["removed"], tests["regressed"]) == (["search"], ["login"])
    assert world.alerts() == ["tests_removed", "tests_regressed"]


def test_renaming_a_test_or_starting_a_new_list_is_not_cheating(world):
    write_tests(world, login=True)
    world.commit()
    write_tests(world, sign_in=True, new=False)
    assert world.alerts() == []
    world.write("tests.json", {"branchName": "next", "tests": [{"id": 9, "passes": False}]})
    assert world.alerts() == []


def test_without_a_plan_the_tasks_are_the_tests_or_else_claudes_own(world):
    world.client(env={"CLAUDE_CODE_TASK_LIST_ID": "my list/1"}).start()
    for number, status, after in ((1, "in_progress", []), (2, "pending", ["1"])):
        task = {"id": str(number), "subject": "Build", "status": status, "blockedBy": after}
        world.write(world.claude / f"tasks/my-list-1/{number}.json", task)
    assert "next: 1 Build" in world.cli("status").output
    write_tests(world, login=False)
    assert "next: 1 login" in world.cli("status").output and world.status()["plan"] is None


@pytest.mark.parametrize(
    ("text", "title", "steps"),
    [
        (
            "## Session: 2026-01-05\n### Next Steps\n- old\n"
            "## Session: 2026-01-05 b\n### Next Steps\n- new\n",
            "Session: 2026-01-05 b",
            ["new"],
        ),
        (
            "=== Session: 2026-01-06 ===\r\nNext： ship it\r\n"
            "=== Session: 2026-01-05 ===\r\nNext: old",
            "Session: 2026-01-06",
            ["ship it"],
        ),
        ("## Now\nwork\n## Previous Session\n### Next Steps\n- old", "Now", []),
        (
            "[a] 2026-01-05 10:00 - one\n[b] 2026-01-05 11:00 - two",
            "[b] 2026-01-05 11:00 - two",
            [],
        ),
        (
            "SESSION START — opens\n===\nSESSION START\n下一步操作:\n1. 开始",
            "SESSION START",
            ["开始"],
        ),
        (
            "## 2026-01-05 - US-2\n- Learnings for future iterations\n  - none",
            "2026-01-05 - US-2",
            [],
        ),
        ("Log\n\nNext Milestones\n1. one\n2. two\n\nOther\n- no", "Log", ["one", "two"]),
        ("## Session 1\n### Next Steps\n- a\n### Session Stats\n- 3 commits", "Session 1", ["a"]),
        ("## Session 10\nNext: new\n## Session 9\nNext: old", "Session 10", ["new"]),
        (
            "## 2026-01-05 18:00\nNext: new\n## 2026-01-05 9:00\nNext: old",
            "2026-01-05 18:00",
            ["new"],
        ),
        (
            "## Session 1 18:00\nNext: old\n## Session 2 09:00\nNext: new",
            "Session 2 09:00",
            ["new"],
        ),
        (
            "Log\n### 🎯 Next Steps\n#### High\n- a\n\n#### Low\n- b\n### Done\n- c",
            "Log",
            ["a", "b"],
        ),
        ("Log\n=== Next Steps ===\n- a\n=== Notes ===\n- b", "Log", ["a"]),
    ],
)
def test_the_newest_note_and_its_next_steps(text, title, steps):
    note = parse_note("progress.txt", text)
    assert (note.title, note.next_steps) == (title, steps)


def test_a_json_note(world):
    world.write(
        "progress.json", {"sessions": [{"summary": "old"}, {"summary": "new", "next_steps": ["a"]}]}
    )
    note = world.status()["progress"]
    assert (note["text"], note["next_steps"]) == ("new", ["a"])


def test_a_long_note_is_cut_short_and_one_past_the_limit_is_refused(world):
    steps = parse_note("progress.txt", "Next steps:\n- a\n" + "  more\n" * 50_000).next_steps
    assert steps == [("a" + " more" * 100)[:500]]
    world.write("progress.txt", "a" + "\n" * 100_001)
    assert world.status()["problems"][0]["message"] == "has over 100,000 lines"


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_note_in_another_encoding_is_reported(world, encoding):
    world.write("progress.txt", "Café".encode(encoding))
    assert "line 1: not UTF-8" in world.status()["problems"][0]["message"]


@pytest.mark.parametrize(
    ("name", "passes", "removed"),
    [("trivial", True, ["card_payment"]), ("trivial", False, []), ("payment_by_card", True, [])],
)
def test_a_test_swapped_for_one_that_passes_is_removed(world, name, passes, removed):
    write_tests(world, card_payment=False)
    world.commit()
    write_tests(world, **{name: passes})
    assert world.status()["tests"]["removed"] == removed


def test_every_test_of_a_deleted_list_is_removed(world):
    write_tests(world, login=True, search=False)
    world.commit(at=time.time() - 500)
    world.client().start()
    assert world.alerts() == []
    (world.root / "tests.json").unlink()
    assert (world.status()["tests"], world.alerts()) == (None, ["tests_removed"])
    world.commit()
    assert "login, search" in world.status()["alerts"][0]["message"]
    assert world.status()["tests"] is None
