"""Each key, pressed in the real app."""

import asyncio
import json
import time
from contextlib import asynccontextmanager

import pytest
from rich.cells import cell_len
from textual import events
from textual.geometry import Region

from loopdeck import places
from loopdeck.sources.config import BUILT_IN_THEMES
from loopdeck.text import say, use_language
from loopdeck.text.describe import Part
from loopdeck.ui import keys, layout
from loopdeck.ui.launch import make_app
from support import HARNESS, POLL, table


class Deck:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def lines(self):
        return [strip.text for strip in self.app.screen._compositor.render_strips()]

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def selected(self):
        return self.app.screen.pane.selected

    async def press(self, *pressed):
        await self.pilot.press(*pressed)
        await self.pilot.pause()

    async def burst(self, *pressed):
        """As when the keys arrive in one read."""
        for key in pressed:
            self.app.post_message(events.Key(key, None))
        await self.pilot.pause()

    async def click_on(self, text, shift=0):
        y = next(n for n, line in enumerate(self.lines) if text in line)
        x = self.lines[y].index(text) + shift
        widget, place = self.app.get_widget_at(x, y)
        await self.pilot.click(widget, (x - place.x, y - place.y))
        await self.pilot.pause()

    async def until(self, condition):
        deadline = time.monotonic() + 15
        while not condition():
            assert time.monotonic() < deadline, self.text
            await asyncio.sleep(0.02)

    async def see(self, text):
        await self.until(lambda: text in self.text)


@asynccontextmanager
async def opened(root, size=(120, 40), **options):
    app = make_app(root, **options)
    async with app.run_test(size=size) as pilot:
        await pilot.pause()
        yield Deck(pilot)
    app.first.wait_for_feed()


@pytest.fixture
def client(world):
    world.plan("1.1 cc:done", *(f"2.{n} cc:TODO" for n in range(1, 61)))
    world.commit("Lay the ground", time.time() - 100)
    return world.client().start(HARNESS)


@pytest.fixture
def hooks(world):
    world.cli("setup")


async def test_the_first_control_key_offers_setup_and_then_acts(world, client):
    async with opened(world.root) as deck:
        await deck.press("p")
        await deck.see("UserPromptSubmit")
        await deck.press("n")
        assert not (world.root / ".claude").exists()
        await deck.press("p")
        await deck.see("UserPromptSubmit")
        await deck.press("y")
        await deck.see("p resume")
        client.fire_hook()
        await deck.see("PAUSED")
        await deck.press("p")
        await deck.see("SLEEPING")


async def test_pace_keys_step_and_say_what_becomes_of_the_sleep_and_cache(world, client, hooks):
    async with opened(world.root) as deck:
        await deck.press("plus")
        await deck.see("pace 1200s after this sleep")
        assert "cold at each" in deck.text
        await deck.press("minus", "minus", "minus")
        await deck.see("60s is the fastest")
        assert world.loop()["pace_seconds"] == 60
        await deck.press("a")
        await deck.until(lambda: world.loop()["pace"] == "off")


async def test_stop_asks_first(world, client, hooks):
    async with opened(world.root) as deck:
        await deck.press("s", "escape")
        assert world.loop()["stop"] == "off"
        await deck.press("s", "y")
        await deck.see("stop requested")


async def test_a_stale_lock_takes_one_confirmation_and_an_uncertain_one_a_word(world, client):
    world.plugin_lock(ago=600)
    async with opened(world.root) as deck:
        await deck.press("x", "y")
        await deck.see("no lock")
        world.plugin_lock(ago=5)
        await deck.see("uncertain")
        await deck.press("x", "y", "enter")
        await deck.see("left alone")
        await deck.press("x", *"unlock", "enter")
        await deck.see("no lock")


async def test_cache_budget_task_and_theme(world, client):
    world.config("# mine\n")
    async with opened(world.root) as deck:
        await deck.press("c", "1")
        await deck.see("1h is set")
        await deck.press("b", "9", "enter")
        await deck.see("of $9.00")
        await deck.press("j", "t", "b")
        await deck.until(lambda: "2.2 works | - | cc:blocked" in world.read("Plans.md"))
        await deck.press("T", "down", "down", "down", "enter")
        await deck.see("Theme light saved")
        assert not deck.app.palette.dark
    assert world.read(places.user_config()) == '# mine\ntheme = "light"\n'


