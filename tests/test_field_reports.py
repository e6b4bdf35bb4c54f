"""Faults that operators of agent loops have reported, each with the right outcome."""

import json
import time

from loopdeck.snapshot.reader import Reader
from loopdeck.watch.news import News
from support import HARNESS, POLL, iso, output_of, wait_for


def test_01_a_wakeup_far_ahead_is_sleeping_everywhere(world):
    client = world.client(ago=0).start(delay=3540, reason="nightly build")
    loop = world.loop()
    assert (loop["state"], loop["next_wakeup"], loop["reason"]) == (
        "sleeping",
        iso(client.due),
        "nightly build",
    )
    for form in ([], ["--line"]):
        shown = world.cli("status", *form).output
        assert "SLEEPING" in shown and "wakes in 5" in shown and "nightly build" in shown
        assert iso(client.due)[11:16] in shown


def test_02_a_stop_is_an_end_and_no_alert(world):
    world.plan("1 cc:TODO")
    client = world.client(ago=300).start(HARNESS).wake()
    client.stop()
    client.end_turn()
    assert (world.loop()["state"], world.status()["alerts"]) == ("ended", [])


def test_03_a_missed_wakeup_is_overdue_and_announced_once(world):
    world.client(ago=400).start()
    news, reader = News(), Reader(world.root)
    announced = [alert.code for _ in range(3) for alert in news.of(reader.read())]
    assert (announced, world.cli("status").exit_code) == (["overdue"], 1)


def test_04_other_turns_and_prose_are_not_a_fire(world):
    client = world.client(ago=400).start()
    client.user(client.tick(100).notice("b1", "completed"))
    client.end_turn("A wake-up is armed.")
    assert world.loop()["state"] == "overdue"


def test_05_the_due_time_is_the_clients_not_now_plus_the_delay(world):
    client = world.client(ago=160)
    client.start(delay=60, due=client.now + 107)
    assert world.loop()["state"] == "sleeping"


def test_06_saying_it_is_over_does_not_end_it(world):
    world.plan("1 cc:done")
    world.client().start(HARNESS).end_turn("The loop is over.")
    assert (world.loop()["state"], world.alerts()) == ("sleeping", ["plan_done"])


def test_07_a_repeating_prompt_its_count_and_its_cost_are_visible(world):
    client = world.client(ago=600).start("/deploy --everything")
    client.wake().sleep().wake().sleep()
    shown = world.cli("status").output
    assert "/deploy --everything · fired 2×" in shown
    assert f"${world.status()['usage']['cost_usd']:.2f}" in shown


def test_08_a_cycle_after_a_stop_is_an_alert(world):
    client = world.client().start()
    world.cli("setup")
    world.cli("stop")
    client.wake()
    assert world.alerts(client.now) == ["stop_failed"]


def test_09_a_pause_is_only_requested_until_a_wakeup_is_held(world):
    client = world.client(ago=300).start().wake()
    world.cli("setup")
    world.cli("pause")
    assert (world.loop()["state"], world.loop()["pause"]) == ("working", "requested")
    hook = client.sleep().fire_hook()
    wait_for(lambda: world.loop()["pause"] == "holding")
    world.cli("resume")
    assert output_of(hook) is None
    client.deliver(POLL, client.fired)
    assert (world.loop()["state"], world.loop()["cycles_done"]) == ("working", 2)


def test_10_a_rate_limit_is_errored_with_its_cause_and_reset(world):
    client = world.client(ago=300).start().wake()
    resets_at = round(time.time() + 7200)
    message = {"model": "<synthetic>", "content": [{"type": "text", "text": "Limit reached"}]}
    client.write(
        "assistant",
        message=message,
        isApiErrorMessage=True,
        error="rate_limit",
        quotaLimits={"resetsAt": resets_at},
    )
    (alert,) = world.status()["alerts"]
    assert alert["code"] == "errored"
    assert "rate_limit" in alert["message"] and iso(resets_at)[11:16] in alert["message"]


