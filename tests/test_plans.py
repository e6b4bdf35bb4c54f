import json
from collections import Counter

import pytest

from loopdeck.model.message import Refusal
from loopdeck.rules import tasks
from loopdeck.sources.plan import PlanParser
from support import HEADER, table


def parse(text):
    return PlanParser().parse(text)


def states(text):
    return " ".join(task.state for task in parse(text).tasks)


MARKERS = {
    "todo": "cc:TODO cc:未着手 pm:依頼中 pm:requested pm:요청 cursor:依頼中 pm:pending CC：todo",
    "wip": "cc:WIP cc:wip cc:진행 [in_progress] cursor:WIP",
    "done": "cc:完了 cc:Done cc:완료 pm:確認済 pm:approved pm:confirmed pm:확인 cursor:完了",
    "blocked": "cc:blocked blocked [blocked]",
    "dropped": "cc:withdrawn cc:不要 폐기",
    "other": "cc:DEFERRED cc:承認待ち pm:TODO cc:保留",
}


@pytest.mark.parametrize("state", MARKERS)
def test_every_marker_has_its_state_and_is_kept_as_written(state):
    markers = MARKERS[state].split()
    found = parse(table(*(f"{n} {marker}" for n, marker in enumerate(markers)))).tasks
    assert [(task.state, task.marker) for task in found] == [(state, m) for m in markers]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("| 1.2 | Logout | cc:TODO | #12 |", "todo"),
        ("| 1.3 | Count cc:WIP rows | cc:done [was blocked] |", "done"),
        (HEADER + "| 1 | A | `a | b` | - | 폐기 (was pm:요청) |", "dropped"),
        (HEADER + "| 1 | A | grep a|cc:WIP | - | cc:done a|b |", "done"),
        (HEADER + "|| 1.4 | Fix | a\\|b | - | **cc:完了** |", "done"),
        (HEADER + "| 1 | ~~Rename~~ | - | - | pm:confirmed (reverted) |", "dropped"),
        ("| Marker | Meaning |\n|-|-|\n| `cc:WIP` | working |", ""),
        ("| Status | Meaning |\n|-|-|\n| `cc:WIP` | working |", ""),
        ("| 1 | cc:WIP becomes cc:完了 | required |", ""),
        ("ID | Title | Status\n--|--|--\n1 | A | cc:WIP", "wip"),
        ("<details>\n" + table("1 cc:done") + "</details>", "done"),
        ("- [x] Login `cc:完了` (Monday)\n  - detail\n  - [ ] step", "done"),
        ("- cc:WIP #12 Rewrite parser", "wip"),
        ("- [ ] Tag release\n  - [x] step\n- [x] ~~Old~~", "todo dropped"),
        ("- [ ] Count `cc:WIP` rows", "todo"),
        ("- Never edit cc:WIP by hand\n- Phases 1-9 are all cc:DONE\n- plain", ""),
        ("## Phase 2 — cc:TODO\n### Sub\n- [ ] a\n- [x] b", "todo"),
        ("## Phase 1 [cc:完了]\n### Deep\n- [ ] Deploy cc:TODO\n- [x] free", "todo done"),
        ("### M1: Milestone cc:WIP\n- [ ] T001: part `cc:todo`", "todo"),
        ("### H-1: Own task cc:WIP\n- [ ] T001: another `cc:todo`", "wip todo"),
        ("### T7 Login\n- Marker: cc:WIP\n- [ ] step", "wip"),
        ("## Legend\n- `cc:TODO` - not started\n## Fix the chart legend\n- [ ] a", "todo"),
        ("Legend:\n- `cc:TODO` not started\n\nWork:\n- a cc:WIP", "wip"),
        ("---\ntitle: x\nlist:\n- [ ] no\n---\n- [x] yes", "done"),
        ("<!--\n## a cc:TODO\n\n- [ ] no\n-->\n- [ ] yes <!-- cc:WIP -->", "todo"),
        ("## A cc:TODO\n```\n# comment\n- [ ] no\n| 1 | x | cc:WIP |\n```\n- [ ] step", "todo"),
        (
            "| Item | Status |\n|-|-|\n| Docs | pending |\n| API | ✅ Done |\n| UI | soon |",
            "todo done other",
        ),
        ("| Item | Status |\n|-|-|\n| Docs | pending |\n\n- [x] box", "done"),
        (table("1 cc:TODO", "1 cc:TODO"), "todo todo"),
        (table("1 someday", "2 maybe"), "other other"),
        ("### 1 A cc:WIP waiting on review\n### 2 B cc:done.\n### 3 C cc:WIP 50%", "wip done wip"),
        ("- [ ] a cc:blocked needs key\n- [ ] b cc:完了 2026/01/05", "blocked done"),
        ("- [ ] 集計 cc:WIP の行\n- [ ] Mail cc:alice today\n## On `cc:WIP` rows", "todo todo"),
        ("- [ ] Turn cc:WIP into cc:done rows", "todo"),
        ("- [ ] Migrate all cc:done\n- Ship now `cc:WIP`\n- Clean src/ cc:TODO", "done wip todo"),
        ("- Use cc:TODO or cc:WIP\n- Write `cc:TODO` / `cc:WIP`", ""),
        ("### 1 A\n`cc:WIP`\n### 2 B\n\ncc:done\n### 3 C\ncc:WIP means busy", "wip done"),
        (
            "- [ ] Long\n  title `cc:WIP`\n- [ ] b\n  cc:done\n- [ ] c\n\n  see cc:WIP",
            "wip done todo",
        ),
        ("Legend:\n- cc:WIP busy\n\n- cc:done over\n\n- [ ] a cc:TODO", "todo"),
        ("Legend:\n- cc:WIP busy\n\n| 1 | A | cc:TODO |", "todo"),
        ("## Legend\n- cc:WIP busy\n\n" + table("1 cc:TODO"), "todo"),
        ("## Status markers used\n- `cc:WIP` - somebody is on it", ""),
        ("- `cc:TODO` - not started\n- cc:WIP — In progress\n- cc:done Open files", "done"),
        ("| Status | Description | Owner |\n|-|-|-|\n| `cc:WIP` | busy | Claude |", ""),
        ("### AUTH-1: Login cc:WIP\n- [x] 1. form cc:done\n- [ ] T2 api cc:TODO", "done todo"),
    ],
)
def test_what_counts_as_a_task(text, expected):
    assert states(text) == expected


