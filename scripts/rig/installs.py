"""Each way of installing must give a demo that runs outside the checkout, with all its data."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from rig.probe import Terminal

PYTHON = sys.executable


def run(*command, env=None):
    done = subprocess.run(command, env=env, cwd="/", capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"


def installers(place, source, wheels):
    """Each leaves its command in `place / "bin"`, and takes packages only from `wheels`."""
    offline = ("--no-index", "--find-links", wheels)
    return {
        "pip": [(PYTHON, "-m", "venv", place), (place / "bin/pip", "install", *offline, source)],
        "pipx": [(PYTHON, "-m", "pipx", "install", "--backend", "pip", source)],
        "uv": [(PYTHON, "-m", "uv", "tool", "install", "--python", PYTHON, *offline, source)],
    }


def try_the_demo(place, env):
    # Japanese needs the catalogue, T the themes, any frame the styles, and the start the skill.
    env = env | {"LANG": "ja_JP.UTF-8", "TERM": "xterm-256color"}
    with Terminal([place / "bin/loopdeck", "demo"], place, env) as terminal:
        terminal.expect("待機中")
        assert list(place.glob("loopdeck-demo-*/shop/.claude/skills/loopdeck/SKILL.md"))
        terminal.send("T")
        terminal.expect("high-contrast")
        terminal.send("\x03")
        terminal.expect(r"(?s)\A(?!.*high-contrast)")
        terminal.send("q")
        terminal.pump(5)
        assert terminal.process.wait(20) == 0


def main(repo):
    with tempfile.TemporaryDirectory() as name:
        wheels = Path(name, "wheels")
        run(PYTHON, "-m", "build", "--outdir", wheels, repo)  # the wheel is built from the sdist
        (wheel,) = wheels.glob("*.whl")
        run(PYTHON, "-m", "pip", "wheel", "--wheel-dir", wheels, wheel, "hatchling", "pip")
        for kind, source in {"wheel": wheel, "git": f"git+file://{repo}"}.items():
            for installer in ("pip", "pipx", "uv"):
                (place := Path(name, f"{installer} {kind}")).mkdir()
                env = {
                    "PATH": os.environ["PATH"],
                    **dict.fromkeys(("HOME", "TMPDIR", "PIPX_HOME", "UV_TOOL_DIR"), str(place)),
                    **dict.fromkeys(("PIPX_BIN_DIR", "UV_TOOL_BIN_DIR"), str(place / "bin")),
                    "PIP_NO_INDEX": "1",
                    "PIP_FIND_LINKS": str(wheels),
                }
                for command in installers(place, source, wheels)[installer]:
                    run(*command, env=env)
                try_the_demo(place, env)
                print(f"{installer} from {kind}: the demo runs", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
