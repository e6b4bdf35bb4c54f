"""Runs each scenario in its own network namespace, several at a time."""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from rig.driver import SYSTEM_PATH, Session, require_private_network, without_network
from rig.scenarios import SCENARIOS

SIDE_BY_SIDE = 5


def play(claude, name):
    require_private_network()
    # Not in a repository, and short, since it holds Unix sockets.
    with (
        tempfile.TemporaryDirectory(prefix="e2e", dir="/tmp", ignore_cleanup_errors=True) as work,
        Session(Path(claude), Path(work)) as session,
    ):
        for finding in SCENARIOS[name](session):
            print(f"{name}: {finding}", flush=True)


def isolated(claude, name):
    env = {"PATH": SYSTEM_PATH, "LANG": "C.UTF-8", "PYTHONPATH": str(Path(__file__).parent.parent)}
    command = without_network([sys.executable, "-m", "rig.e2e", "--play", claude, name])
    passed = subprocess.run(command, env=env).returncode == 0
    print(f"{name}: {'passed' if passed else 'FAILED'}", flush=True)
    return passed


def main(prefix, *names):
    if unknown := set(names) - SCENARIOS.keys():
        sys.exit(f"no scenario {', '.join(unknown)}; there are: {', '.join(SCENARIOS)}")
    claude = str(next(Path(prefix).glob("node_modules/@anthropic-ai/claude-code-*/claude")))
    with ThreadPoolExecutor(SIDE_BY_SIDE) as pool:
        results = list(pool.map(partial(isolated, claude), names or SCENARIOS))
    print(f"{sum(results)} passed, {len(results) - sum(results)} failed")
    sys.exit(not all(results))


if __name__ == "__main__":
    play(*sys.argv[2:]) if sys.argv[1] == "--play" else main(*sys.argv[1:])
