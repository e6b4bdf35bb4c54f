"""Measures each budget beside its floor and the other monitors, and exits 1 if one is missed."""

import compileall
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import loopdeck
from rig import bench_large
from rig.bench_inputs import PROMPT, Scene
from rig.driver import without_network
from rig.probe import LOOPDECK, Terminal, peak_memory, wall_time

BARE = (
    "from textual.app import App\nfrom textual.widgets import Static\n"
    "class Bare(App):\n def compose(self): yield Static('bare')\nBare().run()"
)
FIRST_FRAME = r"(?s)SLEEPING.*wakes in \d.*Password reset"
IDLE_SECONDS = 20
# What each shows once it has read the transcript.
MONITORS = {"agentop": r"Cost .Month.: +\$[1-9]", "ccmon": "MARK-0", "claude-monitor": r"Cost"}
# For a tool that cannot be measured: its recorded figure in seconds, where bare took 0.13.
RECORDED = {"agentop": 0.82, "session": 0.283, "statusline": 0.798}


def install_others(tools):
    commands = {"ccusage": [["npm", "install", "--prefix", tools / "ccusage", "ccusage@20.0.24"]]}
    for name in MONITORS:
        venv = tools / name
        commands[name] = [[sys.executable, "-m", "venv", venv], [venv / "bin/pip", "install", name]]
    for name, steps in commands.items():
        if not (tools / name).exists():
            worked = shutil.which(steps[0][0]) and all(
                subprocess.run(step, capture_output=True).returncode == 0 for step in steps
            )
            if not worked:
                shutil.rmtree(tools / name, ignore_errors=True)


def first_frame(command, scene, pattern, runs=7):
    samples = []
    for _ in range(runs):
        scene.forget()
        with Terminal(command, scene.root, scene.env) as terminal:
            samples.append(terminal.expect(pattern, 60) - terminal.started)
    return median(samples)


def at_rest(terminal):
    terminal.pump(8)
    return *terminal.idle(IDLE_SECONDS), terminal.memory()


def other_monitors(tools, scene):
    found = {}
    for name, pattern in MONITORS.items():
        command = [str(tools / name / "bin" / name)]
        try:
            frame = first_frame(command, scene, pattern, runs=3)
            with Terminal(command, scene.root, scene.env) as terminal:
                terminal.expect(pattern, 60)
                found[name] = (frame, *at_rest(terminal))
            print(
                f"{name}: {frame * 1000:.0f} ms, {{:.1f}}% CPU, {{:.0f}} B/s, {{:.0f}} MiB".format(
                    *found[name][1:]
                )
            )
        except (OSError, AssertionError):
            print(f"{name}: did not install, or showed no data within 60 s")
    return found


def changes(terminal, change, count=15):
    samples = []
    for number in range(1, count + 1):
        terminal.pump(random.uniform(0.2, 0.5))  # so as not to lock on to a timer
        samples.append(terminal.latency(lambda n=number: change(n), rf"MARK-{number}\b"))
    return median(samples)


def cockpit(tools, scene):
    bare = [sys.executable, "-c", BARE]
    floor = first_frame(bare, scene, "bare")
    with Terminal(bare, scene.root, scene.env) as terminal:
        terminal.expect("bare")
        floor_memory = terminal.memory()
    print(f"bare Textual: {floor * 1000:.0f} ms, {floor_memory:.0f} MiB")
    others = other_monitors(tools, scene)
    recorded = [] if "agentop" in others else [RECORDED["agentop"] * floor / 0.13]
    best = min([*recorded, *(figures[0] for figures in others.values())])
    frame = first_frame([LOOPDECK], scene, FIRST_FRAME)
    yield "First frame, against bare", frame, "s", floor, 2.5
    yield "First frame, against the best other", frame, "s", best, 0.5
    scene.forget()
    with Terminal([LOOPDECK], scene.root, scene.env) as terminal:
        terminal.expect(FIRST_FRAME)
        cpu, output, memory = at_rest(terminal)
        yield (
            "File change to screen",
            changes(terminal, lambda n: scene.sleep(reason=f"MARK-{n}")),
            "s",
            None,
            0.05,
        )
    yield "Idle CPU", cpu, "%", None, 0.7
    yield "Idle terminal output", output, "B/s", None, 400
    yield "Memory, against bare", memory, "MiB", floor_memory, 1.5


