"""Seeded and quick. `EXAMPLES=20000 scripts/test tests/test_properties.py` fuzzes for longer."""

import json
import shutil
from contextlib import suppress

import msgspec
from hypothesis import given, settings
from hypothesis import strategies as st

from loopdeck import places
from loopdeck.actions import plan, setup
from loopdeck.model.markers import MARKER
from loopdeck.model.message import Refusal, Unreadable
from loopdeck.model.plan import STATES
from loopdeck.model.run import Session
from loopdeck.rules.fold import fold
from loopdeck.rules.tasks import judge_plan
from loopdeck.snapshot.reader import Reader
from loopdeck.snapshot.transcripts import Folded
from loopdeck.sources import config, notes, test_list
from loopdeck.sources.plan import PlanParser
from loopdeck.sources.transcript import parse_lines
from loopdeck.text import clean, contract, reports
from support import HARNESS, HEADER

JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(max_size=8),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner, max_size=3)
    ),
    max_leaves=6,
)
PLAN_PIECES = [
    *("\n", "\n", "\n", "\r\n", "|", "|", "\\|", "`", "```", "~~", "**", "<!--", "-->", "---", ">"),
    *("#", "##", "1.", "(", ")", "[", "]", ":", "\t", "\u3000", "\ufeff", " ", " ", "- ", "\n- "),
    *("\n  - ", "\n## ", "[ ] ", "[x] ", "\n| ", " | ", HEADER, "\n|-|-|\n", "cc:TODO", "`cc:WIP`"),
    *("cc：完了", "blocked", "pending", "Status", "Status: ", "Legend", "DoD: ", "1.1", "T2:"),
    *("H-1: ", "Phase 1", "depends:1.1", "1.1..T2", "名前", "word"),
]
PLANS = st.lists(st.sampled_from(PLAN_PIECES), max_size=60).map("".join)


def busy_session(world):
    """Every kind of record that loopdeck reads."""
    client = world.client(ago=2000)
    client.typed(HARNESS)
    client.background()
    client.call("Monitor", {}, {"taskId": "m", "timeoutMs": 5000})
    client.call("Bash", {"command": "sleep 9"}, error="Command timed out")
    client.call("mem_record_checkpoint", {"title": "t", "content": "commit abcdef1"})
    for output in (1, 1, 50):
        message = {
            "id": "m",
            "model": client.model,
            "usage": {"output_tokens": output},
            "content": [],
        }
        client.tick(20).write("assistant", message=message)
    client.sleep(prompt=HARNESS).user(client.notice("b1", "failed"))
    client.compact()
    client.carry(wakeup={"prompt": HARNESS, "scheduledFor": client.due * 1000})
    client.wake().write(
        "assistant", message={"model": "<synthetic>"}, isApiErrorMessage=True, error="x"
    )
    client.cron()
    client.fire("check", "job1")
    client.blocked("no")
    client.carry(otherArmed=[{"id": "job1", "cron": "* * * * *"}], ended=["x"])
    client.write("cost-state")
    client.start(reason="日本語")
    return client


def test_the_fold_gives_one_result_however_the_bytes_are_split(world):
    path = busy_session(world).path
    data, whole = path.read_bytes() + b'{"torn\n', Session()
    fold(whole, parse_lines(memoryview(data)))

    @given(st.sets(st.integers(0, len(data)), max_size=25))
    def check(cuts):
        path.write_bytes(b"")
        folded = Folded()
        for cut in (*sorted(cuts), len(data)):
            with path.open("ab") as file:
                file.write(data[file.tell() : cut])
            folded.catch_up(str(path))
            folded = msgspec.msgpack.decode(msgspec.msgpack.encode(folded), type=Folded)
        assert folded.session == whole

    check()


def places_in(value):
    keys = (
        range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    )
    return [place for key in keys for place in [(value, key), *places_in(value[key])]]


def test_no_transcript_makes_the_picture_raise(world):
    path = busy_session(world).path
    lines = path.read_text().splitlines()

    @given(st.randoms(use_true_random=False), st.lists(JSON, max_size=6))
    def check(random, values):
        records = [json.loads(line) for line in lines if random.random() < 0.9]
        for value in values if records else ():
            holder, key = random.choice(places_in(records))
            holder[key] = value
            records.insert(random.randrange(len(records)), random.choice(records))
        path.write_text("".join(json.dumps(record) + "\n" for record in records))
        reader = Reader(world.root)
        view = reader.read()
        reader.save()
        assert list(reports.status(view)) and json.loads(contract.encode(contract.status(view)))
        assert contract.status(Reader(world.root).read(view.at)) == contract.status(view)

    check()