@pytest.mark.parametrize(
    ("key", "why"),
    [
        ("plus", "own schedule"),
        ("x", "no lock to release"),
        ("t", "no plan file"),
        ("n", "no other live"),
    ],
)
async def test_an_unavailable_action_says_why(world, key, why):
    world.client(ago=1).cron()
    async with opened(world.root) as deck:
        await deck.press(key)
        await deck.see(why)


async def test_watching_writes_nothing_and_read_only_refuses_every_action(world, client):
    before = {path: path.stat().st_mtime_ns for path in world.root.rglob("*")}
    async with opened(world.root, read_only=True) as deck:
        for action in keys.ACTIONS:
            if action.group == "steer":
                await deck.press("j", action.keys[0])
                assert "disabled by --read-only" in deck.text
    assert {path: path.stat().st_mtime_ns for path in world.root.rglob("*")} == before


async def test_moving_and_the_selection_survives_a_refresh(world, client):
    async with opened(world.root) as deck:
        for pressed, task in (("j", "2.2"), ("down", "2.3"), ("k", "2.2"), ("g", "2.1")):
            await deck.press(pressed)
            assert deck.selected.id == task
        await deck.press("G", "up", "pageup", "pagedown", "k")
        row = next(n for n, line in enumerate(deck.lines) if "Do 2.59" in line)
        world.write("Plans.md", "")  # as an editor's save begins
        await deck.see("0/0")
        world.plan("0.1 cc:TODO", "1.1 cc:done", *(f"2.{n} cc:TODO" for n in range(1, 61)))
        await deck.see("1/62")
        assert deck.selected.id == "2.59" and "Do 2.59" in deck.lines[row]


async def test_panes_zoom_fold_and_filter(world, client):
    async with opened(world.root) as deck:
        screen = deck.app.screen
        for pressed, pane in (
            ("tab", "lock"),
            ("l", "cache"),
            ("shift+tab", "lock"),
            ("4", "history"),
        ):
            await deck.press(pressed)
            assert screen.pane.section == pane
        await deck.press("1", "z")
        assert "Cache" not in deck.text and "Do 1.1" not in deck.text
        await deck.press("f")
        assert "Do 1.1" in deck.text
        await deck.press("slash", *"2.4", "enter")
        assert "Do 2.41" in deck.text and "Do 2.5" not in deck.text
        await deck.press("escape", "escape")
        assert "Do 2.5" in deck.text and "Cache" in deck.text


async def test_enter_shows_each_panes_detail(world, client):
    contract = {"contract": {"checks": [{"description": "totals add up"}]}}
    world.write(".claude/state/contracts/2.1.sprint-contract.json", contract)
    world.write("tests.json", [{"name": "login", "passes": False}])
    world.plugin_lock(ago=600)
    client.background()
    details = {
        "0": "What to do",
        "1": "totals add up",
        "2": "Evidence: process",
        "3": "By the rule",
        "4": "1 file changed",
        "5": "API-equivalent",
        "6": "y copy",
        "7": "esc close",
    }
    async with opened(world.root) as deck:
        for digit, text in details.items():
            await deck.press(digit, "enter")
            await deck.see(text)
            await deck.press("escape")
        await deck.press("i")
        await deck.see(client.session_id)


async def test_copying(world, client):
    async with opened(world.root) as deck:
        await deck.press("y")
        assert deck.app.clipboard == "2.1 Do 2.1"
        await deck.press("Y")
        assert deck.app.clipboard == HARNESS


async def test_help_and_the_palette_come_from_the_actions(world, client):
    async with opened(world.root, (120, 50)) as deck:
        await deck.press("question_mark")
        assert all(action.title in deck.text for action in keys.ACTIONS)
        await deck.press("escape", "colon", *"zoom")
        await deck.see("Zoom the pane")
        await deck.press("enter")
        await deck.until(lambda: deck.app.first.zoomed)
        await deck.press("q")
        assert deck.app.return_code == 0


