import signal
import subprocess
import sys

import pytest

from examples import demo
from factmill.streams.broker import BrokerUnavailable
from factmill.streams.cli import run


@pytest.mark.kafka
def test_the_demo_prints_dated_claims_and_a_dead_letter_and_writes_a_report(tmp_path):
    ran = subprocess.run([sys.executable, demo.__file__], cwd=tmp_path, capture_output=True, text=True)
    lines = [" ".join(line.split()) for line in ran.stdout.splitlines()]

    assert ran.returncode == 0, ran.stderr
    assert "without a broker" not in ran.stdout
    assert any(line.startswith("Marta Ilves works at Norvik Freight 2019-06") for line in lines)
    assert any(line.startswith("Dev lives in Berlin. 2025-08-01") for line in lines)
    for words, status in [("on Mondays", "superseded"), ("in French", "superseded"), ("going to run", "(cancelled)")]:
        assert any(words in line and line.endswith(status) for line in lines), words
    assert ran.stdout.count("INVALID_ARGUMENT") == 1
    assert "Norvik Freight" in (tmp_path / "report.html").read_text("utf-8")
    answers = [block.splitlines()[:2] for block in ran.stdout.split("\n\n")[-3:]]
    assert [(question, fact.partition(" (")[0]) for question, fact in answers] == [
        ("Where does Marta work?", "- [current] Marta Ilves works at Halden Labs"),
        ("Where did Dev live? (on 2025-05-01)", "- [true then] Dev Raman lives in Leeds"),
        ("Who founded Halden Labs?", "- [current] Tomas Brandt founded Halden Labs"),
    ]


def test_without_kafka_it_says_why_and_runs_direct(tmp_path, monkeypatch, capsys):
    def unavailable(*_, **__):
        raise BrokerUnavailable("the jars cannot be downloaded")

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(run, "EmbeddedBroker", unavailable)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(demo, "INPUTS", [(demo.INPUTS[0][0], [demo.Path(demo.__file__).with_name("invalid.jsonl")])])
    demo.main()

    printed = capsys.readouterr().out
    assert "Kafka is not available: the jars cannot be downloaded" in printed
    assert "INVALID_ARGUMENT" in printed
