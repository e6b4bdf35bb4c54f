"""What loopdeck must do with the real client. Each scenario yields what it saw."""

import json
import os
import re
import signal
import threading
import time

from rig.driver import stamp_of
from rig.mock_api import reply, text, tool
from rig.probe import LOOPDECK

TASK = "check the build"
LOOP = f"/loop {TASK}"
SLEEP = 135  # a 60 s delay is rounded up to a whole minute
LOCK = ".claude/state/locks/loop-session.lock.d/meta.json"
PLAN = """# Plan

| Task | Description | DoD | Depends | Status |
|---|---|---|---|---|
| 1.1 | First | it works | - | cc:TODO |
| 1.2 | Second | it works | 1.1 | cc:TODO |
| 1.3 | Third | it works | 1.2 | cc:TODO |
"""


def call(name, **arguments):
    return [reply(tool(name, **arguments)), reply(text("Done for now."))]


def wakeup(seconds=60):
    return call(
        "ScheduleWakeup", delaySeconds=seconds, prompt=LOOP, reason="waiting for CI", noop=False
    )


def turn(s, line, replies, name="client"):
    s.api.queue(*replies)
    s.type(line, name)
    s.drain()


def last_result(body):
    """The text of the newest tool result in a request."""
    blocks = [b for m in body["messages"] if isinstance(m["content"], list) for b in m["content"]]
    content = [block for block in blocks if block["type"] == "tool_result"][-1]["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def countdown_error(s):
    """Lets the pending wake-up fire, and returns how far off the cockpit's countdown was."""
    s.see("wakes in")
    minutes, seconds = re.search(r"wakes in (\d+):(\d+)", s.screen()).groups()
    promised, seen = time.time() + int(minutes) * 60 + int(seconds), len(s.records())
    s.api.queue(*wakeup())
    s.drain()
    fired = next(r for r in s.records()[seen:] if r.get("operation") == "enqueue")
    error = stamp_of(fired) - promised
    # On the hour and the half hour, the client fires up to 90 s early and does not say when.
    early = 92 if round(promised / 60) % 30 == 0 else 2
    assert -early < error < 2, error
    return f"the wake-up fired {error:+.1f} s from the countdown"


def holds(s, seconds=8):
    before = len(s.api.requests)
    s.see("PAUSED", SLEEP)
    time.sleep(seconds)
    assert len(s.api.requests) == before and "PAUSED" in s.screen()


def resumes(s, replies):
    s.api.queue(*replies)
    before, pressed = len(s.api.requests), time.time()
    s.press("p")
    s.drain(15)
    request = s.api.requests[before]
    assert TASK in json.dumps(request["body"]["messages"][-2:])
    assert request["t"] - pressed < 1, request["t"] - pressed
    return f"resuming ran the original prompt after {request['t'] - pressed:.2f} s"


def pause_with_setup(s):
    assert not (s.project / ".claude/settings.local.json").exists()
    s.press("p")
    s.see("UserPromptSubmit")
    s.press("y")
    s.see("pause requested")


def paces(s):
    s.press("+")
    s.see("270s")
    yield resumes(s, wakeup(60))
    assert s.scheduled()[-1]["clampedDelaySeconds"] == 270
    assert s.status()["loop"]["pace"] == "confirmed"
    yield "+ turned the model's 60 s into 270 s"


def interactive(s):
    s.start()
    s.open_cockpit()
    turn(s, LOOP, wakeup())
    yield countdown_error(s)
    pause_with_setup(s)
    time.sleep(3)
    turn(s, "a typed question", [reply(text("An answer."))])
    assert s.status()["loop"]["pause"] == "requested"
    yield "a typed prompt got through while the pause was requested"
    holds(s)
    s.press("Escape", "client")
    time.sleep(2)
    holds(s)
    assert [alert for alert in s.status()["alerts"] if alert["severity"] != "info"] == []
    yield "p, with no hooks installed, held the wake-up with 0 requests, through Esc too"
    yield from paces(s)


def unattended(s):
    s.api.queue(*wakeup())
    s.start("-p", LOOP)
    s.open_cockpit()
    s.drain()
    yield countdown_error(s)
    pause_with_setup(s)
    holds(s)
    yield "p held the wake-up with 0 requests"
    yield from paces(s)


def killed(s):
    s.loopdeck("setup")
    pid = s.start()
    s.open_cockpit()
    turn(s, LOOP, wakeup())
    s.loopdeck("pause")
    holds(s, 1)
    assert s.hook_processes()
    os.kill(pid, signal.SIGKILL)
    s.see("DEAD", 5)
    s.wait(lambda: not s.hook_processes(), "the hook to exit", 3)
    yield "kill -9 during a hold gave dead, and left no hook process"
    s.start("--resume", s.status()["loop"]["session_id"])
    turn(s, "still there?", [reply(text("Yes."))])
    assert s.status()["loop"]["state"] == "dead" and not s.hook_processes()
    yield "after --resume it was still dead, with no hook process"
    turn(s, LOOP, wakeup())
    s.api.queue(*wakeup(1200))
    s.drain()
    assert (s.status()["loop"]["state"], s.status()["loop"]["cycles_done"]) == ("sleeping", 2)
    yield "the restarted loop was not held by the old pause"


def cleared(s):
    s.loopdeck("setup")
    s.start()
    s.open_cockpit()
    turn(s, LOOP, wakeup())
    s.loopdeck("pause")
    before = s.status()
    s.type("/clear")
    holds(s, 2)
    after = s.status()
    assert after["loop"]["session_id"] != before["loop"]["session_id"]
    assert after["usage"]["cost_usd"] == before["usage"]["cost_usd"]
    yield "the run, its cost and its pause survived /clear"
    s.loopdeck("setup", "--remove")
    s.api.queue(*wakeup(1200))
    s.wait(lambda: not s.hook_processes(), "the hook to exit", 3)
    yield "setup --remove released the hold"


def begin(arguments):
    return reply(tool("Bash", command=f"{LOOPDECK} cycle begin {arguments}"))


def cycle(arguments, seen):
    """A model that does as the skill and the two commands say."""

    def finish(body):
        seen.append(last_result(body))
        return reply(
            tool("Bash", command=f'{LOOPDECK} cycle end --result done --summary "It works"')
        )

    def schedule(body):
        seen.append(last_result(body))
        return reply(tool("ScheduleWakeup", **json.loads(re.search(r"\{.*\}", seen[-1])[0])))

    def start(body):
        skill = re.findall(r"cycle begin ([^`]*)`", json.dumps(body["messages"]))
        assert skill[-1] == arguments, skill
        return begin(arguments)

    return [start, finish, schedule, reply(text("Done for now."))]


def plan(s):
    (s.project / "Plans.md").write_text(PLAN)
    s.loopdeck("setup")
    pid, seen, holders = s.start(), [], set()
    s.start(name="second")
    s.open_cockpit()
    turn(s, "/loopdeck all --pacing 60", cycle("all --pacing 60", seen))
    last_cycle = threading.Event()

    def sample():
        while not last_cycle.wait(0.05):
            lock = s.project / LOCK
            holders.add(json.loads(lock.read_text())["pid"] if lock.exists() else None)

    threading.Thread(target=sample, daemon=True).start()
    turn(s, "/loopdeck all", [begin("all"), reply(text("Refused."))], "second")
    refusal = last_result(s.api.requests[-1]["body"])
    assert "Exit code 10" in refusal and str(pid) in refusal, refusal
    yield "a second client was refused with exit 10, naming the holder"
    again = "all --max-cycles 8 --pacing 60 --cycles-done {}"
    s.api.queue(*cycle(again.format(1), seen))
    s.drain()
    start, finish, *rest = cycle(again.format(2), seen)
    s.api.queue(start, lambda body: last_cycle.set() or finish(body), *rest)
    s.drain()
    status = s.status()
    assert holders == {pid} and status["locks"] == [], (holders, status["locks"])
    assert status["plan"]["counts"]["done"] == 3 and status["alerts"] == [], status
    assert [row["task"] for row in status["checkpoints"]] == ["1.3", "1.2", "1.1"]
    assert (status["loop"]["state"], status["loop"]["ending"]) == ("ended", "plan_done")
    yield "three tasks gave three checkpoints; the lock was held throughout, and then gone"
    untracked = s.run("git", "status", "--porcelain").stdout
    assert untracked == "?? Plans.md\n", untracked
    yield "git saw none of loopdeck's files"


def recovery(s):
    (s.project / "Plans.md").write_text(PLAN)
    s.loopdeck("setup")
    pid, seen = s.start(), []
    s.open_cockpit()
    turn(s, "/loopdeck all", [begin("all"), reply(text("Thinking."), delay=60)])
    os.kill(pid, signal.SIGKILL)
    s.see("DEAD", 5)
    assert [alert["code"] for alert in s.status()["alerts"]] == ["dead", "stale_lock"]
    pid = s.start()
    turn(s, "/loopdeck all", cycle("all", seen))
    status = s.status()
    assert "1.1 First" in seen[0] and status["plan"]["next"] == "1.2", seen
    assert [(lock["verdict"], lock["pid"]) for lock in status["locks"]] == [("held", pid)]
    assert (status["loop"]["state"], status["alerts"]) == ("sleeping", []), status
    yield "after kill -9 in mid-cycle, a new client reclaimed the lock and finished the same task"


def guard(s):
    s.loopdeck("setup")
    s.loopdeck("budget", "0.10")
    s.start()
    turn(s, LOOP, wakeup())
    before = len(s.api.requests)
    s.wait(s.hook_processes, "the hook", SLEEP)
    time.sleep(8)
    loop = s.status()["loop"]
    assert (loop["state"], loop["guard"], len(s.api.requests)) == ("paused", "max_cost_usd", before)
    yield "with no cockpit open, the cost guard held a wake-up with 0 requests"
    s.api.queue(*wakeup(), *wakeup(1200))
    s.loopdeck("resume")
    s.drain()
    yield "resume overrode it, and the next wake-up did not trip it again"


def stops(s):
    s.loopdeck("stop")
    before = len(s.api.requests)
    s.wait(lambda: s.status()["loop"]["state"] == "ended", "the stop", SLEEP)
    time.sleep(3)
    assert s.status()["loop"]["ending"] == "operator" and len(s.api.requests) == before
    yield "stop ended the loop with 0 requests"


def later_loop_runs(s):
    turn(s, LOOP, wakeup())
    s.api.queue(*wakeup(1200))
    s.drain()
    loop = s.status()["loop"]
    assert (loop["state"], loop["cycles_done"], loop["stop"]) == ("sleeping", 2, "off"), loop
    yield "a later loop in the same client was unaffected"


def stop(s):
    s.loopdeck("setup")
    s.start()
    turn(s, LOOP, wakeup())
    yield from stops(s)
    assert not any(mark.get("ttl") for mark in s.api.requests[-1]["cache_control"])
    s.loopdeck("cache", "1h")
    time.sleep(3)
    before = len(s.api.requests)
    yield from later_loop_runs(s)
    assert {mark.get("ttl") for mark in s.api.requests[before]["cache_control"]} == {"1h"}
    assert s.status()["cache"]["observed"] == "1h"
    yield "cache 1h changed the next request"


def unattended_stop(s):
    s.loopdeck("setup")
    s.api.queue(*wakeup())
    s.start("-p", LOOP)
    s.drain()
    yield from stops(s)
    assert s.status()["alerts"] == []


def cron(s):
    s.loopdeck("setup")
    s.start()
    s.open_cockpit()
    turn(s, "load tools", call("ToolSearch", query="select:CronCreate"))
    turn(s, f"/loop 1m {TASK}", call("CronCreate", cron="* * * * *", prompt=TASK, recurring=True))
    s.loopdeck("pause")
    holds(s, 2)
    yield "a fixed-interval tick was held with 0 requests"
    yield from stops(s)
    yield from later_loop_runs(s)


SCENARIOS = {
    function.__name__: function
    for function in (
        interactive,
        unattended,
        plan,
        cron,
        killed,
        guard,
        stop,
        cleared,
        unattended_stop,
        recovery,
    )
}
