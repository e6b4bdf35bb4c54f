import json
import os
import queue
import re
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from loopdeck import __version__
from loopdeck.actions import webhook
from loopdeck.cli.group import loopdeck
from loopdeck.demo import shop
from loopdeck.snapshot.reader import Reader
from loopdeck.watch import events
from loopdeck.watch.feed import Feed
from support import HARNESS, LOOPDECK, wait_for


def test_status_leads_with_the_verdict_and_exits_by_it(world):
    client = world.client().start()
    assert ((done := world.run()).returncode, done.stdout[:3]) == (0, "OK ")
    client.kill()
    assert ((done := world.run("status")).returncode, done.stdout[:9]) == (1, "CRITICAL ")
    assert world.run("status", "--json").returncode == 1
    assert world.run("-C", "nowhere", "status").returncode == 2
    for place in (".", "nowhere"):
        done = world.run("-C", place, "status", "--line")
        assert (done.returncode, done.stdout.count("\n")) == (0, 1)


def test_the_json_keeps_its_contract_in_any_language(world):
    world.plan("2.3 cc:WIP")
    world.write("tests.json", [{"passes": True}])
    world.commit()
    world.plugin_lock(ago=600)
    world.client().start(HARNESS).background()
    status = json.loads(world.run("status", "--json", env={"LANG": "ja_JP.UTF-8"}).stdout)
    promised = {
        "loop": "state kind session_id pid next_wakeup delay_seconds pacing"
        " cycles_done max_cycles pause",
        "plan": "path next counts tasks",
        "locks": "name verdict pid evidence",
        "cache": "observed rule recommended reason expires_at warm_at_wakeup",
        "checkpoints": "at title commit",
        "usage": "input_tokens output_tokens cache_read_tokens cache_write_tokens cost_usd",
        "tests": "passing failing not_started other",
        "jobs": "id description started_at deadline",
        "alerts": "code severity message fix",
    }
    for section, names in promised.items():
        entry = status[section][0] if isinstance(status[section], list) else status[section]
        assert set(names.split()) <= entry.keys()
    assert (status["schema"], status["project"], status["loop"]["state"]) == (
        1,
        str(world.root),
        "sleeping",
    )
    assert status["alerts"][0]["code"] == "stale_lock" and "失効" in status["alerts"][0]["message"]


def test_the_language_is_a_setting_too(world):
    world.config('language = "ja"')
    assert "ループなし" in world.run("status").stdout and "例:" in world.run("--help").stdout


def imported(*command, **options):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *command], capture_output=True, text=True, **options
    )
    return set(re.findall(r"\| +(\w+)", done.stderr))


def test_status_loads_no_textual_and_an_idle_hook_no_library(world):
    modules = imported("-m", "loopdeck", "status", "--json", cwd=world.root)
    assert "msgspec" in modules and not {"textual", "rich", "watchdog"} & modules
    modules = imported("-m", "loopdeck.hooks", "prompt", cwd=world.root, input="{}")
    assert "loopdeck" in modules and not {"msgspec", "json", "click"} & modules


def test_all_lists_live_and_recent_loops_worst_first(world):
    for name in ("blog", "chat", "old"):
        (world.home / name).mkdir()
    world.client().start()
    world.client(cwd=world.home / "blog").start().kill()
    world.client(cwd=world.home / "chat").typed("hello")
    world.client(ago=3 * 86400, cwd=world.home / "old").start().kill()
    result = world.cli("status", "--all", "--json")
    found = [
        (p["project"].rpartition("/")[2], p["loop"]["state"])
        for p in json.loads(result.output)["projects"]
    ]
    assert (result.exit_code, found) == (1, [("blog", "dead"), ("shop", "sleeping")])
    assert re.search(r"(?s)blog.*DEAD.*shop.*SLEEPING", world.run("--all").stdout)


def test_read_only_refuses_commands(world):
    assert (
        world.cli("--read-only", "setup").exit_code == 1 and not (world.root / ".claude").exists()
    )


def test_version_help_and_completion(world):
    assert world.run("--version").stdout == f"loopdeck {__version__}\n"
    assert all("Examples:" in world.cli(name, "--help").output for name in loopdeck.commands)
    assert "_LOOPDECK_COMPLETE" in world.run("completion", "zsh").stdout
    env = {
        "_LOOPDECK_COMPLETE": "bash_complete",
        "COMP_WORDS": "loopdeck pace n",
        "COMP_CWORD": "2",
    }
    assert world.run(env=env).stdout == "plain,night\n"


