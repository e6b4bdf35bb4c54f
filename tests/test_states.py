import time

import pytest

from loopdeck.snapshot.reader import Reader
from support import HARNESS, POLL, iso


def state(world, now=None):
    loop = world.loop(now)
    return f"{loop['state']} {loop['ending'] or ''}".strip()


def test_an_empty_project_is_idle_and_unknown_is_null(world):
    status = world.status()
    assert {key for key, value in status["loop"].items() if value} == {
        "state",
        "pause",
        "pace",
        "stop",
    }
    assert [status[key] for key in ("plan", "tests", "usage")] == [None] * 3
    assert set(status["cache"].values()) == {None}


def test_a_plain_chat_is_not_a_loop_but_has_usage(world):
    chat = world.client()
    chat.typed("hello")
    chat.end_turn()
    assert (state(world), world.status()["usage"]["output_tokens"]) == ("idle", 20)


def test_a_run_goes_from_working_to_sleeping_and_back(world):
    client = world.client(ago=400)
    client.typed(f"{HARNESS} --max-cycles 5 --pacing ci")
    assert (state(world), world.loop()["cycles_done"]) == ("working", 0)
    client.sleep(270, f"{HARNESS} --cycles-done 1 --pacing ci")
    loop = world.loop(client.now)
    assert (loop["next_wakeup"], loop["pacing"], loop["max_cycles"]) == (iso(client.due), "ci", 5)
    client.wake()
    assert (state(world), world.loop()["cycles_done"], world.loop()["next_wakeup"]) == (
        "working",
        1,
        None,
    )


@pytest.mark.parametrize("mid_cycle", [False, True])
def test_a_loop_whose_process_is_gone_is_dead_and_says_how_to_restart(world, mid_cycle):
    client = world.client(ago=300).start()
    if mid_cycle:
        client.wake()
    client.kill()
    alert = world.status()["alerts"][0]
    assert (state(world), alert["code"], alert["severity"]) == ("dead", "dead", "critical")
    assert f"claude --resume {client.session_id}" in alert["fix"] and POLL in alert["fix"]


def test_a_zombie_and_a_reused_pid_are_gone(world):
    client = world.client().start()
    client.register(procStart="1")
    assert state(world) == "dead"
    client.register()
    client.process.kill()
    time.sleep(0.1)
    assert state(world) == "dead"


def test_a_resume_loses_the_wakeup_and_a_new_loop_is_a_new_run(world):
    client = world.client(ago=300).start()
    client.wake().sleep()
    client.resume()
    client.typed("hello")
    client.end_turn()
    assert state(world) == "dead"
    client.tick(0.01).start()
    assert (state(world), world.loop()["cycles_done"], world.alerts()) == ("sleeping", 1, [])


def test_a_resume_brings_back_a_fixed_interval_job(world):
    client = world.client(ago=900).cron()
    client.write("cost-state")
    client.resume()
    loop = world.loop()
    assert (loop["state"], loop["kind"]) == ("sleeping", "cron")
    assert loop["next_wakeup"] >= iso(time.time() - 1)


@pytest.mark.parametrize("unknown", ["no registry", "another host"])
def test_where_liveness_is_unknown_time_alone_decides(world, unknown):
    client = world.client().start()
    client.register(pidDomain="plan9:other:pid:[1]")
    client.kill()
    if unknown == "no registry":
        next(world.claude.glob("sessions/*")).unlink()
        (world.claude / "sessions").rmdir()
    assert (state(world), world.loop()["liveness"]) == ("sleeping", "unknown")
    assert state(world, client.due + 91) == "overdue"


def test_a_permission_prompt_needs_input(world):
    client = world.client(ago=300).start().wake()
    client.register(status="waiting", waitingFor="permission prompt")
    assert world.alerts() == ["needs_input"]
    assert "permission prompt" in world.loop()["detail"]


def test_a_running_turn_delays_a_wakeup_without_making_it_overdue(world):
    client = world.client(ago=600).start()
    client.tick(200).typed("a long question")
    client.tick(350).call("Read", {})
    assert state(world) == "sleeping"
    client.end_turn()
    assert [state(world, client.now + wait) for wait in (80, 100)] == ["sleeping", "overdue"]


def test_the_grace_restarts_after_a_suspend(world):
    world.client(ago=3000).start()
    reader = Reader(world.root)
    reader.awake_since = time.time() - 5
    assert (reader.read().state, reader.read(time.time() + 90).state) == ("sleeping", "overdue")


def test_a_cycle_lasts_while_its_background_jobs_do(world):
    client = world.client(ago=300).start().wake()
    client.background()
    client.end_turn()
    assert state(world) == "working"
    notice = client.tick(29).notice("b1", "completed")
    assert state(world, client.now) == "working"
    client.user(notice)
    client.sleep()
    assert (state(world), world.loop()["cycles_done"]) == ("sleeping", 2)


def test_a_stop_hook_can_carry_a_turn_on(world):
    client = world.client(ago=300).start().wake()
    client.reply({"type": "text", "text": "Done."})
    client.register(status="busy")
    assert state(world) == "working"
    client.user("Stop hook feedback: a task is still WIP", isMeta=True)
    client.sleep()
    assert (state(world), world.loop()["cycles_done"]) == ("sleeping", 2)


