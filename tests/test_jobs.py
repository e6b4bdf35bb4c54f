import pytest

from support import POLL, iso

MOVED = {"timedOutAfterMs": 3000}


@pytest.mark.parametrize(
    ("version", "entrypoint", "given", "env", "seconds"),
    [
        ("2.1.284", "sdk-cli", {}, {}, None),
        ("2.1.285", "cli", {}, {}, 1800),
        ("2.1.287", "cli", {"timeout": 60_000}, {}, 60),
        ("2.1.288", "cli", {"timeout": 60_000}, {}, None),
        ("2.1.358", "sdk-cli", {}, {}, 600),
        ("2.1.358", "sdk-ts", {}, {}, 1800),
        ("2.1.358", "sdk-cli", {"timeout": 9_000_000}, {}, 7200),
        ("2.1.358", "sdk-cli", {"timeout": 9_000_000}, {"BASH_MAX_TIMEOUT_MS": "9999999"}, 9000),
        ("2.1.358", "sdk-cli", {}, {"BASH_DEFAULT_TIMEOUT_MS": "3600000"}, 3600),
        ("2.1.358", "sdk-cli", {}, {"BASH_DEFAULT_TIMEOUT_MS": "1000"}, 600),
        ("2.1.358", "sdk-cli", {"timeout": 3000, "result": MOVED}, {}, 600),
    ],
)
def test_the_deadline(world, version, entrypoint, given, env, seconds):
    client = world.client(ago=1, env=env)
    client.clock = round(client.now)
    client.common |= {"version": version, "entrypoint": entrypoint}
    client.typed(POLL)
    client.background(**given)
    (job,) = world.status()["jobs"]
    assert job["deadline"] == (seconds and iso(client.now + seconds))
    assert not job["deadline_estimated"]


def test_a_deadline_is_an_estimate_when_the_clients_environment_is_unknown(world):
    client = world.client()
    client.common["entrypoint"] = "sdk-cli"
    client.register(pidDomain="plan9:other:pid:[1]")
    client.typed(POLL)
    client.background()
    assert world.status()["jobs"][0]["deadline_estimated"] is True
    assert [world.alerts(client.now + age) for age in (290, 310)] == [[], ["job_deadline"]]


def test_running_jobs_show_their_output_and_die_with_their_client(world):
    client = world.client()
    output = world.write(world.home / "b1.output", "one\n\x1b[32mtwo\x1b[0m\n")
    client.typed("go")
    client.background(result={"backgroundOutputPath": str(output)})
    client.call("Monitor", {"description": "log"}, {"taskId": "m1", "timeoutMs": 100_000})
    client.call("Agent", {"description": "look"}, {"status": "async_launched", "agentId": "a1"})
    client.subagent().begin_call("Grep", {"pattern": "TODO"})
    found = [(job["kind"], job["output"], bool(job["deadline"])) for job in world.status()["jobs"]]
    assert found == [
        ("command", "one\ntwo", False),
        ("monitor", None, True),
        ("subagent", "Grep TODO", False),
    ]
    assert world.alerts() == []
    client.kill()
    assert world.status()["jobs"] == []


def test_each_way_of_ending_is_told_apart(world):
    client = world.client()
    client.typed("go")
    for job in "abcd":
        client.background(job)
    client.notice("a", "failed")
    client.notice("b", "killed", "Command was stopped after reaching its background time limit")
    client.call("TaskStop", {"task_id": "c"})
    client.user("<task-notification><task-id>d</task-id><event>[Monitor expired after 8s]</event>")
    client.call(
        "Bash", {"command": "sleep 900; make"}, error="Exit code 143\nCommand timed out after 2m"
    )
    status = world.status()
    ends = {job["outcome"]: job["message"] for job in status["finished_jobs"]}
    assert ([*ends], status["jobs"]) == (
        ["sleep_timed_out", "expired", "stopped", "time_limit", "failed"],
        [],
    )
    assert (
        "BASH_MAX_TIMEOUT_MS" in ends["time_limit"]
        and "starts with sleep" in ends["sleep_timed_out"]
    )


def test_jobs_of_every_live_session_are_shown(world):
    world.client().start()
    other = world.client(ago=30)
    other.typed("run the e2e tests")
    other.background()
    assert [job["description"] for job in world.status()["jobs"]] == ["e2e"]
