import json
from pathlib import Path

import pytest

from factmill.schemas import Topic
from factmill.streams.config.settings import Settings
from factmill.streams.files.documents import read_documents
from factmill.streams.operations.replay import replayed
from factmill.streams.runners.direct import DirectRunner
from tests.agents.documents.samples import SPL, STUDY, pubmed, pubmed_article
from tests.support.outputs import current, values

INES, OMAR, LIV = "Ines works at Orbel.", "Omar lives in Tartu.", "Liv works at Kelpco."


@pytest.fixture
def direct(model):
    return DirectRunner(Settings(model="openai:fake"), model)


def note(*paragraphs, **fields):
    return {"id": "note", "group_id": "g", "content": "\n\n".join(paragraphs), **fields}


async def standing(runner):
    """The latest extraction of each fragment that has not been retracted, by its text."""
    latest = {(e["conversation_id"], e["fragment_id"]): e for e in await values(runner, "extractions")}
    return {extraction["content"]: extraction for extraction in latest.values() if extraction["status"] == "OK"}


async def replay(runner, name):
    for record in [published.record async for published in runner.read("documents")]:
        await runner.resend(replayed(Topic.DOCUMENTS, record, replay=name))
    await runner.drain()


async def test_a_trial_and_an_abstract_reach_claims_that_trace_to_their_characters(runner):
    async with runner:
        await runner.send("documents", {"content": STUDY})
        await runner.send("documents", {"content": pubmed(pubmed_article(abstract=f"{INES} Yes, {INES}"))})
        documents = {ir["doc_id"]: ir for ir in (await current(runner, "document-ir")).values()}
        [claim] = [claim for claim in (await current(runner, "claims")).values() if not claim["properties"]]

        await runner.send("documents", {"op": "retract", "id": "101"})
        [left] = (await current(runner, "document-ir")).values()
        weaker = (await current(runner, "claims"))[claim["id"]]

    traces = set()
    for entry in claim["provenance"]:
        place, evidence = entry["document"], entry["evidence"][0]
        words = documents[place["doc_id"]]["text"][
            place["start"] + evidence["start"] : place["start"] + evidence["end"]
        ]
        assert words == evidence["quote"]
        traces.add((place["doc_id"], place["section"], entry["said_at"]))
    assert traces == {("NCT00000042", "Summary", "2023-02-01T00:00:00Z"), ("101", "AIM", "2020-03-05T00:00:00Z")}
    assert (claim["source_count"], weaker["source_count"], left["doc_id"]) == (2, 1, "NCT00000042")


async def test_a_document_that_repeats_itself_is_one_source(direct):
    async with direct:
        await direct.send("documents", note(INES, INES, f"Again, {INES}"))
        [claim] = (await current(direct, "claims")).values()

    assert (claim["source_count"], len(claim["provenance"])) == (1, 3)


async def test_a_new_version_pays_only_for_changed_blocks_and_drops_the_missing(direct, model):
    async with direct:
        await direct.send("documents", note(OMAR, INES, timestamp="2020-01-01T00:00:00Z"))
        await direct.drain()
        await direct.send("documents", note("Preface, rather longer.", LIV, INES, timestamp="2021-01-01T00:00:00Z"))
        [ir] = (await current(direct, "document-ir")).values()
        blocks = await standing(direct)

    assert sorted(model.extracted) == sorted([OMAR, INES, LIV, "Preface, rather longer."])
    assert (ir["revision"], OMAR in blocks) == (2, False)
    assert blocks[INES]["document"]["start"] == ir["text"].index(INES)
    assert blocks[INES]["fragment_id"] == ir["blocks"][2]["fragment_id"]
    assert (blocks[INES]["said_at"][:4], blocks[LIV]["said_at"][:4]) == ("2020", "2021")


async def test_an_earlier_date_corrects_unchanged_blocks(direct):
    async with direct:
        await direct.send("documents", note(INES))
        await direct.send("documents", note("---\ndate: 2019-05-05\n---", INES, timezone="Asia/Tokyo"))

        assert (await standing(direct))[INES]["said_at"] == "2019-05-04T15:00:00Z"


async def test_the_first_person_is_the_documents_writer(direct):
    async with direct:
        await direct.send("documents", note("---\nauthor: Ines\n---", "I work at Orbel."))
        await direct.send("documents", {"content": pubmed(pubmed_article(abstract="We counted kelp."))})
        blocks = await standing(direct)

    assert blocks["I work at Orbel."]["relations"][0]["from_entity"] == "Ines"
    assert blocks["We counted kelp."]["speaker"] == "Authors of 101"


async def test_a_dropped_block_can_come_back(direct):
    async with direct:
        for paragraphs in ([INES, OMAR], [INES], [INES, OMAR]):
            await direct.send("documents", note(*paragraphs))

        assert (await standing(direct)).keys() == {INES, OMAR}


async def test_raw_content_and_a_file_of_the_same_article_are_one_document_in_each_group(direct, tmp_path):
    (path := tmp_path / "new.xml").write_text(pubmed(pubmed_article(abstract=OMAR)), encoding="utf-8")
    async with direct:
        await direct.send("documents", {"content": pubmed()})
        await direct.send("documents", {"content": pubmed(), "group_id": "other"})
        await direct.send("documents", next(read_documents(path)).value)
        documents = (await current(direct, "document-ir")).values()

    assert {(ir["group_id"], ir["doc_id"], ir["revision"]) for ir in documents} == {
        ("default", "101", 2),
        ("other", "101", 1),
    }


