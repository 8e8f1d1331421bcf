"""What a document's structure says reaches its claims, and users can add structures of their own."""

from datetime import date

import pytest

from factmill.agents.documents import IrBuilder, Outline, Part, register_reader
from factmill.agents.documents.ir import own_readers
from factmill.schemas import SetupError
from factmill.streams import DirectRunner, Settings
from tests.support.outputs import current
from tests.support.plugins import install_plugin

TRIAL = {"payload_type": "clinical_document", "nct_id": "NCT00000042", "title": "Salt"}
CRITERIA = """\
Inclusion Criteria:

1. Aged 18 or over;
2. Any of:

   * scurvy
   * gout

Key exclusion criteria: Ines works at Orbel.
* Inclusion in another trial
Exclusion Criteria for donors:
- Fever
"""


@pytest.fixture
def direct(model):
    return lambda: DirectRunner(Settings(model="openai:fake"), model)


@pytest.fixture(autouse=True)
def no_readers(monkeypatch):
    monkeypatch.setattr(own_readers, "_registered", {})


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (
            {"eligibility": CRITERIA},
            [
                ("inclusion", "Aged 18 or over;"),
                ("inclusion", "Any of:\n* scurvy\n* gout"),
                ("exclusion", "Ines works at Orbel."),
                ("exclusion", "Inclusion in another trial"),
                ("exclusion", "Exclusion Criteria for donors: Fever"),
            ],
        ),
        (
            {"eligibility": {"inclusion": ["Adults"], "exclusionCriteria": "Gout", "min_age": 18}},
            [("inclusion", "Adults"), ("exclusion", "Gout"), ("criterion", "min age: 18")],
        ),
        (
            {"population": {"sex": "FEMALE", "minimum_age": "18 Years"}},
            [("inclusion", "Minimum age: 18 Years"), ("inclusion", "Sex: female")],
        ),
    ],
)
def test_eligibility_is_cut_into_its_criteria(fields, expected):
    blocks = IrBuilder().build(raw=TRIAL | fields).blocks[1:]
    assert [(block.meta["properties"]["eligibility"], block.text) for block in blocks] == expected


async def test_a_criterion_is_a_claim_about_the_trial_and_costs_no_call(direct, model):
    async with direct() as runner:
        await runner.send("documents", {"payload": TRIAL | {"eligibility": CRITERIA}})
        claims = list((await current(runner, "claims")).values())

    assert model.extracted == ["Salt"]
    assert sorted(claim["properties"]["eligibility"] for claim in claims) == ["exclusion"] * 3 + ["inclusion"] * 2
    assert {claim["subject"] for claim in claims} == {"The clinical trial NCT00000042"}


async def test_grade_and_population_reach_the_claims_and_a_new_grade_is_free(direct, model):
    def guideline(grade):
        advice = [
            {"text": "Offer citrus fruit.", "grade": grade, "population": "sailors"},
            {"text": "Offer citrus fruit.", "grade": "D", "population": "infants"},
            {"text": "Ines works at Orbel.", "grade": "I"},
        ]
        return {"payload": {"payload_type": "nice_guideline", "uid": "NG1", "title": "Diet", "recommendations": advice}}

    async with direct() as runner:
        await runner.send("documents", guideline("B"))
        await runner.drain()
        asked = len(model.extracted)
        await runner.send("documents", guideline("A"))
        claims = (await current(runner, "claims")).values()

    assert len(model.extracted) == asked
    graded = {(claim["properties"]["grade"], claim["properties"].get("population")) for claim in claims}
    assert graded == {("A", "sailors"), ("D", "infants"), ("I", None)}
    assert any(claim["object"] == "Orbel" and claim["properties"]["grade"] == "I" for claim in claims)


def read_ticket(ticket):
    parts = [Part("comment", text, "Comments", properties={"priority": ticket["priority"]}) for text in ticket["notes"]]
    return Outline(parts, {"date": date(2024, 4, 18), "author": "Ines"})


TICKET = {"payload_type": "ticket", "id": 7, "priority": "high", "notes": ["Ines works at Orbel."]}


@pytest.mark.parametrize("by", ["function", "entry point"])
async def test_a_reader_of_ones_own_feeds_the_memory(direct, by, monkeypatch, tmp_path):
    if by == "function":
        register_reader("ticket", read_ticket)
    else:
        install_plugin(monkeypatch, tmp_path, "factmill.readers", "ticket", f"{__name__}:read_ticket")
    async with direct() as runner:
        await runner.send("documents", {"payload": TICKET})
        [ir] = (await current(runner, "document-ir")).values()
        [claim] = (await current(runner, "claims")).values()

    assert (ir["doc_id"], ir["source"], ir["date"], ir["warnings"]) == ("7", "ticket", "2024-04-18T00:00:00Z", [])
    assert claim["properties"] == {"priority": "high"}


@pytest.mark.parametrize(
    ("reader", "payload", "cause"),
    [
        (read_ticket, {"payload_type": "tiket"}, "no reader is registered for 'tiket'; there are pubmed"),
        (read_ticket, {"payload_type": "ticket"}, "payload.notes: the reader for 'ticket' needs"),
        (read_ticket, TICKET | {"notes": 7}, "failed on it with TypeError"),
        (read_ticket, TICKET | {"notes": [7]}, "returned a wrong Outline"),
        (lambda _: None, TICKET, "not an Outline"),
        (read_ticket, {"payload_type": "pubmed", "title": "Kelp"}, "payload.pubmed.pmid: Field required"),
    ],
)
async def test_a_payload_that_cannot_be_read_fails_alone_and_says_why(direct, reader, payload, cause):
    register_reader("ticket", reader)
    async with direct() as runner:
        await runner.send("documents", {"payload": payload})
        await runner.send("documents", {"content": "Omar lives in Tartu."})
        [letter] = (await current(runner, "dead-letters")).values()
        assert len(await current(runner, "claims")) == 1
    assert cause in letter["error"]["message"]


def test_a_built_in_type_cannot_be_taken():
    with pytest.raises(SetupError, match="another name"):
        register_reader("pubmed", read_ticket)