def commands(tools, scene):
    where, ccusage = (scene.root, scene.env), tools / "ccusage/node_modules/.bin/ccusage"
    status, line = [LOOPDECK, "status", "--json"], [LOOPDECK, "status", "--line"]
    if ccusage.exists():
        report = [ccusage, "session", "--json", "--offline"]
        given = {
            "session_id": scene.session,
            "transcript_path": str(scene.scribe.path),
            "cwd": str(scene.root),
        }
        given |= {"model": {"id": "claude-opus-4-6", "display_name": "Opus"}}
        given |= {"workspace": {"current_dir": str(scene.root), "project_dir": str(scene.root)}}
        their_time, their_memory = wall_time(report, *where), peak_memory(report, *where)
        their_line = wall_time(
            [ccusage, "statusline", "--offline"],
            *where,
            before=scene.append,
            given=json.dumps(given).encode(),
        )
        theirs = json.loads(subprocess.run(report, env=scene.env, capture_output=True).stdout)[
            "totals"
        ]
        ours = json.loads(
            subprocess.run(status, cwd=scene.root, env=scene.env, capture_output=True).stdout
        )["usage"]
        total = sum(
            ours[f"{kind}_tokens"] for kind in ("input", "output", "cache_read", "cache_write")
        )
        assert total == theirs["totalTokens"], (ours, theirs)
        print(f"ccusage agrees on {total:,} tokens")
    else:
        print("ccusage: did not install, so its recorded figures are scaled by bare's")
        scale = first_frame([sys.executable, "-c", BARE], scene, "bare") / 0.13
        their_time, their_line, their_memory = (
            RECORDED["session"] * scale,
            RECORDED["statusline"] * scale,
            245,
        )
    yield (
        "status --json, first run",
        wall_time(status, *where, before=scene.forget),
        "s",
        their_time,
        1,
    )
    scene.forget()
    yield "status --json, memory", peak_memory(status, *where), "MiB", their_memory, 0.2
    yield (
        "status --json, after an append",
        wall_time(status, *where, before=scene.append),
        "s",
        their_time,
        0.4,
    )
    yield (
        "status --line, after an append",
        wall_time(line, *where, before=scene.append),
        "s",
        their_line,
        0.125,
    )


def hooks(scene):
    where = (scene.root, scene.env)
    wall_time([LOOPDECK, "setup"], *where, runs=1)
    settings = json.loads((scene.root / ".claude/settings.local.json").read_text())
    hook = ["/bin/sh", "-c", settings["hooks"]["UserPromptSubmit"][0]["hooks"][0]["command"]]
    given = json.dumps({"session_id": scene.session, "prompt": PROMPT}).encode()
    floor = wall_time([sys.executable, "-c", "pass"], *where, runs=41)
    yield (
        "A hook with nothing to do",
        wall_time(hook, *where, given=given, runs=41),
        "s",
        floor,
        2.5,
    )
    (scene.root / ".claude/loopdeck.toml").write_text("[guards]\nmax_cost_usd = 99999")
    yield (
        "A hook checking guards, no cache",
        wall_time(hook, *where, before=scene.forget, given=given),
        "s",
        None,
        0.5,
    )


def long_plan(scene):
    plan = scene.long_plan().root / "Plans.md"
    text = plan.read_text()
    with Terminal([LOOPDECK], scene.root, scene.env) as terminal:
        terminal.expect("T1000")
        terminal.pump(2)

        def edit(number):
            plan.with_suffix(".new").write_text(text.replace("1000 MARK-0", f"1000 MARK-{number}"))
            plan.with_suffix(".new").replace(plan)

        yield "5,000 tasks: edit to screen", changes(terminal, edit, 7), "s", None, 0.25
        samples = []
        for key, pattern in [("G", "T4999"), ("g", "T1000")] * 10:
            terminal.pump(0.15)
            samples.append(terminal.latency(lambda key=key: terminal.send(key), pattern))
        yield "5,000 tasks: key to screen", median(samples), "s", None, 0.03


def shown(value, unit):
    return f"{value * 1000:.0f} ms" if unit == "s" else f"{value:.3g} {unit}"


def budgets(tools, work):
    scene, missed = Scene(work / "home").generate("200MB"), 0
    rows = [
        row
        for part in (cockpit(tools, scene), commands(tools, scene), hooks(scene), long_plan(scene))
        for row in part
    ]
    print("\n| Measure | loopdeck | Beside | Ratio | Budget | |\n|---|---|---|---|---|---|")
    for name, value, unit, beside, budget in rows:
        met = value / (beside or 1) <= budget
        against = (
            (shown(beside, unit), f"{value / beside:.2f}", f"{budget}×")
            if beside
            else ("", "", shown(budget, unit))
        )
        print(
            "|", " | ".join((name, shown(value, unit), *against, "met" if met else "MISSED")), "|"
        )
        missed += not met
    return missed


def main(tools, *options):
    if "--isolated" not in options:
        install_others(Path(tools))
        compileall.compile_dir(Path(loopdeck.__file__).parent, quiet=1)  # as an installer does
        command = without_network(
            [sys.executable, "-m", "rig.bench", tools, "--isolated", *options]
        )
        os.execvp(command[0], command)
    with tempfile.TemporaryDirectory() as work:
        began = time.monotonic()
        if "--large" in options:
            failures = bench_large.main(Path(work))
        else:
            failures = budgets(Path(tools), Path(work))
    print(f"\n{failures} missed, in {time.monotonic() - began:.0f} s")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main(*sys.argv[1:])
