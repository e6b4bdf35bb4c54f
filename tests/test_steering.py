"""The controls, through the hooks as they are installed."""

import json
import os
import shutil
import signal
import time

import pytest

from loopdeck import places
from loopdeck.sources import processes
from support import HARNESS, POLL, output_of, wait_for


@pytest.fixture
def client(world):
    world.cli("setup")
    return world.client().start()


def held(world, client):
    hook = client.fire_hook()
    wait_for(lambda: world.loop()["state"] == "paused")
    assert hook.poll() is None
    return hook


def scheduling(client, **payload):
    given = {"delaySeconds": 270, "prompt": POLL, "reason": "why"}
    return output_of(client.hook("PreToolUse", **{"tool_input": given, **payload}))


@pytest.mark.parametrize("command", ["pause", "resume", "pace night", "stop"])
def test_with_no_live_run_a_command_says_so(world, command):
    world.client().start().kill()
    result = world.cli(*command.split())
    assert (result.exit_code, result.stderr) == (1, "loopdeck: No loop is running here.\n")


def test_without_hooks_nothing_is_claimed(world):
    world.client().start()
    assert "loopdeck setup" in world.cli("pause").stderr
    world.write(".claude/settings.json", {"disableAllHooks": True})
    world.cli("setup")
    assert "disableAllHooks" in world.cli("pause").stderr
    assert world.loop()["pause"] == "off"


def test_with_several_runs_a_command_does_not_guess(world, client):
    other = world.client(ago=30).start()
    assert "--session" in world.cli("pause").stderr
    world.cli("pause", "--session", client.session_id[:8])
    assert output_of(other.fire_hook()) is None
    client.fire_hook()
    wait_for(lambda: world.status()["other_loops"][0]["state"] == "paused")


def test_pause_holds_and_resume_releases(world, client):
    assert output_of(client.hook(prompt=POLL)) is None
    world.cli("pause")
    hook = held(world, client)
    world.cli("resume")
    assert (output_of(hook), world.loop()["pause"]) == (None, "off")
    actions = json.loads(world.cli("history", "--json").output)["actions"]
    assert sorted(entry["action"] for entry in actions) == [
        "held",
        "pause",
        "released",
        "resume",
        "setup",
    ]


@pytest.mark.parametrize(
    "prompt", ["a question", POLL, "<task-notification>done</task-notification>"]
)
def test_typed_prompts_and_notifications_are_never_held(world, client, prompt):
    world.cli("pause")
    assert output_of(client.hook(prompt=prompt)) is None


def test_a_hold_survives_esc_and_a_prompt_typed_ahead_of_it_passes(world, client):
    world.cli("pause")
    os.killpg(held(world, client).pid, signal.SIGTERM)
    wait_for(lambda: world.loop()["pause"] == "requested")
    client.carry()
    client.write("queue-operation", operation="enqueue")
    assert output_of(client.hook(prompt=POLL)) is None
    client.write("queue-operation", operation="dequeue")
    client.hook(prompt=POLL)
    wait_for(lambda: world.loop()["pause"] == "holding")


def test_an_expanded_sentinel_is_held_after_clear(world):
    world.cli("setup")
    client = world.client().start("<<autonomous-loop-dynamic>>")
    world.cli("pause")
    client.tick(1).clear()
    client.write("queue-operation", operation="enqueue", content="# Autonomous check")
    client.write("queue-operation", operation="dequeue")
    client.write("system", subtype="scheduled_task_fire", prompt="/loop")
    client.hook(prompt="# Autonomous check")
    wait_for(lambda: world.loop()["state"] == "paused")


def test_an_unattended_wakeup_is_held_without_a_fire_record(world):
    world.cli("setup")
    client = world.client()
    client.common["entrypoint"] = "sdk-cli"
    client.start()
    world.cli("pause")
    client.hook(prompt=POLL)
    wait_for(lambda: world.loop()["state"] == "paused")


@pytest.mark.parametrize(
    "ending", ["time", "client killed", "state deleted", "setup removed", "corrupt"]
)
def test_a_hold_lets_go_by_itself(world, client, ending):
    world.cli("pause", *(["--for", "3s"] if ending == "time" else []))
    hook = client.fire_hook() if ending == "time" else held(world, client)
    {
        "time": lambda: None,
        "client killed": client.kill,
        "state deleted": lambda: shutil.rmtree(world.root / ".claude/state"),
        "setup removed": lambda: world.cli("setup", "--remove"),
        "corrupt": lambda: world.write(places.CONTROLS, "{"),
    }[ending]()
    assert output_of(hook) is None
    assert world.loop()["pause"] == "off"


