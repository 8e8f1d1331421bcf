import json

import pytest

from factmill.agents.extraction import ExtractionEngine, build_extraction_prompt
from factmill.agents.llm import LLMConfig, LLMError, MockLLMAdapter, OpenAIAdapter
from factmill.schemas import ExtractionResult, MemoryFragment, default_ontology
from tests.support.fake_model import reply_to
from tests.support.model_server import ModelServer
from tests.support.replies.extraction import texts
from tests.support.served import plain


def fragments(count):
    return [MemoryFragment(id=f"f{number}", content=f"Guest{number} works at Orbel.") for number in range(count)]


def engine(llm, batch_size=5):
    return ExtractionEngine(llm, LLMConfig(), batch_size=batch_size)


async def test_no_fragments_cost_no_call():
    llm = MockLLMAdapter()
    assert await engine(llm).extract([]) == ExtractionResult()
    assert llm.prompts == []


async def test_batches_go_in_order_and_are_merged():
    llm, given = MockLLMAdapter(reply_to), fragments(7)
    result = await engine(llm, 3).extract(given)
    assert llm.prompts == [build_extraction_prompt(given[start : start + 3]) for start in (0, 3, 6)]
    assert result.fragment_ids_processed == [fragment.id for fragment in given]
    assert [relation.source_fragment_ids for relation in result.relations] == [[fragment.id] for fragment in given]
    assert next(e.source_fragment_ids for e in result.entities if e.name == "Orbel") == ["f0", "f1", "f2"]


@pytest.mark.parametrize(
    "fault", [LLMError("rate limit"), "not JSON {{{", '{"entities": "none"}', '{"entities": [{', "{}"]
)
async def test_a_failed_batch_is_an_error_and_the_others_stand(fault):
    found = plain(entities=[{"name": "Orbel", "type": "Organization"}])
    llm = MockLLMAdapter([found, fault, f"```json\n{found}\n```"])
    result = await engine(llm, 1).extract(fragments(3))
    [error] = result.errors
    assert ("rate limit" if isinstance(fault, LLMError) else "Invalid JSON") in error
    assert (result.fragment_ids_processed, len(result.entities), len(llm.prompts)) == (["f0", "f2"], 2, 3)


async def test_the_config_reaches_the_adapter():
    class Recording:
        async def complete(self, prompt, **options):
            self.options = options
            return plain(claims=[])

    llm = Recording()
    await ExtractionEngine(llm, LLMConfig(temperature=0.7, max_tokens=50, timeout_seconds=3)).extract(fragments(1))
    assert llm.options == {"temperature": 0.7, "max_tokens": 50, "timeout_seconds": 3}


async def test_a_reply_in_the_results_own_form_keeps_its_fields():
    shared = {"properties": {"by": "train"}, "source_fragment_ids": ["trip"]}
    when = {"occurred_at": "2024-03-15", "occurred_until": None, "precision": "day"}
    reply = {
        "entities": [
            {"name": "Ines", "type": "Person", "aliases": ["I. B."], "disambiguating_context": "beekeeper"} | shared
        ],
        "relations": [{"from_entity": "Ines", "to_entity": "Graz", "relation_type": "VISITED"} | shared],
        "claims": [
            {"content": "Ines travelled to Graz", "claim_type": "Event", "confidence_hint": "B2", "temporal_info": when}
            | {"involved_entities": ["Ines", "Graz"], **shared}
        ],
    }
    trip = MemoryFragment(id="trip", content="Ines went to Graz on 15 March 2024.")
    result = await engine(MockLLMAdapter(json.dumps(reply))).extract([trip])

    for name, [given] in reply.items():
        [kept] = result.model_dump()[name]
        assert given.items() <= kept.items()
    [claim] = result.claims
    assert (claim.subject, claim.predicate, claim.object) == ("Ines", "travelled to", "Graz")
    assert (claim.valid_at.date().isoformat(), claim.confidence_tier, result.errors) == ("2024-03-15", "low", [])


async def test_a_provider_serves_the_engine_with_its_schema():
    async with ModelServer() as server, OpenAIAdapter(LLMConfig(model="fake", base_url=server.url)) as llm:
        result = await engine(llm).extract(fragments(2))
    assert len(result.relations) == 2
    assert server.calls[0].schema


def test_the_prompt_shows_each_fragment_whole_and_every_type():
    content = 'She said "olá",\nand left.'
    source = {"id": "s1", "type": "letter", "ref": "box 9"}
    fragment = MemoryFragment(id="x1", content=content, confidence="b2", participants=["Inês"], sources=[source])
    prompt, ontology = build_extraction_prompt([fragment]), default_ontology()
    assert texts(prompt) == [content]
    for shown in ("x1", '"type":"Fact"', "B2", "Inês", "box 9", *ontology.relations, *ontology.claim_types):
        assert shown in prompt
    assert all(kind.name in prompt for kind in ontology.entity_types)


def test_a_batch_size_below_one_is_refused():
    with pytest.raises(ValueError, match="at least 1"):
        ExtractionEngine(MockLLMAdapter(""), batch_size=0)


@pytest.mark.parametrize("keep_secrets", [False, True])
async def test_a_secret_reaches_the_model_only_on_request(keep_secrets):
    llm, said = MockLLMAdapter(reply_to), "My password is plum-otter-42. Ann works at Orbel."
    fragment = MemoryFragment(id="f", content=said, timestamp="2025-03-14T09:00:00+02:00")
    result = await ExtractionEngine(llm, keep_secrets=keep_secrets).extract([fragment])
    assert ("plum-otter-42" in llm.prompts[0]) == keep_secrets
    assert [relation.source_fragment_ids for relation in result.relations] == [["f"]]