CLEAN = "# Shop\n\n## Phase 1\n\n" + table("1.1 cc:done", "1.2 cc:WIP 1.1") + "\n- [ ] Ship\n"


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" | ", "\t|\t").replace("- [ ] ", "-\t[ ]\t"),
        CLEAN.replace("Status", "STATUS").replace("cc:done", "CC:DONE").replace("DoD", "dod"),
        CLEAN.replace("cc:", "cc：").replace(" | ", "\u3000|\u3000").replace("- [", "-\u3000["),
        CLEAN.replace("\n| 1.2", "\n| - | - | - | - | - |\n| | | | | |\n\n| 1.2"),
        CLEAN.replace("\n| Task", "\nThis quarter\n| Task"),
        CLEAN.rstrip(),
        "## Phase 1\n| Status | Depends | Description | DoD | Task |\n|-|-|-|-|-|\n"
        "| cc:done | - | Do 1.1 | 1.1 works | 1.1 |\n| cc:WIP | 1.1 | Do 1.2 | 1.2 works | 1.2 |\n"
        "\n- [ ] Ship",
    ],
)
def test_a_plan_as_people_save_it_reads_like_a_clean_one(world, saved):
    def reading(text):
        world.write("Plans.md", text)
        status = world.status()
        keys = ("id", "title", "state", "dod", "depends", "phase")
        return [[task[key] for key in keys] for task in status["plan"]["tasks"]], status["problems"]

    assert reading(saved) == reading(CLEAN)
    assert reading(CLEAN)[0][1] == ["1.2", "Do 1.2", "wip", "1.2 works", ["1.1"], "Phase 1"]


