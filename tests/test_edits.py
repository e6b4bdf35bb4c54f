"""Writes to files that belong to the user: the plan, the settings and the config."""

import fcntl
import json
import os
import stat

import pytest

from loopdeck import places
from loopdeck.actions import plan
from loopdeck.demo.shop import git
from loopdeck.snapshot.reader import Reader
from support import HEADER, table


@pytest.mark.parametrize(
    ("before", "state", "after"),
    [
        (table("1 cc:TODO"), "done", table("1 cc:done")),
        (table("1 cc:TODO", "2 cc:完了"), "done", table("1 cc:完了", "2 cc:完了")),
        (table("1 pm:依頼中", "2 pm:確認済"), "done", table("1 cc:完了", "2 pm:確認済")),
        (table("1 cc:진행"), "done", table("1 cc:완료")),
        (table("1 cc:todo"), "wip", table("1 cc:wip")),
        (table("1 pending", "2 Done"), "done", table("1 Done", "2 Done")),
        (table("1 blocked"), "requeue", table("1 cc:TODO")),
        (
            HEADER + "| 1 | cc:WIP | cc:WIP | - | `cc:WIP` [x] |",
            "block",
            HEADER + "| 1 | cc:WIP | cc:WIP | - | `cc:blocked` [x] |",
        ),
        (
            "\ufeff> -\t[ ] 1: 名前\u3000`cc:TODO`\r\n",
            "finish",
            "\ufeff> -\t[ ] 1: 名前\u3000`cc:done`\r\n",
        ),
        ("- [ ] 1: Plain\n", "blocked", "- [ ] 1: Plain `cc:blocked`\n"),
    ],
)
def test_only_the_marker_changes_in_the_files_own_language(world, before, state, after):
    world.write("Plans.md", before).chmod(0o640)
    assert world.cli("task", "1", state).exit_code == 0
    assert world.read("Plans.md") == after
    assert stat.S_IMODE((world.root / "Plans.md").stat().st_mode) == 0o640


def test_bytes_that_are_not_utf8_survive_an_edit(world):
    path = world.write("Plans.md", b"| 1 | caf\xe9 \xe3\x81 | cc:TODO |")
    world.cli("task", "1", "done")
    assert path.read_bytes() == b"| 1 | caf\xe9 \xe3\x81 | cc:done |"


def test_an_ambiguous_or_unknown_id_is_refused(world):
    world.plan("1 cc:TODO", "1 cc:TODO")
    assert "lines 3, 4" in world.cli("task", "1", "done").stderr
    assert "no task 7" in world.cli("task", "7", "done").stderr
    world.cli("task", ":4", "done")
    assert world.read("Plans.md") == table("1 cc:TODO", "1 cc:done")


def test_an_edit_starts_again_if_the_file_changes_and_holds_the_plugins_flock(world):
    world.plan("1 cc:TODO")
    interruptions = [lambda: world.plan("0 cc:WIP", "1 cc:TODO")]

    def find(tasks):
        with (
            (world.root / places.LOCKS / "plans.flock").open() as file,
            pytest.raises(BlockingIOError),
        ):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        interruptions and interruptions.pop()()
        return tasks[-1]

    plan.set_state(Reader(world.root), "Plans.md", find, "done")
    assert world.read("Plans.md") == table("0 cc:WIP", "1 cc:done")


def settings(world):
    return json.loads(world.read(places.LOCAL_SETTINGS))


def test_setup_allows_only_the_skill_and_its_commands_and_git_sees_nothing(world):
    world.commit()
    assert world.run("setup").returncode == world.run("setup").returncode == 0
    skill, cycle, pack = settings(world)["permissions"]["allow"]
    assert skill == "Skill(loopdeck)" and cycle.startswith("Bash(/")
    assert cycle.endswith("loopdeck cycle *)") and pack.endswith("loopdeck resume-pack *)")
    assert f"{cycle[5:-3]} begin $ARGUMENTS" in world.read(".claude/skills/loopdeck/SKILL.md")
    assert [len(groups) for groups in settings(world)["hooks"].values()] == [1, 1]
    assert git(world.root, "status", "--porcelain") == ""
    world.run("setup", "--remove")
    assert os.listdir(world.root / ".claude") == ["state"]
    assert "loopdeck" not in world.read(".git/info/exclude")


