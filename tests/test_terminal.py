"""The cockpit as a process, on a real pty."""

import os
import re
import shutil
import signal
import termios

import psutil
import pytest

from loopdeck.sources import processes
from rig.probe import Terminal
from support import HARNESS, LOOPDECK, wait_for

HOSTILE = "A\x1b]2;pwned\x07\x1b[2J\x9b31m\u202e#(touch pwned)[b]Z"


@pytest.fixture
def client(world):
    world.plan("1.1 cc:TODO")
    return world.client().start(HARNESS)


def cockpit(world, *arguments, size=(80, 24), controlling=True, **env):
    env = {name: value for name, value in (os.environ | env).items() if value is not None}
    return Terminal([LOOPDECK, *arguments], world.root, env, *size, controlling=controlling)


def test_it_follows_a_resize(world, client):
    with cockpit(world, size=(40, 24)) as terminal:
        terminal.expect("Do 1.1")
        terminal.resize(160, 48)
        terminal.expect("Timeline")
        terminal.resize(60, 3)
        terminal.expect(r"\A shop.*SLEEPING \n wakes in")


def test_a_tick_sends_only_the_digits_and_leaves_the_screen_whole(world, client):
    with cockpit(world) as terminal:
        terminal.expect("wakes in 03:2")
        terminal.recent = b""
        terminal.expect("wakes in 03:2[0-6] · \\d\\d:\\d\\d +cycle 1/8")
        assert b"cycle" not in terminal.recent[-200:]


@pytest.mark.parametrize(
    ("env", "wanted", "unwanted"),
    [
        ({}, rb"38;2;", rb"38;5;"),
        ({"COLORTERM": None, "TERM": "screen"}, rb"[\[;]36[;m]", rb"[34]8;[25];"),
        ({"NO_COLOR": ""}, rb"[\[;]7[;m]", rb"\x1b\[[\d;]*\b([349][0-8]|10[0-7])[;m]"),
    ],
    ids=["true colour", "16 colours", "no colour"],
)
def test_colour(world, client, env, wanted, unwanted):
    with cockpit(world, **env) as terminal:
        terminal.expect("q quit")
        assert re.search(wanted, terminal.recent) and not re.search(unwanted, terminal.recent)


@pytest.mark.parametrize(("arguments", "env"), [(["--ascii"], {}), ([], {"LANG": "C"})])
def test_ascii(world, client, arguments, env):
    world.plugin_lock(ago=600)
    with cockpit(world, *arguments, size=(160, 48), **env) as terminal:
        terminal.expect("q quit")
        for key, shown in (("?", "esc close"), ("q", "q quit"), (":", "Search for"), ("z", "Zoom")):
            terminal.send(key)
            terminal.expect(shown)
        assert terminal.recent.isascii()


def test_hostile_text_is_inert_everywhere(world):
    world.root = world.root.rename(world.home / "s\x1b]2;pwned\x07#(x)")
    world.write("Plans.md", f"- [ ] {HOSTILE}")
    world.write("tests.json", [{"name": HOSTILE, "passes": False}])
    world.write("progress.txt", HOSTILE)
    world.commit(HOSTILE)
    client = world.client().start(HOSTILE, reason=HOSTILE)
    client.background(description=HOSTILE)
    client.kill()
    with cockpit(world, size=(160, 48)) as terminal:
        terminal.expect("q quit")
        for key in "01467":
            terminal.send(f"{key}\r")
            terminal.expect("esc close")
            terminal.send("q")
            terminal.expect(r"(?s)\A(?!.*esc close)")
        outputs = [terminal.recent.decode()]
        assert "#(" not in terminal.screen.title and "DEAD" in terminal.screen.title
    for command in ("status", "status --json", "status --line", "history", "resume-pack", "doctor"):
        outputs.append(world.run(*command.split()).stdout)
        assert outputs[-1] and "\x1b" not in outputs[-1] and "\\u001b" not in outputs[-1]
    assert not re.search("\x1b]2;pwned|\x9b|\u202e", "".join(outputs)) and "#" not in outputs[3]


@pytest.mark.parametrize(
    ("env", "prefix"), [({}, b"\x1b]9;"), ({"TMUX": "x"}, b"\x1bPtmux;\x1b\x1b]9;")]
)
def test_a_new_alert_is_announced_once(world, client, env, prefix):
    with cockpit(world, **env) as terminal:
        terminal.expect("q quit")
        client.kill()
        terminal.expect("DEAD")
        world.plan("1.1 cc:TODO", "1.2 cc:TODO")
        terminal.expect("Do 1.2")
        assert terminal.recent.count(prefix + b"loopdeck: shop: loop is dead\x07") == 1
        assert re.sub(rb"\x1b\][^\x07]*\x07", b"", terminal.recent).count(b"\x07") == 1
        assert terminal.screen.title == "✗ DEAD · shop · loopdeck"


def test_sigterm_restores_the_terminal(world, client):
    with cockpit(world) as terminal:
        terminal.expect("q quit")
        terminal.process.terminate()
        wait_for(lambda: terminal.pump(0.1) or terminal.process.poll() is not None)
        assert b"\x1b[?1049l" in terminal.recent and b"\x1b[?25h" in terminal.recent
        assert termios.tcgetattr(terminal.master)[3] & termios.ECHO


@pytest.mark.parametrize("sighup_arrives", [True, False])
def test_a_dropped_connection_ends_the_process(world, client, sighup_arrives):
    with cockpit(world, controlling=sighup_arrives) as terminal:
        terminal.expect("q quit")
        terminal.hang_up()
        assert terminal.process.wait(10) != 0


def test_e_opens_the_tasks_line(world, client):
    editor = world.write(world.home / "edit", '#!/bin/sh\necho "$*" > "$HOME/opened"')
    editor.chmod(0o755)
    with cockpit(world, EDITOR=f"{editor} -x") as terminal:
        terminal.expect("q quit")
        terminal.send("e")
        wait_for(lambda: terminal.pump(0.1) or (world.home / "opened").exists())
        terminal.send("?")
        terminal.expect("esc close")
    assert (world.home / "opened").read_text() == f"-x +3 {world.root}/Plans.md\n"


def test_it_survives_the_state_folder_being_deleted_and_made_again(world, client):
    with cockpit(world) as terminal:
        for _ in range(2):
            world.plugin_lock(ago=600)
            terminal.expect("stale")
            shutil.rmtree(world.root / ".claude")
            terminal.expect("no lock")


@pytest.mark.parametrize("ending", ["q", signal.SIGKILL])
def test_the_demo_obeys_its_keys_and_cleans_up(world, ending):
    with cockpit(world, "demo", "--speed", "100", size=(120, 40)) as terminal:
        steps = [("", "stale"), ("x", "y yes"), ("y", "Released"), ("p", "PAUSED"), ("-", "60s")]
        steps += [("p", "pace 60s set by you"), ("s", "y yes"), ("y", "Stopped by the operator")]
        for key, shown in steps if ending == "q" else [*steps[:1], ("p", "PAUSED")]:
            terminal.send(key)
            terminal.expect(shown)
        children = psutil.Process(terminal.process.pid).children(recursive=True)
        terminal.send("q") if ending == "q" else terminal.process.send_signal(ending)
        wait_for(lambda: terminal.pump(0.1) or terminal.process.poll() is not None)
    wait_for(lambda: not os.listdir(world.home / "tmp"))
    wait_for(lambda: not any(processes.probe(child.pid) for child in children))
    assert sorted(os.listdir(world.home)) == ["shop", "tmp"]
