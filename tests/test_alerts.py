import json
import os
import time

import pytest

from loopdeck.rules import arguments
from support import HARNESS, POLL, wait_for


def test_healthy_loops_raise_none(world):
    world.plan("1 cc:done")
    client = world.client(ago=1400).start(POLL)
    for _ in range(5):  # it polls, and the finished plan beside it is not its business
        client.wake().sleep()
    assert world.status()["alerts"] == []
    client.wake().end_turn()
    assert world.status()["alerts"] == []


def test_silence_counts_subagents(world):
    client = world.client(ago=1800).start().wake()
    assert world.alerts() == ["silent"]
    client.tick(1400).subagent().call("Read", {})
    assert world.alerts() == []


def test_thresholds_are_settings(world):
    world.client(ago=400).start()
    world.write(".claude/loopdeck.toml", "[alerts]\noverdue_seconds = 600")
    assert world.alerts() == []


@pytest.mark.parametrize(
    ("rows", "prompt", "expected"),
    [
        (["1 cc:TODO"], HARNESS, ["abandoned"]),
        (["1 cc:TODO"], "/loop do the next task in Plans.md", ["abandoned"]),
        (["1 cc:TODO"], f"{HARNESS} --max-cycles 2", []),
        (["1 cc:done"], HARNESS, []),
        (["1 cc:done", "2 cc:TODO"], "/harness-loop 1", []),
        (["1 cc:blocked"], HARNESS, ["plan_stuck"]),
    ],
)
def test_a_loop_that_ends_without_rescheduling(world, rows, prompt, expected):
    world.plan(*rows)
    world.client(ago=300).start(prompt).wake().end_turn()
    assert world.alerts() == expected


def test_circular_dependencies_are_named(world):
    world.plan("1 cc:TODO 2", "2 cc:TODO 1", "3 cc:TODO")
    world.client().start(HARNESS)
    (alert,) = world.status()["alerts"]
    assert alert["code"] == "plan_stuck" and "1 → 2" in alert["message"]


def test_two_loops_on_one_plan_but_not_beside_a_poller(world):
    world.plan("1 cc:TODO")
    world.client(ago=50).start(HARNESS)
    world.client(ago=40).start(POLL)
    assert world.alerts() == []
    world.runner()
    assert world.alerts() == ["two_loops"]


def test_a_loop_that_died_beside_another_is_reported_and_a_restarted_one_is_not(world):
    world.client(ago=2000).start(POLL).kill()
    world.client(ago=100).start(POLL)
    assert world.alerts() == []
    world.client(ago=50).start(HARNESS).kill()
    assert world.alerts() == ["dead"]


def test_a_lock_that_outlasts_its_cycle_will_block(world):
    world.plan("1 cc:TODO")
    world.client().start(HARNESS)
    world.plugin_lock(ago=60)
    assert world.alerts() == ["lock_will_block"]


def test_alerts_come_worst_first_and_lapse_a_day_after_the_run(world):
    world.plugin_lock()
    world.client().start().kill()
    assert world.alerts() == ["dead", "stale_lock"]
    assert world.alerts(time.time() + 25 * 3600) == []


def test_a_cold_wakeup_is_priced_and_only_informs(world):
    world.client().start(delay=1200)
    status = world.status()
    assert [(alert["code"], alert["severity"]) for alert in status["alerts"]] == [
        ("cold_wakeup", "info")
    ]
    assert status["cache"]["miss_cost_usd"] == pytest.approx(24_400 * (4 * 1.25 - 0.2) / 1e6)
    assert world.cli("status").exit_code == 0


@pytest.mark.parametrize(
    ("command", "code"), [("pause", "pause_failed"), ("pace night", "pace_failed")]
)
def test_a_request_that_had_no_effect(world, command, code):
    client = world.client().start()
    world.cli("setup")
    world.cli(*command.split())
    client.wake().sleep()
    assert world.alerts(client.now) == [code]


@pytest.mark.parametrize(
    ("options", "expected"), [([], ["pause_forgotten"]), (["--for", "12h"], [])]
)
def test_an_open_ended_pause_is_not_forgotten(world, options, expected):
    client = world.client().start()
    world.cli("setup")
    world.cli("pause", *options)
    client.fire_hook()
    wait_for(lambda: world.loop()["state"] == "paused")
    assert (world.alerts(time.time() + 7 * 3600), world.alerts(time.time() + 9 * 3600)) == (
        [],
        expected,
    )


def fails(output, command="pytest"):
    return lambda world, client, n: client.call(
        "Bash", {"command": command.format(n=n)}, error=f"Exit code 1\n{output.format(n=n)}"
    )


def commits(world, client, n):
    world.write("notes.md", str(n))
    world.commit(f"Try {n}", client.now)


def passes(world, client, n):
    client.call("Bash", {"command": "pytest"})


def boasts(world, client, n):
    world.write("progress.txt", f"Great progress, round {n}!")
    world.plan(f"1 {('cc:WIP', 'cc:TODO')[n % 2]}", "2 cc:TODO", "3 cc:TODO", "4 cc:TODO")
    client.call("Edit", {"file_path": "Plans.md"})


def rewords(world, client, n):
    closes_a_task(world, client, 1)  # in the first cycle, and never committed
    edit = {"old_string": "| 2 | cc:TODO |", "new_string": f"| 2 | cc:WIP try {n} |"}
    client.call("Edit", {"file_path": "Plans.md", **edit})


