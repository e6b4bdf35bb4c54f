"""Drives the real Claude Code client and the cockpit against the mock, in one scratch folder.

The client gets an environment built from nothing, a scratch home and a dummy key, and must run
in a network namespace that has only loopback.
"""

import json
import os
import shlex
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import psutil

from rig.mock_api import MockAPI
from rig.probe import LOOPDECK

DUMMY_KEY = "dummy-key-for-the-local-mock-0000000000"
SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin"
MANUAL_MODE = ("--permission-mode", "default")  # auto mode would ask the mock to classify


def without_network(command):
    as_root = [] if os.geteuid() == 0 else ["--map-root-user"]
    return ["unshare", "-n", *as_root, *command]


def require_private_network():
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    if any(line.split()[0] != "lo" for line in routes):
        sys.exit("not a private network")


def stamp_of(record):
    return datetime.fromisoformat(record["timestamp"]).timestamp()


class Session:
    def __init__(self, claude, work):
        self.claude, self.work = claude, work
        self.home = work / "home"
        self.config, self.project = self.home / ".claude", self.home / "my project"
        for folder in (self.config, self.project, work / "tmp"):
            folder.mkdir(parents=True)
        self.api = MockAPI(work / "requests.jsonl")
        self.env = {
            "PATH": SYSTEM_PATH,
            "HOME": str(self.home),
            "SHELL": "/bin/bash",
            "TZ": "UTC",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            **dict.fromkeys(("TMPDIR", "XDG_RUNTIME_DIR", "CLAUDE_CODE_TMPDIR"), str(work / "tmp")),
            "XDG_CONFIG_HOME": str(self.home / "config"),
            "XDG_CACHE_HOME": str(self.home / "cache"),
            "CLAUDE_CONFIG_DIR": str(self.config),
            "ANTHROPIC_API_KEY": DUMMY_KEY,
            "ANTHROPIC_BASE_URL": self.api.url,
            "DISABLE_AUTOUPDATER": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }
        onboarded = {
            "hasCompletedOnboarding": True,
            "theme": "dark",
            "customApiKeyResponses": {"approved": [DUMMY_KEY[-20:]], "rejected": []},
            "projects": {str(self.project): {"hasTrustDialogAccepted": True}},
        }
        (self.config / ".claude.json").write_text(json.dumps(onboarded))
        self.run("git", "init", "-q", "-b", "main")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server")  # this session's own server
        self.api.close()

    def run(self, *command):
        return subprocess.run(
            command,
            cwd=self.project,
            env=self.env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    def loopdeck(self, *arguments):
        done = self.run(LOOPDECK, *arguments)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def status(self):
        return json.loads(self.run(LOOPDECK, "status", "--json").stdout)

    def _tmux(self, *arguments):
        return self.run(
            "tmux", "-u", "-S", str(self.work / "tmux"), "-f", "/dev/null", *arguments
        ).stdout

    def _open(self, name, command):
        self._tmux("kill-session", "-t", f"={name}")
        clean = ["env", "-i", *(f"{key}={value}" for key, value in self.env.items()), *command]
        size = ("-x", "100", "-y", "40")
        self._tmux("new-session", "-d", "-s", name, *size, "exec " + shlex.join(map(str, clean)))
        return int(self._tmux("display-message", "-p", "-t", f"={name}:", "#{pane_pid}"))

    def start(self, *flags, name="client"):
        """Starts a client, and returns its pid."""
        pid = self._open(name, [self.claude, *MANUAL_MODE, *flags])
        if "-p" not in flags:
            self.wait(lambda: "❯" in self.screen(name), "the prompt")
            time.sleep(2)
        return pid

    def open_cockpit(self):
        self._open("cockpit", [LOOPDECK])
        self.see("Tasks")

    def type(self, line, name="client"):
        self._tmux("send-keys", "-t", f"={name}:", "-l", line)
        time.sleep(1)
        self.press("Enter", name)

    def press(self, key, name="cockpit"):
        self._tmux("send-keys", "-t", f"={name}:", key)

    def screen(self, name="cockpit"):
        return self._tmux("capture-pane", "-p", "-t", f"={name}:")

    def see(self, text, timeout=20):
        self.wait(lambda: text in self.screen(), f"{text!r} in the cockpit", timeout)

    def records(self):
        files = sorted(self.config.glob("projects/*/*.jsonl"), key=os.path.getmtime)
        return [json.loads(line) for file in files for line in file.read_text().split("\n")[:-1]]

    def scheduled(self):
        results = (record.get("toolUseResult") for record in self.records())
        return [r for r in results if isinstance(r, dict) and r.get("scheduledFor")]

    def hook_processes(self):
        found = psutil.process_iter(["cmdline", "cwd"])
        hooks = (p for p in found if "loopdeck.hooks" in " ".join(p.info["cmdline"] or ()))
        return [process.pid for process in hooks if process.info["cwd"] == str(self.project)]

    def drain(self, timeout=150):
        """Waits until the client has asked for every scripted reply."""
        self.wait(lambda: not self.api.replies, "the scripted replies", timeout)
        time.sleep(1.5)

    def wait(self, condition, what, timeout=90):
        deadline = time.monotonic() + timeout
        while not condition():
            if time.monotonic() > deadline:
                screens = self.screen() + self.screen("client")
                raise TimeoutError(f"waited {timeout} s for {what}\n{screens}")
            time.sleep(0.1)
