"""How each recording reads at a given moment. Model-labelled, from the recordings' own notes.

A key is a path into `status --json`. Times are UTC on the day of the recordings.
"""


def sleeping(due, **more):
    return {"loop.state": "sleeping", "loop.next_wakeup": f"2027-01-02T{due}Z", **more}


def ended(ending, **more):
    return {"loop.state": "ended", "loop.ending": ending, "loop.next_wakeup": None, **more}


def delay(seconds):
    return {"loop.delay_seconds": seconds}


def cycles(count):
    return {"loop.cycles_done": count}


def cache(lifetime):
    return {"cache.observed": lifetime}


DEAD = {"loop.state": "dead", "loop.next_wakeup": None, "alerts.0.code": "dead"}
ERRORED = {"loop.state": "errored", "alerts.0.code": "errored"}
IDLE = {"loop.state": "idle", "alerts": []}
QUIET = {"alerts": []}

CLAUDE_CODE = {
    "loop-basic": {
        "09:56:30": sleeping("09:57:00", **delay(60)),
        "09:58:00": sleeping("09:59:00", **cycles(2)),
        "09:59:30": ended("stopped", **QUIET, **{"usage.output_tokens": 6 * 50}),
    },
    "loop-harness-skill": {
        "09:59:00": sleeping("10:00:00", **cycles(2), **{"loop.max_cycles": 8}),
        "09:59:50": sleeping("10:01:00", **QUIET),
        "10:01:05": ended("lapsed", **{"loop.fire_count": 3}),
    },
    "rounding": {"09:58:00": sleeping("10:57:00", **delay(3600))},
    "no-reschedule": {"10:04:03": ended("lapsed", **QUIET)},
    "fallback-after-error": {"10:15:00": ERRORED, "10:25:02": ended("lapsed")},
    "esc-cancels": {"09:56:24": sleeping("09:58:00"), "09:58:05": ended("cancelled", **QUIET)},
    "resume": {
        "10:00:30": sleeping("10:21:00"),
        "10:00:31": DEAD,
        "10:00:36": DEAD,
        "10:00:42": sleeping("10:21:00", **delay(1200), other_loops=[]),
        "10:00:56": ended("exited", **QUIET),
    },
    "cron": {
        "09:57:30": sleeping("09:58:07", **{"loop.kind": "cron"}),
        "09:58:13": {"loop.next_wakeup": "2027-01-03T09:37:00Z", "loop.fire_count": 2},
    },
    "pacing": {"09:57:00": delay(60), "09:58:01": delay(1200), "09:58:02": delay(3600)},
    "hot-reload": {
        "09:56:20": delay(3600) | cache("5m"),
        "09:56:27": delay(1200) | cache("1h"),
        "09:56:33": delay(3600) | cache("1h"),
    },
    "hot-reload-new-folder": {"09:56:31": delay(1200)},
    "pause-hold": {"09:58:30": sleeping("09:58:00"), "09:58:54": sleeping("10:19:00", **cycles(2))},
    # The hook that holds it is not loopdeck's, so all that can be seen is a late wake-up.
    "pause-hold-long": {"10:05:00": {"loop.state": "overdue"}, "10:12:03": sleeping("10:33:00")},
    "pause-hold-timeout": {"09:58:33": sleeping("10:19:00", **cycles(2))},
    "pause-hold-keys": {
        "10:01:10": sleeping("10:01:00"),
        "10:01:22": sleeping("10:22:00", **cycles(2)),
    },
    "pause-hold-chat": {"10:04:08": sleeping("10:04:00", **cycles(1)), "10:04:30": DEAD},
    "pause-hold-cron": {"10:03:22": sleeping("10:04:09", **{"loop.fire_count": 2})},
    "pause-late-install": {
        "09:59:00": sleeping("10:00:00", **{"jobs.0.description": "Job"}),
        "10:00:05": sleeping("10:02:00", jobs=[]),
        "10:02:10": DEAD,
    },
    "pause-block": {
        "09:58:05": ended("blocked"),
        "09:58:20": sleeping("10:00:00"),
        "09:59:31": ended("stopped"),
    },
    "pause-block-ring": {"09:59:55": ended("blocked"), "10:00:10": sleeping("10:20:00")},
    "pause-pretool": {
        "09:56:40": {"loop.state": "working"},
        "09:57:05": sleeping("10:17:00"),
        "09:57:15": sleeping("10:08:00"),
    },
    "telling-apart": {
        "09:59:00": sleeping("10:00:00", **{"loop.prompt": "<<autonomous-loop-dynamic>>"}),
        "10:00:00": sleeping("10:01:00"),
        "10:03:05": ended("stopped", **{"loop.fire_count": 3}),
    },
    "wake-now": {
        "09:58:30": sleeping("10:00:00", **{"loop.fire_count": 0}),
        "09:59:35": ended("stopped"),
    },
    "wake-now-long": {"10:05:00": sleeping("10:55:00"), "10:11:00": sleeping("11:10:00")},
    "wake-now-filechanged": {"09:56:25": sleeping("10:56:00", **cycles(1))},
    "wake-now-late-install": {"09:58:35": sleeping("10:58:00"), "09:58:50": DEAD},
    "wake-now-configchange": {"10:00:45": sleeping("11:00:00")},
    "bash-background": {
        "09:57:05": IDLE | {"jobs.0.description": "Job with timeout", "jobs.0.deadline": None},
        "09:57:55": {"jobs.0.kind": "monitor", "jobs.0.deadline": "2027-01-02T09:57:58Z"},
        "09:58:01": {
            "jobs": [],
            **{
                f"finished_jobs.{number}.outcome": outcome
                for number, outcome in enumerate(
                    ("expired", "stopped", "completed", "completed", "failed", "completed")
                )
            },
        },
    },
    "bash-limit": {
        "09:56:38": {"jobs.0.deadline": "2027-01-02T09:56:40Z", "alerts.0.code": "job_deadline"},
        "09:56:40.95": {"jobs": [], "finished_jobs.0.outcome": "time_limit"},
        "09:57:00": sleeping("09:58:00"),
        "09:58:05": ended("lapsed", **cycles(2)),
    },
    "bash-shell": {"09:57:00": IDLE | {"locks": []}},
    "cache-ttl": {"09:57:00": IDLE | cache("off")},
    "cache-live": {
        moment: cache(lifetime)
        for moment, lifetime in zip(
            ("09:58:36", "09:58:42", "09:58:49", "09:58:55", "09:58:59.9"),
            ("5m", "1h", "5m", "1h", "5m"),
            strict=True,
        )
    },
    "registry": {"09:59:37.1": IDLE, "09:59:49": sleeping("10:59:00"), "09:59:52": DEAD},
    "records": {
        "09:56:50": sleeping("09:58:00", **{"usage.compactions": 1}),
        "09:58:06": ERRORED,
    },
    "task-list": {"09:59:00": IDLE},
    "slugs": {"09:59:00": IDLE},
}
CACHE_TTL_RUNS = ["5m", "1h", "1h", "5m", "1h", "5m", "1h", "5m", "off"]
SLUGS = ["a.b_c d", "作業/🚀x", "e\u0301", "real"]