@settings(max_examples=3 * settings().max_examples)
@given(PLANS | st.text())
def test_no_text_makes_the_plan_reader_raise_or_misplace_a_marker(text):
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    for task in judge_plan("", PlanParser().parse(text), "1.1..T2").tasks:
        if MARKER.fullmatch(task.marker):
            assert lines[task.line - 1].startswith(task.marker, task.column)


@settings(max_examples=3 * settings().max_examples)
@given(PLANS, st.integers(0, 9), st.sampled_from(STATES[:-1]))
def test_a_marker_edit_changes_nothing_else(noise, number, state):
    text = f"- [ ] first `cc:TODO`\r\n{noise}"
    tasks = PlanParser().parse(text).tasks
    with suppress(Refusal):
        new, task = plan.with_state(
            PlanParser(), text, lambda found: found[number % len(found)], state
        )
        changed = [
            n
            for n, pair in enumerate(zip(text.splitlines(), new.splitlines(), strict=True), 1)
            if len(set(pair)) > 1
        ]
        assert changed == [task.line] * (task.state != state)
        after = PlanParser().parse(new).tasks[tasks.index(task)]
        assert after.state == state
        if not plan.is_bare_checkbox(task):
            old_line, new_line = (version.splitlines()[task.line - 1] for version in (text, new))
            assert old_line[: task.column] == new_line[: task.column]
            assert new_line.endswith(old_line[task.column + len(task.marker) :])


def test_setup_then_remove_restores_the_settings(world):
    hook = st.just({"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]})
    events = st.sampled_from(["PreToolUse", "UserPromptSubmit", "Stop"])
    rules = st.lists(st.sampled_from(["Read", "Skill(loopdeck)"]), unique=True)
    documents = st.fixed_dictionaries(
        {},
        optional={
            "other": JSON,
            "hooks": st.dictionaries(events, st.lists(hook, max_size=2)),
            "permissions": st.dictionaries(st.sampled_from(["allow", "deny"]), rules),
        },
    )

    @given(
        documents,
        st.sampled_from([None, 2, 4, "\t"]),
        st.sampled_from(["\n", "\r\n"]),
        st.sampled_from(["", "\ufeff"]),
    )
    def check(document, indent, newline, bom):
        shutil.rmtree(world.root / ".claude", ignore_errors=True)
        text = bom + (json.dumps(document, indent=indent, ensure_ascii=False) + "\n").replace(
            "\n", newline
        )
        world.write(places.LOCAL_SETTINGS, text)
        for _ in range(2):
            setup.install(world.root, "holding")
        assert world.read(places.LOCAL_SETTINGS) != text
        setup.remove(world.root, world.root)
        assert world.read(places.LOCAL_SETTINGS) == text

    check()


def test_no_input_makes_the_other_parsers_raise(world):
    keys = st.sampled_from(["tests", "sessions", "next", "total", "status", "passes", "id", "name"])
    shaped = st.recursive(
        JSON, lambda inner: st.lists(inner) | st.dictionaries(keys, inner), max_leaves=8
    )
    words = [
        "\n",
        " = ",
        "[guards]",
        "[models.a]",
        "models",
        "guards",
        "max_hours",
        "theme",
        "1",
        "nan",
        "[]",
        '"a"',
    ]
    words += ["Next:", "- ", "## Previous Session", "## Session", "---", "2026-01-01", "```"]

    @given(shaped.map(json.dumps) | st.text() | st.lists(st.sampled_from(words)).map("".join))
    def check(text):
        for name in ("progress.txt", "progress.json"):
            with suppress(Unreadable):
                note = notes.parse_note(name, text)
                assert note is None or note.path == name
        with suppress(Unreadable):
            assert all(check.name for check in test_list.parse_test_list("tests.json", text).checks)
        settings, _ = config.read_settings(world.config(text))
        assert settings.guards.max_hours is None or settings.guards.max_hours > 0

    check()


@given(st.text(st.sampled_from("\x1b[];2m\x07\x9b\n\r\t\u202e\u2066\x00a \udc80")))
def test_cleaned_text_is_inert(text):
    assert clean(text).isprintable()
