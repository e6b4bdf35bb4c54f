import json
import subprocess
import sys
from pathlib import Path

import pytest

from support import HARNESS

GENERATOR = Path(__file__).parent.parent / "scripts/rig/gen_transcript.py"


def generate(world, *options):
    command = [sys.executable, GENERATOR, world.claude, "--cwd", world.root, *options]
    return json.loads(subprocess.run(command, capture_output=True, check=True).stdout)


@pytest.mark.parametrize("options", [[], ["--partial-usage", "--ttl", "1h", "--delay", "1200"]])
def test_totals_equal_the_generators_ground_truth(world, options):
    truth, status = generate(world, "--size", "5MB", *options), world.status()
    usage = status["usage"]
    found = [usage[f"{kind}_tokens"] for kind in ("input", "output", "cache_write", "cache_read")]
    assert found == list(truth["tokens"].values())
    assert (usage["context_tokens"], usage["compactions"]) == (
        truth["context_tokens"],
        truth["compactions"],
    )
    assert status["loop"]["cycles_done"] == len(usage["cycles"]) == truth["wakeups"]
    assert status["loop"]["next_wakeup"][:19] == truth["next_wakeup_at"][:19]
    assert sum(cycle["cost_usd"] for cycle in usage["cycles"]) == pytest.approx(usage["cost_usd"])


@pytest.mark.parametrize(("delay", "cheaper"), [(270, "5m"), (1200, "1h")])
def test_the_replay_foretells_what_the_other_lifetime_really_costs(world, delay, cheaper):
    costs, replays = {}, []
    for lifetime in ("5m", "1h"):
        generate(world, "--size", "3MB", "--ttl", lifetime, "--delay", str(delay))
        status = world.status()
        costs[lifetime] = status["usage"]["cost_usd"]
        replays.append(status["cache"]["replay_usd"])
    assert replays == [pytest.approx(costs, rel=0.001)] * 2
    assert costs[cheaper] == min(costs.values())


def test_a_clear_saving_overrules_the_rule_and_shows_both_prices(world):
    generate(world, "--size", "5MB", "--delay", "270")
    cache = world.status()["cache"]
    assert (cache["rule"], cache["recommended"]) == ("1h", "5m")
    assert all(f"${cost:.2f}" in cache["reason"] for cost in cache["replay_usd"].values())


@pytest.mark.parametrize(
    ("prompt", "delay", "rule"),
    [
        ("/loop x", 270, "5m"),
        ("/loop x", 301, "1h"),
        (HARNESS, 270, "1h"),
        (f"{HARNESS} --max-cycles 3", 270, "5m"),
    ],
)
def test_the_rule(world, prompt, delay, rule):
    world.client().start(prompt, delay)
    cache = world.status()["cache"]
    assert (cache["rule"], cache["recommended"], cache["replay_usd"]) == (rule, rule, None)


def test_cost_by_cycle_and_task_with_subagents_and_a_projection(world):
    world.plan("1.1 cc:done", "1.2 cc:TODO", "1.3 cc:TODO")
    client = world.client(ago=100)
    client.typed("before the loop")
    client.end_turn()
    client.tick(5).typed(HARNESS)
    client.tick(5).subagent().end_turn()
    world.commit("1.1 Do it", client.now)
    client.sleep(prompt=HARNESS)
    usage = world.status()["usage"]
    assert usage["output_tokens"] == 20 + 400 + 20
    assert [(task["id"], task["cost_usd"]) for task in usage["tasks"]] == [
        ("1.1", usage["cost_usd"])
    ]
    assert usage["projected_cost_usd"] == pytest.approx(3 * usage["cost_usd"])
    assert usage["cost_per_hour_usd"] == pytest.approx(usage["cost_usd"] * 3600 / 275, rel=0.01)


def test_an_unknown_model_has_tokens_and_no_price_until_config_gives_one(world):
    client = world.client()
    client.model = "claude-next-1"
    client.start()
    usage = world.status()["usage"]
    assert (usage["cost_usd"], usage["output_tokens"], usage["unpriced_models"]) == (
        None,
        420,
        [client.model],
    )
    assert "$" not in world.cli("status", "--line").output
    world.config("[models.claude-next-1]\ninput = 0\noutput = 1000")
    assert world.status()["usage"]["cost_usd"] == pytest.approx(0.42)


def test_a_dated_or_provider_id_has_its_models_price(world):
    client = world.client()
    client.model = "us.anthropic.claude-haiku-4-5-20251001-v1:0"
    client.start()
    assert world.status()["usage"]["cost_usd"] > 0
