"""Measures whole processes from outside, on a real pty. Linux only."""

import fcntl
import os
import re
import select
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil
import pyte

# Pointer shapes, keyboard-protocol switches and mode queries, which pyte would misread.
UNSUPPORTED = re.compile(
    rb"\x1b\]22;\w*\x07|\x1b\[[<>=?][\d;]*u|\x1b\[\?[\d;]*\$p|\x1b\[>[\d;]*[mq]"
)
MEBIBYTE = 1 << 20
LOOPDECK = str(Path(sys.executable).with_name("loopdeck"))


class Terminal:
    """A command on a pseudo-terminal, and an emulation of what it has drawn."""

    def __init__(self, command, cwd, env, columns=120, rows=40, *, controlling=True):
        self.screen = pyte.Screen(columns, rows)
        self._stream = pyte.ByteStream(self.screen)
        self.bytes_read, self.recent = 0, b""
        self.master, slave = os.openpty()
        self.resize(columns, rows)
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            command,
            cwd=cwd,
            env=env,
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            preexec_fn=(lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0)) if controlling else None,
        )
        os.close(slave)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """Ends the process group that this started."""
        if self.process.poll() is None:
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        self.hang_up()

    def hang_up(self):
        if self.master is not None:
            os.close(self.master)
            self.master = None

    def resize(self, columns, rows):
        self.screen.resize(rows, columns)
        fcntl.ioctl(self.master, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    @property
    def text(self):
        rows = (self.screen.buffer[y] for y in range(self.screen.lines))
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)) for row in rows)

    def send(self, keys):
        os.write(self.master, keys.encode())

    def pump(self, seconds, until=None):
        """Consumes output. Returns the time at which the screen came to match `until`."""
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if not select.select([self.master], [], [], left)[0]:
                break
            data = b""
            # Emulating is slow, so everything that is on its way is taken first.
            with suppress(OSError):
                while select.select([self.master], [], [], 0.001)[0] and len(data) < MEBIBYTE:
                    data += os.read(self.master, 1 << 16)
                    arrived = time.monotonic()
            if not data:
                break
            self.bytes_read, self.recent = (
                self.bytes_read + len(data),
                (self.recent + data)[-MEBIBYTE:],
            )
            self._stream.feed(UNSUPPORTED.sub(b"", data))
            if until and re.search(until, self.text):
                return arrived
        return None

    def expect(self, pattern, seconds=30):
        arrived = time.monotonic() if re.search(pattern, self.text) else self.pump(seconds, pattern)
        assert arrived, f"no {pattern!r} on the screen:\n{self.text}"
        return arrived

    def latency(self, act, pattern):
        act()
        began = time.monotonic()
        return self.expect(pattern) - began

    def _family(self):
        parent = psutil.Process(self.process.pid)
        return [parent, *parent.children(recursive=True)]

    def cpu_seconds(self):
        """By the scheduler's own count, since clock ticks are too coarse for an idle process."""
        family = self._family()
        files = (file for p in family for file in Path(f"/proc/{p.pid}/task").glob("*/schedstat"))
        reaped = sum(p.cpu_times().children_user + p.cpu_times().children_system for p in family)
        return sum(int(file.read_text().split()[0]) for file in files) / 1e9 + reaped

    def memory(self):
        return sum(process.memory_info().rss for process in self._family()) / MEBIBYTE

    def idle(self, seconds):
        """Percent of a core, and bytes of output a second."""
        cpu, output = self.cpu_seconds(), self.bytes_read
        self.pump(seconds)
        return 100 * (self.cpu_seconds() - cpu) / seconds, (self.bytes_read - output) / seconds


def wall_time(command, cwd, env, *, before=None, given=b"", runs=9):
    """The median, in seconds. A command that fails has no time."""
    samples = []
    for _ in range(runs):
        if before:
            before()
        began = time.monotonic()
        done = subprocess.run(command, cwd=cwd, env=env, input=given, capture_output=True)
        samples.append(time.monotonic() - began)
        assert done.returncode in (0, 1) and b"Traceback" not in done.stderr, done.stderr
    return median(samples)


def peak_memory(command, cwd, env):
    """From GNU time: a direct child's figure would start at this process's own."""
    with tempfile.NamedTemporaryFile("r") as report:
        wall_time(["/usr/bin/time", "-f", "%M", "-o", report.name, *command], cwd, env, runs=1)
        return int(report.read().split()[-1]) / 1024