async def test_the_mouse(world, client):
    async with opened(world.root) as deck:
        screen = deck.app.screen
        await deck.pilot.click(screen.panes["cache"], (5, 1))
        assert screen.pane.section == "cache"
        await deck.pilot.double_click(screen.tasks, (5, 3))
        await deck.see("Done when: 2.3 works")
        await deck.press("escape")
        await deck.pilot.click(screen.footer, (deck.lines[-1].index("help"), 0))
        await deck.see("Pace faster")


async def test_switching_between_live_runs(world, client):
    world.client(ago=30).start(POLL)
    async with opened(world.root) as deck:
        await deck.see(HARNESS)
        await deck.press("n")
        await deck.see(POLL)


async def test_a_broken_file_costs_only_its_pane_and_heals(world, client):
    async with opened(world.root) as deck:
        world.write("tests.json", '[{"passes": tr')
        await deck.see("tests.json: line 1")
        assert "Do 2.1" in deck.text and "SLEEPING" in deck.text
        world.write("tests.json", [{"passes": True}])
        await deck.see("1 passing")


async def test_a_bad_theme_names_its_fault_and_spoils_nothing(world, client):
    dark = (BUILT_IN_THEMES / "dark.toml").read_text()
    for name, accent in (("mine", "#ff00ff"), ("bad", "sky")):
        world.write(f"{places.config_dir()}/themes/{name}.toml", dark.replace("#7db4f5", accent))
    world.config('theme = "Mine"')
    async with opened(world.root, (200, 40)) as deck:
        await deck.see("bad.toml: accent: “sky”")
        assert deck.app.palette.accent == "#ff00ff"


async def test_all_lists_projects_worst_first_and_enter_opens_one(world, client):
    (other := world.home / "blog").mkdir()
    world.client(cwd=other).start().kill()
    async with opened(None) as deck:
        await deck.see("shop")
        assert "blog" in deck.lines[1] and "DEAD" in deck.lines[1]
        await deck.press("j", "enter")
        await deck.see("Do 2.1")
        await deck.press("escape")
        await deck.see("Projects 2")


@pytest.mark.parametrize("language", ["en", "ja"])
async def test_every_size_is_filled_exactly_and_keeps_the_state(world, client, language):
    use_language(language)
    world.write(
        "Plans.md", table("1 cc:TODO").replace("Do 1", "日本語と한국어と👩‍💻の長い題名" * 9)
    )
    world.plugin_lock(ago=600)
    async with opened(world.root) as deck:
        for size in [
            (32, 3),
            (32, 9),
            (32, 10),
            (45, 24),
            (76, 12),
            (80, 24),
            (130, 30),
            (250, 70),
            (9, 2),
        ]:
            await deck.pilot.resize_terminal(*size)
            await deck.pilot.pause()
            assert [cell_len(line) for line in deck.lines] == [size[0]] * size[1]
            assert "●" in deck.lines[0] or size[0] < 32
            if size[1] >= 10:
                assert all(line.strip() for line in deck.lines)
                assert deck.text.count("╭") == deck.text.count("╮") == deck.text.count("╯") > 0
            await deck.press("tab", "z", "z", "question_mark", "escape", "escape")


async def test_markup_is_shown_as_written(world):
    title = "[/tmp] [@click=app.quit]x[/] [b]"
    world.write("Plans.md", f"- [ ] {title}")
    world.client().start(title, reason=json.dumps(title))
    async with opened(world.root) as deck:
        await deck.press("y", "enter")
        assert deck.text.count(title) >= 3


@pytest.mark.parametrize(
    "pressed", ["s n n", "T 2 2", "slash enter enter escape", "b escape escape"]
)
async def test_a_dialog_closes_once(world, client, pressed):
    async with opened(world.root) as deck:
        await deck.burst(*pressed.split())
        assert deck.app.screen_stack == [deck.app.first]


async def test_keys_that_come_with_the_one_that_opens_a_dialog_reach_it(world, client):
    async with opened(world.root) as deck:
        await deck.burst("slash", *"2.7x", "backspace", "enter", "t", "d")
        await deck.until(lambda: "2.7 works | - | cc:done" in world.read("Plans.md"))


async def test_only_a_click_on_a_choice_picks_it(world, client):
    async with opened(world.root) as deck:
        await deck.press("t")
        dialog = deck.app.screen
        await deck.click_on("enter choose")
        assert deck.app.screen is dialog
        await deck.click_on("Drop")
        dialog.close()  # the second half of a double click
        await deck.see("1/60")
        await deck.press("G")
        await deck.see("1 done, 1 dropped")
        await deck.press("4")
        await deck.see("task 2.1 dropped")


