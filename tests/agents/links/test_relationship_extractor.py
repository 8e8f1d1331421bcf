import json
import logging
from hashlib import sha256

import pytest

from factmill.agents.core import calibration
from factmill.agents.links import (
    ModelInvocationResult,
    RelationshipExtractor,
    RelationshipExtractorError,
    RelationshipExtractorOptions,
    build_relationship_request,
    calibrate,
    model_invoker,
)
from factmill.agents.llm import ChatModel, LLMConfig, LLMError, MockLLMAdapter, Reply
from factmill.schemas import LinkRequest, Usage

PROMPT = {"templateId": "t", "templateVersion": "2", "promptText": "Find links."}
LINK = {"sourceId": "a", "targetId": "b", "relationship": "documents"}


async def extract(response, logger=None):
    extractor = RelationshipExtractor(lambda _: {"response": response}, logger)
    return await extractor.extract_relationships({"prompt": PROMPT})


async def test_a_batch_carries_its_provenance_and_our_tags_override_the_callers():
    calls, text = [], json.dumps({"relationships": [LINK]})

    async def invoke(request):
        calls.append(request)
        return ModelInvocationResult(response=text, modelId="m", usage={"promptTokens": 5, "total_tokens": 7})

    request = {"prompt": PROMPT, "schema": {"type": "object"}, "tags": {"team": "x", "link-aware.version": "mine"}}
    batch = await RelationshipExtractor(RelationshipExtractorOptions(invoke)).extract_relationships(request)

    prompt_hash = sha256(b"Find links.").hexdigest()[:16]
    assert (calls[0].prompt, calls[0].schema) == ("Find links.", {"type": "object"})
    assert calls[0].tags == {
        "team": "x",
        "link-aware.template": "t",
        "link-aware.version": "2",
        "link-aware.prompt-hash": prompt_hash,
    }
    assert (batch.prompt_hash, batch.model_id, batch.response_text) == (prompt_hash, "m", text)
    assert (batch.usage.prompt_tokens, batch.usage.total_tokens, batch.issued_at) == (5, 7, batch.prompt.issued_at)
    assert (batch.relationships[0].target_id, batch.relationships[0].confidence) == ("b", None)


@pytest.mark.parametrize(
    ("given", "kept"),
    [(0.42, 0.42), (1.7, 1), (-2, 0), (10**400, 1), ("0.5", 0.5), ("sure", None), (True, None), (float("nan"), None)],
)
async def test_confidence_is_clamped_and_otherwise_untouched(given, kept):
    batch = await extract({"relationships": [LINK | {"confidence": given}]})

    assert batch.relationships[0].confidence == kept


async def test_optional_fields_are_coerced():
    odd = {"supportingChunks": ["c1", 2, None, {}], "confidenceLabel": " HIGH", "rationale": 4}
    [link] = (await extract({"relationships": [LINK | odd]})).relationships

    assert (link.supporting_chunks, link.confidence_label, link.rationale) == (["c1", "2"], "high", None)


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        ("No links, sorry.", "invalid JSON"),
        ('{"relationships": [', "invalid JSON"),
        (None, "must be an object"),
        ({}, "array is missing"),
        ({"relationships": "none"}, "must be an array"),
        ({"relationships": [LINK, LINK | {"targetId": " "}]}, r"relationships\[1\]: targetId"),
    ],
)
async def test_a_bad_reply_raises_with_its_reason_and_payload(response, reason, caplog):
    with pytest.raises(RelationshipExtractorError, match=reason) as refusal:
        await extract(response, logging.getLogger("links"))

    assert refusal.value.payload == response
    assert [record.levelname for record in caplog.records] == ["WARNING"]


async def test_a_providers_error_passes_through(caplog):
    extractor = RelationshipExtractor(model_invoker(MockLLMAdapter([LLMError("down")])), logging.getLogger("links"))

    with pytest.raises(LLMError, match="down"):
        await extractor.extract_relationships({"prompt": PROMPT})
    assert [record.levelname for record in caplog.records] == ["ERROR"]


async def test_a_provider_gets_the_schema_and_reports_its_usage():
    class Provider(ChatModel):
        async def chat(self, prompt, **_):
            self.schema = prompt.schema
            return Reply(
                f"```json\n{json.dumps({'relationships': [LINK]})}\n```", Usage(input_tokens=9, output_tokens=3)
            )

        async def aclose(self):
            pass

    request = build_relationship_request(LinkRequest(artifact_id="a", chunks=["It documents b."], candidates=["b"]))
    invoker = model_invoker(provider := Provider(), LLMConfig("ollama", "small"))
    batch = await RelationshipExtractor(invoker).extract_relationships(request)

    assert provider.schema["required"] == ["relationships"]
    assert (batch.model_id, batch.usage.total_tokens, len(batch.relationships)) == ("ollama:small", 12, 1)


def test_links_and_extraction_share_one_calibrator():
    assert calibrate is calibration.calibrate
    assert [calibrate(score).tier for score in (0.8, 0.79, 0.5, 0.49, None)] == [
        "high",
        "medium",
        "medium",
        "low",
        "low",
    ]
    assert calibrate(0.1, "high").score == 0.9
