import asyncio
import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factmill.agents.backends.builtin.dater import BuiltinDater
from factmill.agents.backends.builtin.extractor import BuiltinExtractor
from factmill.agents.backends.builtin.findings import Finder
from factmill.agents.backends.local.weights import REVISIONS
from factmill.agents.config import AgentConfig
from factmill.agents.core.turns import Turn
from factmill.agents.extraction.passages import Passage
from factmill.schemas import Fragment, Ontology, default_ontology

PIECES = (
    "I we he it my 's n't not and but who , ; - ( ) \" ? . \n 😀 İ Paul Oslo work at moved to think is a 2019 yesterday"
)


def rows(name):
    return [json.loads(line) for line in Path(__file__).with_name(name).read_text().splitlines()]


@pytest.fixture(scope="module")
def extractor(local_models):
    return BuiltinExtractor(local_models, default_ontology(), BuiltinDater(local_models, AgentConfig()))


def passages():
    turns = []
    for row in rows("conversation.jsonl"):
        turns.append(Turn(text=row["content"], speaker=row["speaker"], said_at=row["timestamp"]))
        yield Passage(Fragment.model_validate(row), turns[-1], turns[-5:-1])


async def test_a_conversation_gives_most_of_its_labelled_relations_and_few_others(extractor):
    results = await extractor.extract(list(passages()))
    found = {
        (index, r.relation_type, frozenset((r.from_entity, r.to_entity)))
        for index, findings in enumerate(results)
        for r in findings.relations
    }
    labelled = {
        (index, fact["predicate"], frozenset((fact["subject"], fact["object"])))
        for index, row in enumerate(rows("conversation-labels.jsonl"))
        for fact in row["facts"]
    }
    assert len(found & labelled) >= 0.85 * len(found)
    assert len(found & labelled) >= 0.7 * len(labelled)


async def test_a_result_does_not_depend_on_its_batch_mates(extractor):
    batch = list(passages())[2:7]
    together = await extractor.extract(batch)
    assert together == [(await extractor.extract([passage]))[0] for passage in reversed(batch)][::-1]
    assert all(findings.provenance.model == "builtin" for findings in together)


def test_the_fingerprint_follows_the_ontology(extractor, local_models):
    other = Ontology(entity_types=[{"name": "Person"}])
    assert (
        BuiltinExtractor(local_models, other, BuiltinDater(local_models, AgentConfig())).fingerprint
        != extractor.fingerprint
    )


@settings(max_examples=60)
@given(st.lists(st.sampled_from(PIECES.split(" ")), min_size=1, max_size=14), st.sampled_from([" ", " ", ""]))
def test_any_text_gives_evidence_that_equals_its_slice(local_models, pieces, gap):
    text = "🐝 " + gap.join(pieces) + ". I live in Oslo."
    finder = Finder(local_models, default_ontology(), BuiltinDater(local_models, AgentConfig()))
    findings = finder.find(Turn(text=text, speaker="Ines"), [])
    for item in (*findings.entities, *findings.relations, *findings.claims):
        assert item.evidence and all(each.quote and each.quote == text[each.start : each.end] for each in item.evidence)
    ends = {name for relation in findings.relations for name in (relation.from_entity, relation.to_entity)}
    assert ends <= {entity.name for entity in findings.entities}


async def test_another_language_gets_a_warning_and_no_guesses(extract):
    findings = await extract("Ich arbeite seit 2019 bei Siemens in München. Super!")
    assert (findings.entities, findings.relations, findings.claims) == ([], [], [])
    [warning] = findings.warnings
    assert "English" in warning and "FACTMILL_MODEL" in warning


async def test_the_english_part_of_a_mixed_text_is_still_read(extract):
    findings = await extract("I have lived in Oslo for a very long time now. Je travaille chez Orbel.")
    assert [relation.to_entity for relation in findings.relations] == ["Oslo"]
    assert findings.warnings[0].startswith("Part of this text")


async def test_one_groups_long_text_lets_another_group_go_first(extractor):
    finished = []

    async def read(group):
        turn = Turn(text="I live in Oslo.", speaker="Ines")
        await extractor.extract([Passage(Fragment(content=turn.text), turn, group_id=group)])
        finished.append(group)

    await asyncio.gather(*(read("long") for _ in range(5)), read("short"))
    assert finished.index("short") <= 1


def test_the_fingerprint_follows_the_models_revisions(extractor, local_models, monkeypatch):
    dater = BuiltinDater(local_models, AgentConfig())
    monkeypatch.setitem(REVISIONS, "dslim/bert-base-NER", "0" * 40)
    assert BuiltinExtractor(local_models, default_ontology(), dater).fingerprint != extractor.fingerprint