async def test_the_footers_minus_speeds_up(world, client, hooks):
    async with opened(world.root) as deck:
        await deck.click_on("+/-", 2)
        await deck.until(lambda: world.loop()["pace_seconds"] == 60)


@pytest.mark.parametrize("width", [80, 81, 83])
async def test_a_toast_loses_no_wide_character(world, client, width):
    async with opened(world.root, (width, 24)) as deck:
        deck.app.first.show_toast([[Part("あ" * 37)]], "accent")
        await deck.see("あ" * 37)


async def test_the_selection_tells_namesakes_apart(world, client):
    world.write("Plans.md", "- [ ] Test\n- [ ] Build\n- [ ] Test\n")
    async with opened(world.root) as deck:
        await deck.press("j", "j")
        world.write("Plans.md", "- [ ] New\n- [x] Test\n- [ ] Build\n- [ ] Test\n")
        await deck.see("New")
        assert deck.selected.line == 4


async def test_unfolding_keeps_the_place(world, client):
    world.plan(*(f"1.{n} cc:done" for n in range(90)), "2.1 cc:blocked")
    async with opened(world.root) as deck:
        await deck.press("f")
        assert deck.selected.id == "2.1" and "Do 2.1" in deck.text
        await deck.press("g", "f")
        assert deck.selected.id == "2.1"


async def test_every_row_of_a_pane_can_be_scrolled_to(world, client):
    world.plugin_lock(ago=600)
    client.kill()
    async with opened(world.root, (32, 6)) as deck:
        await deck.press("0", "G")
        assert "↓" not in deck.text
        await deck.press("g")
        pane, seen = deck.app.screen.pane, set()
        for _ in pane.rows:
            seen |= set(range(pane._top, pane._top + pane.rows_shown))
            await deck.burst("j")
        assert len(seen) == len(pane.rows)


async def test_focus_and_dialogs_need_no_colour(world, client, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with opened(world.root) as deck:
        await deck.press("3")
        strips = deck.app.screen._compositor.render_strips()
        assert [s.text for strip in strips for s in strip if s.style.reverse] == ["Cache"]
        await deck.press("s")
        assert deck.app.screen.styles.background.a == 0


async def test_the_lowest_strip_can_be_worked(world, client):
    async with opened(world.root, (32, 3)) as deck:
        await deck.press("n")
        assert "SLEEPING" in deck.lines[0] and "no other live run" in deck.text
        await deck.press("colon")
        assert "Pause" in deck.lines[1]
        await deck.press(*"zzz")
        assert say("pane.no_match") in deck.text
        await deck.press("ctrl+c", "slash", *"2.7", "enter")
        assert "Do 2.7" in deck.lines[1] and "zoomed · esc" in deck.lines[2]
        await deck.press("t")
        assert "Do 2.7" in deck.lines[0]
        await deck.press("escape")
        await deck.pilot.resize_terminal(80, 24)
        await deck.see("Cache")


async def test_all_in_the_lowest_strip(world, client):
    async with opened(None, (32, 3)) as deck:
        await deck.see("shop")
        await deck.press("slash", *world.home.name, "enter")
        assert "shop" not in deck.text
        await deck.press("escape", "slash", *"sleep", "enter")
        assert "shop" in deck.text
        await deck.press("p")
        assert "Enter opens it" in deck.text
        await deck.burst("enter", "1", "j")
        await deck.see("Do 2.2")


async def test_all_puts_a_dead_loop_before_a_late_one(world):
    (other := world.home / "blog").mkdir()
    world.client(cwd=other, ago=2000).start()
    world.client().start().kill()
    async with opened(None, (32, 20)) as deck:
        await deck.see("OVERDUE")
        assert "DEAD" in deck.lines[1]


def test_a_focused_pane_of_one_row_grows():
    wants = dict.fromkeys(("lock", "cache", "cost", "tests", "jobs"), 9)
    columns = layout.columns("standard", checkpoints=True)
    places = layout.arrange("standard", columns, Region(0, 0, 80, 18), wants, "tests")
    assert places.keys() == wants.keys() and places["tests"].height == 6
