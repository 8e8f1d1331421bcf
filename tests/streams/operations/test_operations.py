"""The operator's commands, against a running pipeline."""

import json
import re
from pathlib import Path

import httpx
import pytest
import yaml
from aiokafka.admin import RecordsToDelete
from prometheus_client.parser import text_string_to_metric_families

from factmill.schemas import Topic
from factmill.streams.monitoring.heartbeat import recent_heartbeats
from factmill.streams.runners.kafka import KafkaRunner
from tests.support.outputs import current, eventually, values
from tests.support.processes import factmill, json_lines
from tests.support.replies import judge

pytestmark = pytest.mark.kafka


@pytest.fixture
async def pipeline(kafka_settings, model):
    chosen = {"model": "openai:fake", "partitions": 1, "input_price": 1.0, "output_price": 4.0}
    async with KafkaRunner(kafka_settings.model_copy(update=chosen), model) as runner:
        yield runner


def write_turns(path, group, count):
    turns = ({"id": f"{group}{n}", "group_id": group, "content": f"Ines works at Orbel{n}."} for n in range(count))
    path.write_text("".join(json.dumps(turn) + "\n" for turn in turns))
    return path


async def test_a_dry_run_counts_what_send_and_replay_then_spend(pipeline, model, tmp_path, monkeypatch):
    async def ask(*arguments):
        [answer] = json_lines(await factmill(pipeline.settings, *arguments, "--json"))
        return answer

    first, second = write_turns(tmp_path / "a.jsonl", "a", 10), write_turns(tmp_path / "b.jsonl", "b", 3)
    counted = await ask("send", first, "--dry-run")
    assert (counted["need_model"], counted["calls"], model.prompts) == (10, 2, [])

    with monkeypatch.context() as patch:
        # The estimate assumes full batches, and intake may pass the ten on in several transactions.
        patch.setattr("factmill.streams.runtime.calls.BATCH_WAIT_SECONDS", 3)
        assert await ask("send", first) == {"records": 10}
        await pipeline.drain()
    extracting = [prompt for prompt in model.prompts if not judge.is_asked(prompt)]
    assert len(extracting) == 2
    assert counted["input_tokens"] >= sum(map(len, extracting)) // 4 * 0.9
    assert (await ask("send", first, second, "--dry-run"))["need_model"] == 3

    await ask("send", second)
    await pipeline.drain()
    assert (await ask("replay", "fragments", "--dry-run"))["calls"] == 0
    assert (await ask("replay", "fragments", "--dry-run", "--model", "openai:other"))["calls"] == 3
    model.prompts.clear()
    assert await ask("replay", "fragments", "--since", "1h") == {"records": 13, "done": True}
    assert (await ask("replay", "fragments", "--from-offset", 2, "--to-offset", 4))["records"] == 2
    assert model.prompts == []
    assert (await ask("replay", "fragments", "--group", "b", "--fresh"))["records"] == 3
    assert len(model.extracted) == 3
    assert len(await values(pipeline, "extractions")) == 13 + 13 + 2 + 3

    [partition] = await pipeline.cluster.partitions(Topic.FRAGMENTS)
    await pipeline.cluster.admin.delete_records({partition: RecordsToDelete(10)})
    for flags in (("--from-offset", 0), ("--since", "1h"), ("--until", "1s")):
        refused = await factmill(pipeline.settings, "replay", "fragments", *flags, expect=2)
        assert "expired" in refused.stderr


async def test_dead_letters_can_be_listed_shown_corrected_and_redriven(pipeline, model, tmp_path):
    settings = pipeline.settings
    model.broken.add("Poison")
    await pipeline.send("fragments", b'{"content": "\x1b[31mInes works at')
    await pipeline.send("fragments", {"content": "Poison works at Orbel."})
    await pipeline.drain()

    [invalid] = json_lines(await factmill(settings, "dlq", "list", "--code", "invalid_argument", "--json"))
    shown = (await factmill(settings, "dlq", "show", invalid["id"][:8])).stdout
    assert "Ines works at" in shown
    assert "\x1b" not in shown
    await factmill(settings, "dlq", "redrive", "--code", "MODEL_INVALID_REPLY", expect=1)

    (tmp_path / "fixed.json").write_text('{"content": "Ines works at Orbel."}')
    await factmill(settings, "dlq", "redrive", invalid["id"], "--payload", tmp_path / "fixed.json")
    listed = (await factmill(settings, "dlq", "list")).stdout
    assert listed.index("resolved") < listed.index("open")
    model.broken.clear()
    await factmill(settings, "dlq", "redrive", "--all")
    assert "No open letter" in (await factmill(settings, "dlq", "redrive", "--all")).stdout
    assert len(await values(pipeline, "extractions")) == 2


async def test_status_and_metrics_show_the_work_and_the_alert_rules_use_real_metrics(pipeline):
    await pipeline.send("fragments", {"content": "Ines works at Orbel."})
    await pipeline.send("fragments", b"?")
    await pipeline.drain()

    async def has_reported():
        return any(beat.rates.get("work.fragments") for beat in await recent_heartbeats(pipeline.cluster))

    await eventually(has_reported)
    [status] = json_lines(await factmill(pipeline.settings, "status", "--json"))
    [stage] = [each for each in status["stages"] if each["agent"] == "extraction"]
    assert (stage["lag"], stage["open_dead_letters"], stage["holding"]) == (0, 1, None)
    assert [worker["calls"] for worker in status["workers"]] == [1]
    assert "work.fragments" in (await factmill(pipeline.settings, "status")).stdout

    async with httpx.AsyncClient() as http:
        page = (await http.get(f"http://127.0.0.1:{pipeline.worker.http_port}/metrics")).text
    samples = {(s.name, *s.labels.values()): s.value for f in text_string_to_metric_families(page) for s in f.samples}
    assert samples["factmill_records_total", "work.fragments"] == 2
    assert samples["factmill_dead_letters_total", "INVALID_ARGUMENT", "work.fragments"] == 1
    [rules] = yaml.safe_load((Path(__file__).parents[3] / "docs" / "alerts.yml").read_text())["groups"]
    used = {name for rule in rules["rules"] for name in re.findall(r"factmill_\w+", rule["expr"])}
    assert used
    assert used <= {key[0] for key in samples}


async def test_a_second_pipeline_reads_the_same_inputs_into_its_own_outputs(pipeline, model):
    await pipeline.send("fragments", {"content": "Ines works at Orbel."})
    other = {"output_prefix": f"b{pipeline.settings.prefix}", "model": "openai:other"}
    async with KafkaRunner(pipeline.settings.model_copy(update=other), model) as second:
        for runner, name in ((pipeline, "openai:fake"), (second, "openai:other")):
            assert [each["provenance"]["model"] for each in await values(runner, "extractions")] == [name]
            assert len(await current(runner, "claims")) == 1