def passes_in_full(world, client, n):
    client.call("Bash", {"command": "cd shop && pytest -q | tail"})


def closes_a_task(world, client, n):
    world.plan(*(f"{task} {'cc:done' if task <= n else 'cc:TODO'}" for task in range(1, 5)))


def fixes_a_test(world, client, n):
    world.write("tests.json", [{"name": f"t{test}", "passes": test < n} for test in range(4)])


SAME = fails("FAILED test_login - KeyError in {n}.5s")
GOLDEN = {
    "the same failure every time": ([SAME], "same failure"),
    "changed conditions with the same result": (
        [fails("FAILED test_login", "pytest --seed {n}"), commits],
        "same failure",
    ),
    "apparent progress that is none": ([boasts], "no commit"),
    "rewording, after a change that was never committed": ([rewords], "no commit"),
    "real progress: failures that a wider run clears": ([SAME, passes_in_full, commits], None),
    "real progress: commits": ([fails("FAILED test_{n}"), commits], None),
    "real progress: failures that each cycle mends": ([SAME, passes, commits], None),
    "real progress: tasks, beside a flaky test": ([SAME, closes_a_task], None),
    "real progress: tests": ([fixes_a_test], None),
}


@pytest.mark.parametrize("name", GOLDEN)
def test_plateau(world, name):
    steps, said = GOLDEN[name]
    client = world.client(ago=700)
    closes_a_task(world, client, 0)
    fixes_a_test(world, client, 0)
    world.commit("Start", client.now - 100)
    client.prompt = HARNESS
    for n in (1, 2, 3):
        assert world.alerts(client.now) == []
        client.typed(HARNESS) if n == 1 else client.wake()
        for step in steps:
            step(world, client.tick(5), n)
        client.sleep()
    messages = [alert["message"] for alert in world.status()["alerts"]]
    assert [said in message for message in messages] == ([True] if said else [])


def reviews(world, *file_sets, verdict="REQUEST_CHANGES"):
    rows = (
        {"task": {"id": "1"}, "verdict": verdict, "gaps": [{"location": f"{f}:1"} for f in files]}
        for files in file_sets
    )
    world.write(
        ".claude/state/review-calibration.jsonl", "".join(json.dumps(row) + "\n" for row in rows)
    )


@pytest.mark.parametrize(
    ("file_sets", "code", "mean"),
    [
        (["ab", "ab"], 1, None),
        (["zz", "ab", "ab", "ab"], 2, "1.0000"),
        (["", "", ""], 2, "1.0000"),
        (["abc", "abc", "a"], 0, "0.5555"),
        (["abcdefghijk", "abcdefghijk", "abcdefghijklmnopqrst"], 0, "0.7000"),
    ],
)
def test_the_plugins_overlap_rule(world, file_sets, code, mean):
    reviews(world, *file_sets)
    result = world.cli("plateau", "1")
    assert result.exit_code == code and f"ENTRIES: {len(file_sets)}" in result.output
    assert (f"JACCARD_AVG: {mean}" in result.output) == bool(mean)


@pytest.mark.parametrize(
    ("verdict", "expected"), [("APPROVE", []), ("REQUEST_CHANGES", ["plateau"])]
)
def test_three_approvals_are_no_alert(world, verdict, expected):
    world.plan("1 cc:WIP")
    world.client().start(HARNESS)
    reviews(world, "a", "a", "a", verdict=verdict)
    assert world.alerts() == expected


def test_a_malformed_review_gives_no_verdict(world):
    world.write(".claude/state/review-calibration.jsonl", '{}\n{"task":{"id')
    result = world.cli("plateau", "1")
    assert (result.exit_code, result.stdout) == (4, "") and "line 2" in result.stderr


@pytest.mark.parametrize(
    ("command", "edits"),
    [
        ("sed -i 's/cc:TODO/cc:done/' Plans.md", True),
        ("jq '.[0].passes = true' tests.json > t && mv t tests.json", True),
        ("echo '- [ ] more' >> docs/Plans.md", True),
        ("python3 -c \"open('prd.json', 'w').write(new)\"", True),
        ("grep -c TODO Plans.md 2>/dev/null", False),
        ("jq length tests.json", False),
        ("python3 -m json.tool prd.json | tee /tmp/out", False),
    ],
)
def test_reading_a_plan_is_not_working_it(command, edits):
    assert arguments.edits_plan("Bash", command) == edits


@pytest.mark.parametrize(
    ("prompt", "works"),
    [
        ("keep working through the plan", True),
        ("work through the plan", True),
        ("pick the next failing story", True),
        ("tell me when the next feature branch is green", False),
        ("check whether the plan job has finished", False),
    ],
)
def test_a_prompt_can_say_that_the_loop_works_a_plan(prompt, works):
    assert arguments.is_about_a_plan(prompt) == works


@pytest.mark.parametrize("fate", ["dead", "abandoned"])
def test_a_later_poller_does_not_hide_what_became_of_the_plans_loop(world, fate):
    world.plan("1 cc:TODO")
    worker = world.client(ago=7200).start(HARNESS)
    worker.kill() if fate == "dead" else (worker.wake().end_turn(), worker.kill())
    os.utime(worker.path, (worker.now, worker.now))
    world.client().start(POLL)
    assert world.alerts() == [fate]


def test_a_run_that_is_long_over_does_not_silence_todays_trouble(world):
    world.client(ago=3 * 86400).start().kill()
    world.plugin_lock()
    assert world.alerts() == ["stale_lock"]