def test_the_ways_a_run_ends(world):
    client = world.client(ago=3000).start()
    client.tick(1).carry()
    assert state(world) == "ended cancelled"
    client.carry(ended=["loop"])
    assert state(world) == "ended exited"
    client.tick(1).start().wake().end_turn()
    assert state(world) == "ended lapsed"
    client.tick(1).start().wake().user([{"type": "text", "text": "[Request interrupted by user]"}])
    assert state(world) == "ended cancelled"
    client.tick(1).start().wake().register(status="idle", statusUpdatedAt=(client.now + 1) * 1000)
    assert state(world) == "ended interrupted"


def test_esc_during_a_hold_cancels_nothing(world):
    client = world.client(ago=300).start()
    client.tick(270).fire(POLL)
    client.carry()
    assert state(world) == "sleeping"


def test_a_run_survives_clear_with_its_cycles_and_cost(world):
    client = world.client(ago=400).start()
    client.wake().sleep(1200)
    before = world.status()
    client.tick(5).clear()
    after = world.status()
    assert after["loop"] | {"last_activity": 0} == before["loop"] | {
        "session_id": client.session_id,
        "last_activity": 0,
    }
    assert (after["usage"]["cost_usd"], world.alerts()) == (before["usage"]["cost_usd"], [])


def test_an_unattended_loop_reads_as_well(world):
    client = world.client(ago=300)
    client.common["entrypoint"] = "sdk-cli"
    client.start().register(status="busy")
    client.tick(271).user(POLL, wakeupSource="loop_wakeup")
    assert state(world) == "working"
    client.end_turn()
    assert state(world) == "ended lapsed"


def test_an_older_client_marks_a_wakeup_only_by_repeating_its_prompt(world):
    client = world.client(ago=300).start()
    client.tick(271).user(POLL)
    assert (state(world), world.loop()["fire_count"]) == ("working", 1)


def test_a_fixed_interval_keeps_its_jitter(world):
    client = world.client(ago=1000)
    slot = (client.now // 300 + 1) * 300
    client.cron("*/5 * * * *", due=slot + 17)
    client.clock = slot + 17.5
    client.deliver("check", client.fire("check", "job1"), "job1")
    assert state(world, client.now) == "working"
    client.end_turn()
    loop = world.loop(client.now)
    assert (loop["next_wakeup"], loop["delay_seconds"]) == (iso(slot + 317), 300)
    client.typed("cancel it")
    client.call("CronDelete", {"id": "job1"})
    assert state(world) == "ended stopped"


def test_sessions_in_subdirectories_belong_and_neighbours_do_not(world):
    world.commit()
    for name in ("../shop-two", "nested/.git", "api"):
        (world.root / name).mkdir(parents=True)
    world.client(cwd=world.home / "shop-two").start()
    world.client(cwd=world.root / "nested").start()
    assert state(world) == "idle"
    world.client(cwd=world.root / "api").start()
    assert state(world) == "sleeping"


def test_the_live_run_is_shown_else_the_latest(world):
    old = world.client(ago=200).start()
    new = world.client(ago=100).start()
    new.carry()
    assert world.loop()["session_id"] == old.session_id
    old.tick(1).carry()
    assert world.loop()["session_id"] == new.session_id


def test_the_runner(world):
    runner = world.runner(cycle_count=1, max_cycles=8, pacing="ci")
    assert (state(world), world.loop()["kind"], world.loop()["cycles_done"]) == (
        "sleeping",
        "runner",
        1,
    )
    assert [state(world, time.time() + 270 + late) for late in (100, 130)] == [
        "sleeping",
        "overdue",
    ]
    runner.kill()
    runner.wait()
    assert state(world) == "dead"
    world.runner("failed", exit_reason="task_blocked")
    assert (state(world), world.alerts()) == ("errored", ["errored"])


def test_a_very_long_run_keeps_its_totals_in_bounded_memory(world):
    client = world.client(ago=600 * 61).start(delay=60)
    for _ in range(599):
        client.wake().sleep(60)
    status = world.status(client.now)
    assert (status["loop"]["cycles_done"], status["usage"]["output_tokens"]) == (600, 600 * 420)
    assert len(status["usage"]["cycles"]) == 500


@pytest.mark.parametrize("word", ["status", "stop"])
def test_asking_the_plugin_about_its_runner_is_no_run(world, word):
    client = world.client()
    client.typed(f"/harness-loop {word}")
    client.end_turn()
    assert state(world) == "idle"


def test_a_clean_exit_that_leaves_a_server_behind_is_no_death(world):
    client = world.client()
    client.typed(POLL)
    client.background()
    client.end_turn()
    client.write("cost-state")
    client.kill()
    assert state(world) == "ended lapsed"


@pytest.mark.parametrize(("recurring", "expected"), [(True, "sleeping"), (False, "ended lapsed")])
def test_a_reminder_does_not_keep_a_lapsed_loop_alive(world, recurring, expected):
    client = world.client(ago=300).start().wake()
    made = {"id": "job1", "nextFireAt": (time.time() + 600) * 1000, "recurring": recurring}
    client.call("CronCreate", {"cron": "*/10 * * * *", "prompt": "remind me"}, made)
    client.end_turn()
    assert (state(world), bool(world.loop()["next_wakeup"])) == (expected, recurring)


def test_another_jobs_tick_leaves_the_wakeup_armed(world):
    client = world.client().start(delay=3600).tick(5)
    client.deliver("remind me", client.fire("remind me", "other"), "other")
    client.end_turn()
    assert (state(world), world.loop()["next_wakeup"]) == ("sleeping", iso(client.due))