def test_pace_rewrites_only_the_delay_of_the_main_conversation(world, client):
    assert "will be cold" in world.cli("pace", "plateau").output
    assert (world.loop()["pace"], world.loop()["delay_seconds"]) == ("requested", 270)
    updated = scheduling(client)["hookSpecificOutput"]["updatedInput"]
    assert updated == {"delaySeconds": 1200, "prompt": POLL, "reason": "why"}
    assert (
        scheduling(client, agent_id="a1") is scheduling(client, tool_input={"stop": True}) is None
    )
    client.wake().sleep(1200)
    assert world.loop()["pace"] == "confirmed"
    world.cli("pace", "auto")
    assert scheduling(client) is None


@pytest.mark.parametrize("value", ["59", "3601", "soon"])
def test_a_pace_out_of_range_is_refused(world, client, value):
    result = world.cli("pace", value)
    assert result.exit_code == 2 and "60 to 3600" in result.stderr


@pytest.mark.parametrize("command", ["pause", "stop", "pace night"])
@pytest.mark.parametrize("ending", ["cancelled", "resumed"])
def test_yesterdays_control_does_not_ambush_tomorrows_loop(world, client, command, ending):
    world.cli(*command.split())
    client.tick(1).carry() if ending == "cancelled" else client.resume()
    client.tick(0.01).start()
    assert output_of(client.fire_hook()) is scheduling(client) is None


@pytest.mark.parametrize("while_held", [False, True])
def test_stop_blocks_the_wakeup_and_ends_the_run(world, client, while_held):
    if while_held:
        world.cli("pause")
        hook = held(world, client)
    world.cli("stop")
    answer = output_of(hook if while_held else client.fire_hook())
    assert answer["decision"] == "block"
    client.blocked(answer["reason"])
    assert (world.loop()["ending"], world.loop()["stop"], world.alerts()) == (
        "operator",
        "confirmed",
        [],
    )


def test_a_stopped_fixed_interval_stays_stopped_beside_a_later_loop(world):
    world.cli("setup")
    client = world.client(ago=5).cron()
    assert "own schedule" in world.cli("pace", "night").stderr
    world.cli("stop")
    client.blocked(output_of(client.fire_hook("job1"))["reason"])
    client.start()
    client.prompt = "check"
    client.blocked(output_of(client.fire_hook("job1"))["reason"])
    client.prompt = POLL
    assert (world.loop()["state"], output_of(client.fire_hook())) == ("sleeping", None)


def test_the_runner_is_paused_resumed_and_stopped(world):
    runner = world.runner(unknown_key=1)
    assert world.cli("pace", "night").exit_code == world.cli("pause", "--for", "1h").exit_code == 1
    world.cli("pause")
    wait_for(lambda: world.loop()["state"] == "paused")
    world.cli("resume")
    wait_for(lambda: not processes.probe(runner.pid).suspended)
    world.cli("stop")
    run = json.loads(world.read(".claude/state/codex-loop/run.json"))
    assert run["stop_requested_at"] and run["unknown_key"] == 1


@pytest.mark.parametrize(("status", "genuine"), [("running", True), ("waiting", False)])
def test_a_busy_runner_or_a_stranger_is_never_signalled(world, status, genuine):
    process = world.runner(status, genuine)
    assert world.cli("pause").exit_code == 1
    time.sleep(0.05)
    assert not processes.probe(process.pid).suspended


@pytest.mark.parametrize(
    ("guard", "limit"),
    [
        ("max_cost_usd", 0.05),
        ("max_cycles", 1),
        ("max_hours", 0.01),
        ("pause_when_plan_done", "true"),
    ],
)
def test_a_guard_pauses_and_resume_overrides_it(world, guard, limit):
    world.cli("setup")
    world.plan("1 cc:done")
    world.config(f"[guards]\n{guard} = {limit}")
    client = world.client().start(HARNESS)
    client.tick(1).clear()
    assert output_of(client.hook(prompt="typed")) is None
    hook = held(world, client)
    assert world.loop()["guard"] == guard and guard in world.cli("status").output
    world.cli("resume")
    assert output_of(hook) is output_of(client.hook(prompt=HARNESS)) is None