@pytest.mark.parametrize(
    ("data", "has_plan", "said"),
    [
        (table("1 someday", "2 maybe"), True, "line 3: “someday” is no status"),
        (table("1 cc:done", "2 pending"), True, "line 4: “pending” is no status"),
        (
            "- [ ] a\n<<<<<<< HEAD\n- [ ] b\n=======\n- [x] b\n>>>>>>> x\n",
            True,
            "line 2: unresolved",
        ),
        (table("1 cc:完了").encode("shift_jis"), False, "line 3: not UTF-8"),
        (table("1 cc:done").encode("utf-16"), False, "line 1: not UTF-8"),
        ("- [ ] a\n```\n- [ ] b\n", True, "never closed"),
        ("- [ ] " + "x" * 60_000, False, "line 1: over 50,000 characters"),
        ("\n" * 100_001, False, "over 100,000 lines"),
        ("- " * 100 + "a cc:TODO", False, "nested over 40 deep"),
        (table(*[f"1 cc:TODO {'2,' * 20_000}"] * 11), False, "over 200,000 dependencies"),
        ("Task\tStatus\n1\tcc:done\n", False, "line 2: a status marker that belongs to no task"),
        ("Task | Status\nA | cc:done\n", False, "line 2: a status marker"),
        ("| Status | Title |\n|-|-|\n| cc:done | A |", False, "line 3: a status marker"),
        ("## Markers\n- [ ] Draw them cc:TODO", False, "line 2: a status marker"),
    ],
    ids=range(14),
)
def test_a_doubtful_plan_names_the_line_and_never_shows_a_confident_zero(
    world, data, has_plan, said
):
    world.write("Plans.md", data)
    status = world.status()
    assert bool(status["plan"]) == has_plan
    assert status["problems"][0]["path"] == "Plans.md"
    assert said in status["problems"][0]["message"]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["1 cc:TODO", "2 cc:WIP"], "2"),
        (["1 cc:TODO 3", "2 cc:TODO 9、archived", "3 cc:TODO"], "2"),
        (["1 cc:withdrawn", "2 cc:TODO 1"], "2"),
        (["1 cc:blocked", "2 cc:TODO 1"], None),
        (["1.1 cc:done", "1.2 cc:blocked", "2.1 cc:TODO 1.1〜1.2"], None),
    ],
)
def test_the_next_task(world, rows, expected):
    world.plan(*rows)
    assert world.status()["plan"]["next"] == expected


def test_a_phase_can_be_a_dependency():
    text = (
        f"## Phase 1: A\n{table('1.1 cc:blocked')}\n## Phase 2: B\n{table('2.1 cc:TODO Phase 1')}"
    )
    assert tasks.judge_plan("", parse(text)).tasks[1].needs == ("Phase 1",)


def test_a_circle_is_named_in_order():
    plan = tasks.judge_plan("", parse(table("a1 cc:TODO b1", "b1 cc:TODO c1", "c1 cc:TODO a1")))
    assert "a1 b1 c1" in " ".join(plan.circular * 2)


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        ("1.2-2.1", "1.2 2.1.1 2.1.2"),
        ("1..1", "1.1 1.2"),
        ("h-1", "H-1"),
        ("Plans.md:4", "1.2"),
        ("2.1", None),
        ("2.1.1..1.1", None),
    ],
)
def test_selections(selection, expected):
    found = parse(
        table(*(f"{name} cc:TODO" for name in ("1.1", "1.2", "2.1.1", "2.1.2", "H-1")))
    ).tasks
    if expected is None:
        with pytest.raises(Refusal):
            tasks.select(found, selection)
    else:
        assert " ".join(task.id for task in tasks.select(found, selection)) == expected


def test_plans_directory_and_named_plans(world):
    world.write("docs/my plans/PLANS.md", table("1 cc:TODO"))
    world.write(".claude-code-harness.config.yaml", 'plansDirectory: "docs/my plans" # here\r\n')
    assert world.status()["plan"]["path"] == "docs/my plans/PLANS.md"
    world.write("plans/next.md", table("2 cc:TODO"))
    manifest = {"next": {"path": "plans/next.md"}, "default": "docs/my plans/PLANS.md"}
    world.write("plans/manifest.json", json.dumps({"plans": manifest}))
    world.client().start("/harness-loop all --plan next")
    assert world.status()["plan"]["next"] == "2"


def test_a_plan_outside_the_project_is_refused(world):
    (world.root / "Plans.md").symlink_to(world.write(world.home / "other.md", table("1 cc:TODO")))
    status = world.status()
    assert (status["plan"], status["problems"][0]["message"]) == (None, "leads outside the project")


def test_an_edit_to_a_long_plan_reads_as_a_fresh_parse_does():
    lines = [f"- [ ] T{n}: task `cc:TODO`" for n in range(2000)]
    parser = PlanParser()
    parser.parse("\n".join(lines))
    lines[500], lines[1500] = "```", "```"
    edited = parser.parse(text := "\n".join(lines))
    assert edited == parse(text)
    assert Counter(task.state for task in edited.tasks) == {"todo": 999}