async def test_a_duplicate_publishes_nothing_new_but_retries_failed_blocks(direct, model):
    model.broken.add("Omar")
    async with direct:
        await direct.send("documents", note(INES, OMAR))
        assert (await standing(direct)).keys() == {INES}
        model.broken.clear()
        model.prompts.clear()
        await direct.send("documents", note(INES, OMAR))

        assert (await standing(direct)).keys() == {INES, OMAR}
        assert len(await values(direct, "document-ir")) == 1
        assert [letter["status"] for letter in (await current(direct, "dead-letters")).values()] == ["resolved"]
    assert model.extracted == [OMAR]


async def test_a_replay_republishes_the_standing_version_for_free(direct, model):
    async with direct:
        await direct.send("documents", note(INES, OMAR))
        await direct.send("documents", note(INES, LIV))
        before, count = await standing(direct), len(await values(direct, "extractions"))
        model.prompts.clear()
        await replay(direct, "r1")

        assert (await values(direct, "extractions"))[count:] == [before[INES], before[LIV]]
        *_, original, again = await values(direct, "document-ir")
    assert (again, model.prompts) == (original, [])


async def test_long_blocks_are_split_and_survive_replays_under_other_limits(direct):
    whole = f"{INES} {OMAR}"
    async with direct:
        await direct.send("documents", note(whole))
        await direct.send("documents", note(whole))
        await direct.drain()
    for limit, expected in ((25, {INES, OMAR}), (500, {whole}), (26, {INES, OMAR})):
        direct.settings = direct.settings.model_copy(update={"max_text_length": limit})
        async with direct:
            await replay(direct, f"r{limit}")

            assert (await standing(direct)).keys() == expected


async def test_a_block_that_finishes_its_heading_is_read_with_it(direct, model):
    async with direct:
        await direct.send("documents", {"content": SPL})
        await direct.drain()

    assert "Do not use\n\nin infants\nafter surgery" in model.extracted


@pytest.mark.parametrize("naming", [{"id": "note"}, {"conversation_id": "c"}, {"speaker_id": "s"}, {"all": True}])
async def test_a_retraction_ends_in_one_receipt_after_the_blocks_have_gone(direct, naming):
    async with direct:
        await direct.send("documents", note(INES, conversation_id="c", speaker_id="s"))
        await direct.send("documents", note(OMAR, conversation_id="c" if "id" not in naming else "d", speaker_id="s"))
        await direct.send("documents", note(OMAR, conversation_id="c", speaker_id="s") | {"id": "other"})
        await direct.send("fragments", {"id": "note", "group_id": "g", "content": LIV})
        await direct.drain()
        await direct.send("documents", {"op": "retract", "group_id": "g", **naming})
        receipts = [receipt for receipt in await values(direct, "receipts") if receipt["status"] == "RETRACTED"]
        left, documents = await standing(direct), await current(direct, "document-ir")

    assert len([receipt for receipt in receipts if receipt["fragment_id"] is None]) == 1
    assert left.keys() == ({OMAR, LIV} if "id" in naming else set() if "all" in naming else {LIV})
    assert [ir["doc_id"] for ir in documents.values()] == (["other"] if "id" in naming else [])


async def test_a_retracted_document_leaves_no_text_and_can_be_sent_again(direct):
    async with direct:
        await direct.send("documents", note(INES))
        await direct.send("documents", {"op": "retract", "group_id": "g", "id": "note"})
        await direct.send("documents", {"op": "retract", "group_id": "g", "id": "never sent"})
        receipts = await values(direct, "receipts")
        assert not any(b"Ines" in value for layer in direct.state.values() for value in layer.changes.values())
        await direct.send("documents", note(INES))

        assert (await standing(direct)).keys() == {INES}
    assert [receipt["retracted"] for receipt in receipts if receipt["fragment_id"] is None] == [1, 0]


@pytest.mark.parametrize(
    ("bad", "code"),
    [
        (note("word " * 30_000), "TOO_LARGE"),
        (note(*["a"] * 6001), "TOO_LARGE"),
        (note(pubmed()[:-9]), "INVALID_ARGUMENT"),
        (note(INES, payload={"payload_type": "medrxiv", "doi": "d", "title": "T"}), "INVALID_ARGUMENT"),
    ],
)
async def test_a_version_that_fails_is_a_dead_letter_and_leaves_the_last_one_standing(model, bad, code):
    async with DirectRunner(Settings(model="openai:fake", max_message_bytes=300_000), model) as direct:
        await direct.send("documents", note(OMAR))
        await direct.send("documents", bad)
        [letter] = await values(direct, "dead-letters")

        assert (await standing(direct)).keys() == {OMAR}
        assert [ir["text"] for ir in await values(direct, "document-ir")] == [OMAR]
    assert (letter["error"]["error_code"], letter["record_id"]) == (code, "note")
    assert "Omar" not in json.dumps(letter)


async def test_the_example_runs(direct):
    async with direct:
        await direct.send("documents", next(read_documents(Path(__file__).parents[3] / "examples/document.md")).value)
        extractions = (await standing(direct)).values()

    assert {extraction["said_at"] for extraction in extractions} == {"2024-04-18T00:00:00Z"}
    assert any(extraction["relations"] for extraction in extractions)
