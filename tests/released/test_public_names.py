"""Programs import these. A name may be added, but never removed."""

from importlib import import_module

import pytest

RELEASED = {
    "streams": "BlockingClient Client DeadLettered DirectRunner NoReply Settings Update Worker",
    "streams.logs": "configure_logging",
    "agents.backends": "Embedder Extractor Judge Passage Verdict",
    "agents.builtin": "LocalModels",
    "agents.dates.grammar": "GRAMMAR LOOSE counted named numbers ranges repeating",
    "agents.claims": "ClaimMatcher",
    "agents.dates": "ResolvedTime TimePhrase find_time_phrases resolve_time",
    "agents.documents": "IrBuilder IrValidationError IrValidator Part",
    "agents.extraction": "ConsolidationConfig ExtractionEngine build_extraction_prompt",
    "agents.links": """
        Calibrated ConfidenceTier ModelInvocationRequest ModelInvocationResult ModelInvoker ModelUsage
        RawRelationshipCandidate RelationshipExtractionBatch RelationshipExtractionPrompt RelationshipExtractionRequest
        RelationshipExtractor RelationshipExtractorError RelationshipExtractorLogger RelationshipExtractorOptions
        build_relationship_request calibrate model_invoker
    """,
    "agents.llm": """
        AnthropicAdapter ChatModel Gateway LLMAdapter LLMConfig LLMError Misconfigured MockLLMAdapter OllamaAdapter
        OpenAIAdapter Prompt RateLimited Refused Reply estimate_tokens strict_schema
    """,
}


@pytest.mark.parametrize("package", RELEASED)
def test_every_released_name_can_still_be_imported(package):
    module = import_module(f"factmill.{package}")
    importable = {name for name in module.__all__ if hasattr(module, name)}

    assert set(RELEASED[package].split()) <= importable
    assert importable == set(module.__all__)
