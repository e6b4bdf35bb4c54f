"""Starts the simulator in a temporary folder, and points this process at it."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from loopdeck.model.message import Refusal


@contextmanager
def staged(speed: float) -> Iterator[Path]:
    stage = Path(tempfile.mkdtemp(prefix="loopdeck-demo-")).resolve()
    root = stage / "shop"
    root.mkdir()
    for name in [name for name in os.environ if name.startswith(("CLAUDE", "HARNESS"))]:
        del os.environ[name]
    for name in ("CLAUDE_CONFIG_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "HARNESS_MEM_HOME"):
        os.environ[name] = str(stage / name.lower())
    try:
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "loopdeck.demo.simulator", root, str(speed)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        ) as simulator:
            assert simulator.stdout
            if (first := simulator.stdout.readline()) != b"ready\n":
                output = (first + simulator.stdout.read()).decode(errors="replace").strip()
                raise Refusal("launch.failed", program="demo", error=output.rpartition("\n")[2])
            yield root
    finally:
        shutil.rmtree(stage, ignore_errors=True)
