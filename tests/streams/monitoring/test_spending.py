import asyncio
from datetime import timedelta

import httpx
import pytest

from factmill.agents.llm import Gateway
from factmill.agents.llm.costs import budgets, spending
from factmill.agents.llm.costs.prices import Prices
from factmill.agents.llm.costs.spending import Spend, Spending
from factmill.agents.llm.options import ModelOptions
from factmill.schemas import SetupError, Usage
from factmill.streams.broker.embedded import free_port
from factmill.streams.cli.spending import show_spending
from factmill.streams.config.settings import Settings
from factmill.streams.monitoring.progress import why_stalled
from factmill.streams.operations.status import read_status
from factmill.streams.runners import direct
from tests.support.fake_model import FakeModel
from tests.support.outputs import eventually, values
from tests.support.processes import factmill, json_lines

PRICES = {"input_price": 2.0, "output_price": 10.0}
USAGE = Usage(input_tokens=1_000_000, cached_tokens=500_000, output_tokens=100_000)


@pytest.fixture(autouse=True)
def quick_rechecks(monkeypatch):
    monkeypatch.setattr(budgets, "_RECHECK_SECONDS", 0.02)


def configure(runner, **settings):
    runner.settings = runner.settings.model_copy(update={"batch_size": 1, **PRICES, **settings})


async def send(runner, group_id, count, start=0):
    for number in range(start, start + count):
        await runner.send("fragments", {"group_id": group_id, "id": f"f{number}", "content": f"Note {number}."})


async def groups_done(runner):
    return sorted([published.value["group_id"] async for published in runner.read("extractions")])


async def until_done(runner, groups):
    async def reached():
        return await groups_done(runner) == groups

    await eventually(reached)


@pytest.mark.parametrize(
    ("options", "dollars"),
    [
        ({"model": "openai:gpt-4o"}, 2.875),
        ({"model": "openai:gpt-4o", "base_url": "http://localhost:4000/v1"}, 2.875),
        (
            {"model": "openai:openai/gpt-4o-mini", "base_url": "https://openrouter.ai/api/v1"},
            pytest.approx(0.19, abs=0.03),
        ),
        ({"model": "openai:gpt-4o", **PRICES}, 3),
        ({"model": "openai:mine", **PRICES, "cached_input_price": 0}, 2),
        ({"model": "ollama:qwen3:8b"}, 0),
        ({"model": "openai:mine"}, None),
    ],
)
def test_a_price_comes_from_the_settings_or_else_the_list(options, dollars):
    assert Prices(ModelOptions(**options)).cost(USAGE) == dollars


def test_a_budget_in_dollars_needs_a_price_and_a_price_has_two_parts():
    with pytest.raises(SetupError, match="FACTMILL_INPUT_PRICE"):
        Gateway.build(ModelOptions(model="openai:mine", daily_budget=5))
    with pytest.raises(ValueError, match="both"):
        ModelOptions(input_price=1)


async def test_a_groups_budget_pauses_it_alone_survives_a_restart_and_can_be_raised(runner, model):
    configure(runner, group_daily_budget=0.0001)
    async with runner:
        await send(runner, "greedy", 3)
        await eventually(lambda: "greedy" in runner.models.gateway.stats.paused_groups)
        await send(runner, "other", 1)
        await until_done(runner, ["greedy", "other"])
        assert "GROUP_DAILY_BUDGET" in why_stalled(runner.models)

    async with runner:
        await send(runner, "greedy", 3)
        await eventually(lambda: "greedy" in runner.models.gateway.stats.paused_groups)
    assert len(model.prompts) == 2

    configure(runner, group_daily_budget=1)
    async with runner:
        await send(runner, "greedy", 3)
        assert await values(runner, "dead-letters") == []
    assert len(model.prompts) == 4


@pytest.mark.parametrize(
    ("runner", "budget"),
    [("direct", {"daily_budget": 0.0001}), pytest.param("kafka", {"daily_token_budget": 10}, marks=pytest.mark.kafka)],
    indirect=["runner"],
)
async def test_an_overall_budget_survives_a_restart_and_renews_the_next_day(runner, model, budget, monkeypatch):
    configure(runner, **budget)
    async with runner:
        await send(runner, "g", 1)
        await runner.drain()
    async with runner:
        await send(runner, "g", 1, start=1)
        assert "daily budget" in await eventually(lambda: runner.models.gateway.stats.hold)
        assert len(model.prompts) == 1
        tomorrow = spending.today() + timedelta(days=1)
        monkeypatch.setattr(spending, "today", lambda: tomorrow)
        assert len(await values(runner, "extractions")) == 2


async def test_a_paused_groups_records_become_dead_letters_before_they_crowd_out_other_groups(monkeypatch):
    monkeypatch.setattr(direct, "_MOST_UNFINISHED", 20)
    settings = Settings(model="openai:fake", group_daily_token_budget=10, batch_size=1)
    async with direct.DirectRunner(settings, FakeModel()) as runner:
        async with asyncio.timeout(30):
            await send(runner, "greedy", 40)
            await send(runner, "other", 1)
        await until_done(runner, ["greedy", "other"])
        letter = await anext(runner.read("dead-letters"))
    assert letter.value["error"]["details"] == {"budget": "group_daily_token_budget"}


def test_running_workers_keep_their_own_tokens_and_share_those_of_stopped_ones():
    stopped = Spending()
    stopped.add("g", Spend(1, 600))
    old = stopped.unsaved()
    mine, peer = Spending(), Spending()
    mine.add("g", Spend(1, 10))
    peer.add("h", Spend(1, 50))
    mine.merge([*old, *peer.unsaved(), *peer.unsaved(), *mine.unsaved()])

    assert (mine.worker_tokens(), mine.total().tokens, mine.by_group()["g"].tokens) == (310, 660, 610)


@pytest.mark.kafka
@pytest.mark.parametrize("runner", ["kafka"], indirect=True)
async def test_status_and_the_metrics_give_the_cost_and_status_outlasts_the_worker(runner, capsys):
    configure(runner)
    async with runner:
        await send(runner, "dear\x1b[2J", 2)
        await send(runner, "cheap", 1)
        await runner.drain()
        async with httpx.AsyncClient(trust_env=False) as http:
            metrics = (await http.get(f"http://127.0.0.1:{runner.worker.http_port}/metrics")).text
        cost = runner.models.gateway.stats.cost
    async with runner:
        spending = (await read_status(runner.cluster)).spending

    total = spending.total
    assert f"factmill_model_cost_usd_total {cost}" in metrics
    assert total.cost_usd == pytest.approx(cost) == (total.input_tokens * 2 + total.output_tokens * 10) / 1e6
    assert [(group[:4], spent.calls) for group, spent in spending.groups.items()] == [("dear", 2), ("chea", 1)]
    show_spending(spending, [])
    assert "dear\\u001b[2J" in capsys.readouterr().out


async def test_a_dry_run_gives_tokens_in_and_out_and_a_price():
    settings = Settings(model="openai:mine", broker=f"127.0.0.1:{free_port()}", connect_timeout=0.1, **PRICES)
    [found] = json_lines(await factmill(settings, "send", "examples/story.jsonl", "--dry-run", "--json"))

    assert found["output_tokens"] >= 100 * found["records"] > 0
    assert found["cost_usd"] == pytest.approx((found["input_tokens"] * 2 + found["output_tokens"] * 10) / 1e6)