def test_11_spinning_is_a_plateau_with_its_cost_and_a_guard_can_pause_it(world):
    world.plan("1 cc:WIP")
    client = world.client(ago=600).start(HARNESS)
    client.wake().sleep().wake().sleep()
    status = world.status()
    assert f"${status['usage']['cost_usd']:.2f} spent" in status["alerts"][0]["message"]
    world.cli("setup")
    world.config("[guards]\npause_on_plateau = true")
    client.fire_hook()
    wait_for(lambda: world.loop()["guard"] == "pause_on_plateau")


def test_12_advice_starts_from_the_observed_lifetime(world):
    client = world.client()
    client.lifetime = "1h"
    client.start(delay=1200)
    status = world.status()
    assert (status["cache"]["observed"], status["cache"]["warm_at_wakeup"], status["alerts"]) == (
        "1h",
        True,
        [],
    )


def test_13_the_cache_runs_from_the_main_conversations_request(world):
    client = world.client(ago=260)
    asked = client.now
    client.typed("think")
    client.tick(200).end_turn()
    client.tick(50).subagent().end_turn()
    assert world.status()["cache"]["expires_at"] == iso(round(asked, 3) + 300)


def test_14_a_pid_that_started_after_the_lock_is_not_its_holder(world):
    world.plugin_lock(world.spawn().pid, ago=3600)
    (lock,) = world.status()["locks"]
    assert lock["verdict"] == "stale" and "reused" in lock["evidence"]


def test_15_a_dead_pid_beside_its_live_loop_is_not_stale(world):
    client = world.client(ago=300).start(HARNESS).wake()
    world.plugin_lock(ago=10, session=client.session_id)
    assert (world.status()["locks"][0]["verdict"], world.alerts()) == ("uncertain", [])
    assert (world.cli("unlock").exit_code, len(world.status()["locks"])) == (1, 1)


def test_16_a_job_that_never_reports_shows_its_age_and_deadline(world):
    client = world.client(ago=425)
    client.common["entrypoint"] = "sdk-cli"
    client.typed(POLL)
    client.background()
    assert "e2e · 7m · cut off in 02:5" in world.cli("status").output
    assert world.alerts() == ["job_deadline"]


def test_17_one_message_on_three_lines_counts_its_last_usage(world):
    client = world.client()
    for count in (9, 9, 159):
        client.write(
            "assistant",
            message={"id": "m1", "model": client.model, "usage": {"output_tokens": count}},
        )
    assert world.status()["usage"]["output_tokens"] == 159


def test_18_no_percentage_from_a_guessed_window(world):
    client = world.client()
    usage = {"input_tokens": 450_000}
    client.write("assistant", message={"id": "m1", "model": "claude-sonnet-4-5", "usage": usage})
    assert "context 450k" in (shown := world.cli("status").output) and "%" not in shown
    world.config("[models.claude-sonnet-4-5]\ncontext_window = 200000")
    assert "%" not in world.cli("status").output
    world.config("[models.claude-sonnet-4-5]\ncontext_window = 1000000")
    assert "(45%)" in world.cli("status").output


def test_19_a_transcript_too_long_for_one_call_is_read_over_several(world):
    client = world.client()
    client.typed(POLL)
    for _ in range(40):
        client.call("Bash", {}, {"stdout": "x" * 100_000})
    client.sleep(prompt=POLL)

    def glance():
        reader = Reader(world.root)
        view = reader.read(patience=0)
        reader.save()
        return view

    first = glance()
    assert (first.state, first.spending, first.loop.cycles_done) == ("sleeping", None, None)
    whole = next(view for view in (glance() for _ in range(30)) if not view.partial)
    assert whole.spending.tokens.output == 41 * 400 + 20


def test_20_a_half_written_line_counts_once_it_is_whole(world):
    client = world.client().start()
    line = json.dumps({"type": "attachment", "attachment": {"type": "session_cron_carry"}}) + "\n"
    reader = Reader(world.root)
    with client.path.open("a") as file:
        print(line[:30], end="", file=file, flush=True)
        assert (reader.read().state, reader.read().problems) == ("sleeping", [])
        print(line[30:], end="", file=file, flush=True)
        assert reader.read().state == "ended"
