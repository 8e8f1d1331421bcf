import asyncio
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from aiokafka.errors import NotEnoughReplicasError
from typer.testing import CliRunner

from factmill.streams import Client, cli
from factmill.streams.runners.kafka import KafkaRunner


def data_of(path):
    return json.loads(re.search(r'type="application/json">(.*?)</script>', path.read_text("utf-8"))[1])


@pytest.mark.kafka
async def test_a_report_has_nothing_that_was_retracted_or_replaced(kafka_settings, model, tmp_path):
    settings, page = kafka_settings.model_copy(update={"model": "openai:fake"}), tmp_path / "page.html"
    command = ["report", "--broker", settings.broker, "--prefix", settings.prefix, "--group", "g", "--out", str(page)]
    assert "has no pipeline" in str((await asyncio.to_thread(CliRunner().invoke, cli.app, command)).exception)

    async with KafkaRunner(settings, model) as pipeline, Client(settings) as client:
        await pipeline.send("fragments", {"group_id": "g", "id": "a", "content": "Ines works at Outdated."})
        await pipeline.send("fragments", {"group_id": "g", "id": "a", "content": "Ines works at Orbel."})
        await pipeline.send("fragments", {"group_id": "g", "id": "b", "content": "Retracted lives in Porto."})
        await pipeline.send("fragments", {"group_id": "g", "id": "b", "note": "Retracted too"})
        await pipeline.send("fragments", {"group_id": "g", "id": "c", "note": "Still open"})
        await pipeline.send("fragments", {"group_id": "other", "content": "Stranger lives in Porto."})
        await pipeline.drain()
        await client.forget("g", id="b", kinds=["fragments"])
    asked = await asyncio.to_thread(
        CliRunner().invoke, cli.app, [part for part in command if part not in ("--group", "g")]
    )
    assert "--group: 'g', 'other'" in str(asked.exception) and not page.exists()
    assert (await asyncio.to_thread(CliRunner().invoke, cli.app, command)).exit_code == 0

    assert page.stat().st_mode & 0o077 == 0
    assert not re.search("Outdated|Retracted|Porto|Stranger", page.read_text("utf-8"))
    data = data_of(page)
    assert [claim["object"] for claim in data["claims"]] == ["Orbel"]
    assert ["Still open" in letter["record"] for letter in data["letters"]] == [True]

    programs = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    async with KafkaRunner(settings, model):
        for _, line in data["letters"][0]["commands"]:
            shell = await asyncio.create_subprocess_shell(line, cwd=tmp_path, env=os.environ | programs)
            assert await shell.wait() == 0
            saved = tmp_path / "corrected.json"
            saved.write_text(saved.read_text().replace('"note"', '"content"'))
    assert (await asyncio.to_thread(CliRunner().invoke, cli.app, command)).exit_code == 0
    assert data_of(page)["letters"] == []


def test_run_writes_a_report_beside_its_json(tmp_path):
    (tmp_path / "bad.jsonl").write_text('{"speaker": "Ines"}\n')
    command = ["run", str(tmp_path / "bad.jsonl"), "--direct", "--json", "--report"]
    result = CliRunner().invoke(cli.app, [*command, str(tmp_path / "page.html")])
    assert (result.exit_code, json.loads(result.stdout)["topic"]) == (1, "dead-letters")
    assert data_of(tmp_path / "page.html")["totals"] == {"claims": 0, "entities": 0, "sources": 0, "letters": 1}
    assert data_of(tmp_path / "page.html")["letters"][0]["commands"] == []
    assert "no such folder" in str(CliRunner().invoke(cli.app, [*command, str(tmp_path / "x" / "y.html")]).exception)


def test_a_kafka_error_ends_in_one_line_and_exit_2(monkeypatch, capsys):
    def fail():
        raise NotEnoughReplicasError

    monkeypatch.setattr(cli, "app", fail)
    with pytest.raises(SystemExit, match="2"):
        cli.main()
    assert capsys.readouterr().err.startswith("error: Kafka failed: NotEnoughReplicasError")


def test_a_closed_pipe_ends_a_command_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-m", "factmill.streams.cli", "schemas", "--out", "-"]
    ran = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (ran.returncode, ran.stderr) == (141, b"")