def test_remove_keeps_what_was_there_before_and_what_came_since(world):
    theirs = {"permissions": {"allow": ["Skill(loopdeck)"]}, "hooks": {"PreToolUse": []}}
    world.write(places.LOCAL_SETTINGS, theirs)
    world.cli("setup")
    since = settings(world)
    since["hooks"]["UserPromptSubmit"][0]["hooks"].append(hook := {"command": "true"})
    world.write(places.LOCAL_SETTINGS, since)
    world.cli("setup", "--remove")
    theirs["hooks"]["UserPromptSubmit"] = [{"hooks": [hook]}]
    assert settings(world) == theirs


@pytest.mark.parametrize("content", [b'{"a": 1,}', b"[]", b'{"hooks": 3}', b'{"a": "\xff"}'])
def test_settings_that_do_not_parse_are_left_untouched(world, content):
    path = world.write(places.LOCAL_SETTINGS, content)
    assert (world.cli("setup").exit_code, path.read_bytes()) == (1, content)


def test_somebody_elses_skill_is_neither_replaced_nor_allowed(world):
    world.write(".claude/skills/loopdeck/SKILL.md", "mine")
    world.cli("setup")
    assert "Skill(" not in world.read(places.LOCAL_SETTINGS)
    world.cli("setup", "--remove")
    assert world.read(".claude/skills/loopdeck/SKILL.md") == "mine"


def test_the_starter_plan_is_offered_and_can_be_run(world):
    assert "--starter-plan" in world.cli("setup").output and world.status()["plan"] is None
    world.cli("setup", "--starter-plan")
    assert world.status()["plan"]["next"] == "1.1"


def test_cache_sets_and_clears_the_lifetime(world):
    world.write(places.LOCAL_SETTINGS, '{\n\t"a": 1\n}')
    world.write("env.local", "A=1")
    for _ in range(2):
        world.cli("cache", "1h", "--env-file")
    assert settings(world) == {"a": 1, "promptCacheTtl": "1h"}
    assert world.read("env.local") == "A=1\nexport ENABLE_PROMPT_CACHING_1H=1\n"
    world.cli("cache", "auto")
    assert world.read(places.LOCAL_SETTINGS) == '{\n\t"a": 1\n}'


def test_cache_names_a_variable_that_overrides_it(world):
    world.client(env={"FORCE_PROMPT_CACHING_5M": "1"}).start()
    assert "FORCE_PROMPT_CACHING_5M overrides" in world.cli("cache", "1h").output


def test_the_budget_keeps_comments(world):
    world.write(places.PROJECT_CONFIG, "# ours\n[Guards]\nmax_cost_usd = 5 # agreed\n")
    world.cli("budget", "$12.5")
    assert world.read(places.PROJECT_CONFIG) == "# ours\n[Guards]\nmax_cost_usd = 12.5 # agreed\n"
    assert world.cli("budget", "lots").exit_code == 1


def test_launch_becomes_claude_with_the_hour_cache(world):
    script = '#!/bin/sh\necho "$* $ENABLE_PROMPT_CACHING_1H '
    script += '$FORCE_PROMPT_CACHING_5M$BASH_MAX_TIMEOUT_MS"; exit 7'
    world.write(world.home / "bin/claude", script).chmod(0o755)
    env = {"PATH": str(world.home / "bin"), "FORCE_PROMPT_CACHING_5M": "1"}
    done = world.run("launch", "--background-limit", "6h", "--", "-p", "--split", env=env)
    assert (done.returncode, done.stdout) == (7, "-p --split 1 21600000\n")
    assert os.listdir(world.root) == []
    assert "inside tmux" in world.run("launch", "--split", env=env).stderr