def test_doctor_names_bad_settings_by_file_and_key(world):
    assert world.run("doctor").returncode == 0
    world.config('\ufeffTHEME\u3000= "light"\r\nbell = "no"\r\n[alerts]\r\nsilent = 1')
    world.write(".claude/loopdeck.toml", 'webhook_url = "http://example.invalid"')
    done = world.run("doctor")
    assert done.returncode == 1 and Reader(world.root).settings().display.theme == "light"
    for said in (
        "config.toml: bell: Expected `bool`",
        "alerts.silent: unknown",
        "loopdeck.toml: webhook_url: unknown",
    ):
        assert said in done.stdout


@pytest.fixture
def server():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            http.posts.append(self.rfile.read(int(self.headers["Content-Length"])).decode())
            self.send_response(http.answers.pop(0) if http.answers else 200)
            self.send_header("Location", http.url)
            self.end_headers()

        def log_message(self, *_):
            pass

    http = HTTPServer(("127.0.0.1", 0), Handler)
    http.posts, http.answers, http.url = [], [], f"http://127.0.0.1:{http.server_port}/SECRET"
    threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
    yield http
    http.shutdown()


@pytest.mark.parametrize("options", [[], ["--all"]])
def test_watch_prints_each_change_and_posts_each_alert_once(world, server, options):
    client = world.client().start("/loop a private prompt")
    watch = world.spawn(
        LOOPDECK,
        "watch",
        "--json",
        *options,
        cwd=world.root,
        env={webhook.VARIABLE: server.url},
        stdout=-1,
    )
    assert json.loads(watch.stdout.readline())["loop"]["state"] == "sleeping"
    client.kill()
    state, alert = (json.loads(watch.stdout.readline()) for _ in range(2))
    assert (state["loop"]["state"], alert["code"]) == ("dead", "dead")
    world.client(ago=0).start()
    assert [json.loads(watch.stdout.readline())["event"] for _ in range(2)] == ["state", "cleared"]
    (post,) = wait_for(lambda: server.posts)
    assert "loop is dead" in json.loads(post)["text"] and "private" not in post
    watch.terminate()
    assert watch.wait(10) == 0


@pytest.mark.parametrize(
    ("answers", "attempts", "fails"),
    [([503], 2, False), ([500] * 9, 3, True), ([404], 1, True), ([307], 1, True)],
)
def test_the_webhook_retries_a_bounded_number_of_times(
    server, monkeypatch, answers, attempts, fails
):
    monkeypatch.setattr(webhook, "_PAUSES", (0, 0))
    server.answers = answers
    failure = webhook.post(server.url, {"text": "x"})
    assert (len(server.posts), bool(failure)) == (attempts, fails) and "SECRET" not in repr(failure)


def test_a_bad_webhook_url_is_refused_without_being_printed(world):
    for url in (f"file://{world.home}/SECRET", "http://127.0.0.1:port/SECRET"):
        assert webhook.post(url, {}).code == "webhook.bad_url"


@pytest.mark.parametrize("inotify_works", [True, False])
def test_the_feed_uses_events_and_polls_without_them(world, monkeypatch, inotify_works):
    def exhausted(*_, **__):
        raise OSError(28, "inotify watch limit reached")

    if not inotify_works:
        monkeypatch.setattr(events.Observer, "schedule", exhausted)
    views, reader = queue.SimpleQueue(), Reader(world.root)
    reader.rescan = 600 if inotify_works else 0.05
    feed = Feed(reader, views.put)
    (thread := threading.Thread(target=feed.run)).start()
    try:
        views.get(timeout=10), views.get(timeout=10)
        world.plugin_lock()
        wait_for(lambda: views.get(timeout=10).locks)
        assert feed.is_polling != inotify_works
    finally:
        feed.close()
        thread.join()


def test_settings_that_loopdeck_creates_stay_out_of_git(world):
    world.commit()
    world.cli("cache", "1h")
    world.cli("setup")
    assert shop.git(world.root, "status", "--short") == ""


def test_the_budget_keeps_comments_to_the_byte_and_refuses_what_it_cannot_edit(world):
    world.write(".claude/loopdeck.toml", "# 予算\u3000メモ\n")
    world.cli("budget", "5")
    assert world.read(".claude/loopdeck.toml").startswith("# 予算\u3000メモ\n")
    world.write(".claude/loopdeck.toml", f"a = {'[' * 150}{']' * 150}")
    assert "loopdeck.toml" in world.cli("budget", "5").stderr


def test_launch_passes_on_no_ignored_signal(world):
    world.write(world.home / "bin/claude", "#!/bin/sh\nyes | head -1").chmod(0o755)
    done = world.run("launch", env={"PATH": f"{world.home}/bin:{os.environ['PATH']}"})
    assert (done.stdout, done.stderr) == ("y\n", "")
