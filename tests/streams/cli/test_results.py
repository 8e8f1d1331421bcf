import json

import pytest

from factmill.agents.core.records import ORIGIN_HEADER, Record
from factmill.schemas import DocumentIR, FactAnswer, Relationships, Topic
from factmill.streams.cli.results import Results
from factmill.streams.messages.records import Published
from tests.support.memory import claim, entity, extraction, letter, published, tombstone


@pytest.fixture
def shown(capsys):
    """The printed lines, with single spaces."""

    def show(*items):
        results = Results()
        for item in items:
            results.add(item if isinstance(item, Published) else published(item))
        results.show()
        return [" ".join(line.split()) for line in capsys.readouterr().out.splitlines()]

    return show


def test_current_claims_come_with_their_dates_and_status(shown):
    gone = claim("Ines", "KNOWS", "Uma")
    lines = shown(
        extraction("…"),
        entity("Ines Duarte", id="e-Ines"),
        entity("I. Duarte", merged_into="e-Ines"),
        claim("Ines", "WORKS_AT", "Quill", "2025-04-02", precision="year", hedged=True),
        claim("Ines", "WORKS_AT", "Orbel", "2019-06-01"),
        claim("Ines", "WORKS_AT", "Orbel", "2019-06-01", "2025-04-01", precision="month"),
        claim("Ines", "LIVES_IN", "Porto", negated=True),
        gone,
        tombstone(gone),
    )
    assert [line for line in lines if line.startswith("Ines")] == [
        "Ines Duarte works at Orbel 2019-06-01 2025-04-01 ended",
        "Ines Duarte works at (perhaps) Quill 2025-04-02 active",
        "Ines Duarte NOT lives in Porto active",
    ]
    assert "Person 1 Ines Duarte" in lines
    assert lines[-1] == "Found 3 claims and 1 entity in 1 fragment."


def test_an_answer_is_shown_with_its_fact(shown):
    asked = {"group_id": "g", "current_episode": "In 2019.", "edge_fact": "Ines joined.", "reference_timestamp": 1e9}
    request = Record("memory.facts", 0, 7, 0, b"g", json.dumps({"input": asked}).encode())
    answer = FactAnswer(
        id="a",
        request_id="r",
        group_id="g",
        status="OK",
        output={"valid_at": "2019-01-01T00:00:00Z"},
        precision="year",
        evidence=[{"start": 3, "end": 7, "quote": "2019"}],
    )
    headers = [(ORIGIN_HEADER, b"memory.facts:0:7")]
    reply = Record("memory.fact-dates", 0, 0, 0, b"g", answer.model_dump_json().encode(), headers)
    lines = shown(Published(Topic.FACTS, request), Published(Topic.FACT_DATES, reply))
    assert 'Ines joined. 2019 "2019"' in lines
    assert lines[-1] == "Dated 1 of 1 fact."


def test_documents_and_links_have_tables(shown):
    title = {"type": "title", "text": "Notes", "start": 0, "end": 5}
    document = DocumentIR(id="d", doc_id="a.md", group_id="g", source="markdown", text="", raw_text="", blocks=[title])
    link = {
        "source_id": "a",
        "target_id": "b",
        "relationship": "includes",
        "confidence": 0.9,
        "confidence_tier": "high",
    }
    links = Relationships(id="l", request_id="r", group_id="g", artifact_id="a", revision=1, relationships=[link])
    assert {"a.md markdown 1 0 Notes", "a includes b 0.90 high"} <= set(shown(document, links))


def test_finding_nothing_is_told_from_failing_and_from_an_empty_input(shown):
    lines = shown(*(extraction("Hej.", f"f{n}", warnings=["not English"]) for n in range(5)))
    assert {"f0, f1 and 3 more not English", "Found nothing in 5 fragments."} <= set(lines)
    assert shown(letter("bad"))[-1] == "1 record could not be processed."
    assert "the input was empty" in shown()[0]


def test_markup_and_escapes_in_users_text_are_printed_as_text(shown):
    name = "[red]\x1b[2J"
    lines = shown(claim(name, "KNOWS", "Uma", group_id=name), claim("Ines", "KNOWS", "Uma"), letter(name))
    assert "\n".join(lines).count("[red]\\u001b[2J") == 3