@pytest.mark.parametrize(
    ("ids", "selection", "expected"),
    [
        ("1.2 1.3 1.10 2.1", "1.1..1.3", "1.2 1.3"),
        ("1.2 1.9 1.11", "1.1-1.10", "1.2 1.9"),
        ("2.1 2.2 3.1", "1..2", "2.1 2.2"),
        ("H-2 H-3 H-4", "H-1..h-3", "H-2 H-3"),
        ("H-2 H-3 H-4", "H-1-H-3", "H-2 H-3"),
        ("2.1", "1.1..1.3", ""),
        ("1.2", "1.1", ""),
        ("H-2 2", "H-1", ""),
        ("1-3 2-1", "1-2", ""),
    ],
)
def test_a_selection_outlives_its_archived_tasks(ids, selection, expected):
    text = parse(table(*(f"{name} cc:TODO" for name in ids.split())))
    with pytest.raises(Refusal):
        tasks.select(text.tasks, selection)
    assert [t.id for t in tasks.select(text.tasks, selection, archived_ok=True)] == expected.split()
    plan = tasks.judge_plan("", text, selection, archived_ok=True)
    assert (plan.left, plan.doubts) == (len(expected.split()), [])


def test_ranges_over_a_long_plan_are_resolved_and_their_circles_found():
    rows = [f"T{n} cc:TODO T0..T{n - 1}" for n in range(1, 5000)]
    plan = tasks.judge_plan("", parse(table("T0 cc:done", *rows)))
    assert (plan.next.id, plan.tasks[-1].needs, plan.circular) == ("T1", ("T0..T4998",), [])
    assert tasks.judge_plan("", parse(table("T0 cc:TODO T4999", *rows))).circular == ["T0", "T4999"]


@pytest.mark.parametrize(
    "text",
    [
        table(f"1 cc:TODO x{' ' * 49_000}y"),
        f"| Task | Status |\n|-|-|\n| 1 | open{' ' * 49_000}(y) |",
        f"| {'1-' * 24_000} x y | cc:TODO |",
        "> # quoted\ntext\n" * 5000 + "- [ ] a",
    ],
    ids=range(4),
)
def test_long_runs_of_one_thing_are_read(text):
    assert states(text) == "todo"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("### 1.1 [cc:WIP] Login", ("1.1", "Login", "")),
        ("- **T2:** `cc:TODO` Login", ("T2", "Login", "")),
        ("### 1.1 Login cc:done, merged today", ("1.1", "Login", "merged today")),
        ("- [ ] 1.1 Log\n  in `cc:WIP` (soon)", ("1.1", "Log in", "(soon)")),
        ("### A: Login cc:TODO", ("A", "Login", "")),
        ("### setup: Install cc:TODO", ("setup", "Install", "")),
        ("- [ ] OAuth2 support", (None, "OAuth2 support", "")),
        ("- [ ] 2FA login", (None, "2FA login", "")),
        ("- [ ] T1: Login (depends: T2) cc:TODO", ("T1", "Login", "")),
    ],
)
def test_ids_titles_and_notes(text, expected):
    assert [(task.id, task.title, task.note) for task in parse(text).tasks] == [expected]


@pytest.mark.parametrize(
    ("text", "needs"),
    [
        (table("1 cc:TODO Task 1.2"), ("Task 1.2",)),
        (table("1 cc:TODO #2"), ("#2",)),
        (table("1 cc:TODO 1.2 1.3"), ("1.2", "1.3")),
        (table("1 cc:TODO 1.2/1.3"), ("1.2", "1.3")),
        (table("1 cc:TODO 1.2 - 1.3"), ("1.2 - 1.3",)),
        ("- [ ] 1: A (depends: 1.2, 2) cc:TODO", ("1.2", "2")),
        ("### 1 A\n- Depends: 1.2\n- Status: cc:TODO", ("1.2",)),
        ("- [ ] 1: A\n  - Depends: 1.2\n  - Status: cc:TODO", ("1.2",)),
    ],
)
def test_ways_to_write_a_dependency(text, needs):
    others = table("1.2 cc:TODO", "1.3 cc:TODO", "2 cc:TODO")
    assert tasks.judge_plan("", parse(f"{text}\n## Later\n{others}")).tasks[0].needs == needs