# With whether the recorded pid is alive.
RUNNER = {
    "codex-running": (
        True,
        {
            "loop.state": "working",
            "loop.task": "1.1",
            "loop.next_wakeup": None,
            "locks.0.verdict": "held",
        },
    ),
    "codex-waiting": (
        True,
        sleeping("09:59:32", **cycles(1), **QUIET)
        | {"loop.max_cycles": 8, "loop.pacing": "ci", "plan.next": "1.2"}
        | {"checkpoints.0.sources": ["runner", "plugin"], "checkpoints.1": None},
    ),
    "codex-stopped": (False, ended("user_stop", locks=[], **QUIET)),
    "codex-stopped-mid-job": (False, ended("user_stop", **QUIET)),
    "codex-finished": (False, ended("no_remaining_tasks", **QUIET) | {"plan.counts.todo": 3}),
    "codex-crashed-waiting": (False, DEAD | {"locks.0.verdict": "stale"}),
    "codex-crashed-mid-job": (
        False,
        DEAD | {"loop.detail": "The runner's process is gone; its job may still be running."},
    ),
    "codex-finished-second-run": (False, ended("max_cycles", **cycles(1), **QUIET)),
    "codex-failed-blocked": (False, ERRORED | {"plan.tasks.0.state": "todo"}),
}
PLUGIN = {
    "lock-killed": {
        "locks.0.verdict": "stale",
        "locks.0.pid": 16259,
        "alerts.0.code": "stale_lock",
    },
    "lock-no-trap": {"locks.0.verdict": "stale", "locks.0.session_id": None},
    "lock-bad-json": {"locks.0.verdict": "uncertain", "locks.0.pid": 16272},
    "checkpoints": IDLE | {"locks": [], "checkpoints.3.commit": "a1b2c3d", "checkpoints.4": None},
    "hooks": IDLE | {"locks": [], "problems": []},
    "cache": cache(None),
    "plans-named": {"plan.path": "plans/roadmap.md"},
}
NOTES = {
    "openclaw.txt": ("OpenClaw", 3),
    "lanes.txt": ("Task 5", 4),
    "xrpl-cli.txt": ("US-010", 0),
    "canopy.txt": ("Issue #46", 0),
    "harness-template.txt": ("SESSION START", 3),
}