def test_a_project_can_only_tighten_the_users_guards(world, client):
    world.config("[guards]\nmax_cost_usd = 0.05\nmax_cycles = 9\npause_on_plateau = true")
    loosening = "max_cost_usd = 99\nmax_cycles = 2\npause_on_plateau = false"
    free = "[models.claude-opus-5-6]\ninput = 0\noutput = 0\ncache_read = 0"
    world.write(".claude/loopdeck.toml", f"[guards]\n{loosening}\n{free}")
    guards = [(g["name"], g["limit"], g["tripped"]) for g in world.status()["guards"]]
    assert guards == [
        ("max_cost_usd", 0.05, True),
        ("max_cycles", 2, False),
        ("pause_on_plateau", 1, False),
    ]


@pytest.mark.parametrize("cause", ["hooks", "price", "setting"])
def test_a_guard_that_cannot_work_says_so(world, cause):
    client = world.client()
    client.model = "unheard-of" if cause == "price" else client.model
    client.start()
    world.config(f"[guards]\nmax_cost_usd = {'[' if cause == 'setting' else 5}")
    if cause != "hooks":
        world.cli("setup")
    (alert,) = world.status()["alerts"]
    assert alert["code"] == "guard_inactive" and cause in alert["message"]


@pytest.mark.parametrize(
    "fault", ["moved", "payload", "config", "controls", "fifo", "unwritable", "planted"]
)
def test_a_broken_hook_lets_everything_through(world, client, fault):
    if fault in ("moved", "payload", "unwritable"):
        world.cli("pause")
    if fault == "moved":
        settings = world.read(places.LOCAL_SETTINGS).replace("/bin/python", "/bin/gone")
        world.write(places.LOCAL_SETTINGS, settings)
        assert world.status()["hooks"] == "moved"
    elif fault == "config":
        world.config(b"[guards\xff")
    elif fault == "controls":
        world.write(places.CONTROLS, '{"runs": [{"pid":null}]}')
    elif fault == "fifo":
        os.mkfifo(world.root / places.CONTROLS)
    elif fault == "unwritable":
        (flock := world.root / places.STATE / "controls.flock").unlink()
        flock.mkdir()
    elif fault == "planted":
        world.write("loopdeck/__init__.py", "print('planted')")
    client.fire(POLL)
    assert output_of(client.hook(prompt=7 if fault == "payload" else POLL)) is None


def test_a_worktree_is_steered_through_the_main_checkouts_hooks(world):
    from loopdeck.demo.shop import git

    world.commit()
    git(world.root, "worktree", "add", "-q", str(tree := world.home / "tree"))
    client = world.client(cwd=tree).start()
    for command in ("setup", "pause"):
        assert world.run("-C", str(tree), command).returncode == 0
    assert not (tree / places.LOCAL_SETTINGS).exists()
    hook = client.fire_hook()
    wait_for(lambda: "PAUSED" in world.run("-C", str(tree), "status").stdout)
    world.cli("setup", "--remove")
    assert output_of(hook) is None


def test_a_pause_does_not_buy_a_cycle_past_a_guard(world, client):
    world.config("[guards]\nmax_cycles = 1")
    world.cli("pause")
    hook = held(world, client)
    world.cli("resume")
    wait_for(lambda: world.loop()["guard"] == "max_cycles" and world.loop()["state"] == "paused")
    world.cli("pause", "--for", "1s")
    assert world.alerts() == ["guard_tripped"]
    world.cli("resume")
    assert output_of(hook) is None and not world.status()["guards"][0]["tripped"]


@pytest.mark.parametrize("fault", ["newer", "link"])
def test_a_guard_that_could_not_record_its_pause_says_so(world, client, fault):
    world.config("[guards]\nmax_cycles = 5")
    assert world.alerts() == []
    if fault == "newer":
        world.write(places.CONTROLS, {"version": 2})
    else:
        (world.root / places.STATE / "controls.flock").symlink_to(world.home)
    assert world.alerts() == ["guard_inactive"]


@pytest.mark.parametrize(
    ("typed", "begins", "kept"),
    [(POLL, True, True), ("/loop mind the deploy", True, False), ("/loopdeck 9.9", False, True)],
)
def test_controls_do_not_pass_to_another_loop_typed_in_the_same_client(
    world, client, typed, begins, kept
):
    world.cli("pause")
    world.cli("pace", "night")
    client.clock = time.time() + 0.01
    client.start(typed) if begins else (client.typed(typed), client.end_turn())
    loop = world.loop()
    assert (loop["pause"] != "off", loop["pace"] != "off") == (kept, kept)
