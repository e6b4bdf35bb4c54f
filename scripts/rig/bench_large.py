"""Every command and key on inputs far past ordinary use, an event storm, and a day-long soak."""

import shutil
import time
from statistics import median

import psutil

from rig.bench_inputs import LARGE, PROMPT, Scene
from rig.probe import LOOPDECK, Terminal, wall_time

COMMANDS = (
    "status --line",
    "history",
    "resume-pack",
    "cycle begin",
    "cycle end --result failed --summary x",
    "pause",
    "resume",
    "pace night",
    "cache 1h",
    "task :3 todo",
    "unlock",
    "doctor",
)
KEYS = ("j", "G", "g", "f", "f", "z", "z", "\t", "4", "1", "\r", "q", "?", "q", "/", "7", "\r")
SOAK_CYCLES = 1440  # a day at the fastest pace


def slowest_key(terminal):
    worst = (0, "")
    for key in KEYS:
        terminal.pump(0.3)
        began = time.monotonic()
        terminal.send(key)
        worst = max(worst, ((terminal.pump(0.5, ".") or began) - began, repr(key)))
    return worst


def measure(name, scene):
    where, every = (scene.root, scene.env), ["--all"] * ("--all" in name)
    wall_time([LOOPDECK, "setup"], *where, runs=1)
    status = [LOOPDECK, "status", "--json", *every]
    cold = wall_time(status, *where, before=scene.forget, runs=3)
    warm = wall_time(status, *where, before=scene.append, runs=5)
    scene.forget()
    with Terminal([LOOPDECK, *every], *where) as terminal:
        frame = terminal.expect("SLEEPING|IDLE", 60) - terminal.started
        terminal.pump(cold + 3)
        cpu, memory = terminal.idle(10)[0], terminal.memory()
        key = slowest_key(terminal) if not every else (0, "")
    slowest = max(
        (wall_time([LOOPDECK, *c.split()], *where, runs=1), " ".join(c.split()[:2]))
        for c in COMMANDS
    )
    times = " | ".join(f"{seconds * 1000:.0f}" for seconds in (cold, warm, frame))
    others = " | ".join(f"{seconds * 1000:.0f} {what}" for seconds, what in (slowest, key))
    print(f"| {name} | {times} | {others} | {cpu:.1f} | {memory:.0f} |", flush=True)


def storm(scene):
    with Terminal([LOOPDECK], scene.root, scene.env) as terminal:
        terminal.expect("MARK-0")
        terminal.pump(2)
        cpu, began, delays = terminal.cpu_seconds(), time.monotonic(), []
        for number in range(1, 5001):
            scene.scribe.write("attachment")
            terminal.pump(began + number / 1000 - time.monotonic())
            if number % 1000 == 0:
                delays.append(
                    terminal.latency(
                        lambda n=number: scene.sleep(reason=f"MARK-{n}"), f"MARK-{number}"
                    )
                )
        share = (terminal.cpu_seconds() - cpu) / (time.monotonic() - began)
    delay = f"{median(delays) * 1000:.0f} ms"
    print(f"\n1,000 events a second: {share:.0%} of a core; a change shows in {delay}")


def soak(scene):
    """Fails if memory or open files grow through its second half."""
    readings = []
    with Terminal([LOOPDECK], scene.root, scene.env) as terminal:
        for number in range(1, SOAK_CYCLES + 1):
            scene.scribe.deliver(PROMPT, scene.scribe.fire(PROMPT))
            scene.scribe.call("Bash", {"command": f"make {number}"}, {"stdout": "x" * 20_000})
            (lock := scene.root / ".claude/state/locks/loop-session.lock.d").mkdir(parents=True)
            scene.sleep(reason=f"MARK-{number}")
            terminal.expect(f"MARK-{number}")
            lock.rmdir()
            if number % (SOAK_CYCLES // 4) == 0:
                terminal.pump(1)
                readings.append((terminal.memory(), psutil.Process(terminal.process.pid).num_fds()))
    print(
        f"{SOAK_CYCLES} cycles, by quarters: "
        + ", ".join(f"{mib:.1f} MiB/{n} files" for mib, n in readings)
    )
    return readings[3][0] > readings[1][0] + 2 or readings[3][1] > readings[1][1]


def main(work):
    columns = ("status, cold", "status, warm", "State shown", "Slowest command", "Slowest key")
    print(f"| Input (times in ms) | {' | '.join(columns)} | Idle CPU % | MiB |\n{'|---' * 8}|")
    for name, build in LARGE.items():
        scene = Scene(work / "home").generate("2MB")
        build(scene)
        measure(name, scene)
        shutil.rmtree(scene.home)
    storm(Scene(work / "storm").generate("2MB"))
    return int(soak(Scene(work / "soak").generate("2MB")))
