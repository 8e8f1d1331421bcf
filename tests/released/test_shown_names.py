"""Programs that follow the released manual import these from where it showed them."""

from importlib import import_module

import pytest

SHOWN = {
    "agents.backends": "Embedder Extractor Judge Passage",
    "agents.backends.models": "Models",
    "agents.claims": "ClaimMatcher",
    "agents.core": "State Step",
    "agents.dates": "find_time_phrases resolve_time",
    "agents.documents": "IrBuilder IrValidator Outline Part register_reader",
    "agents.extraction": "ExtractionEngine",
    "agents.extraction.options": "ExtractionOptions",
    "agents.ledger": "Entry Job RecordedAgent",
    "agents.links": """
        InvokerModel RelationshipExtractor build_relationship_request calibrate model_invoker
    """,
    "agents.llm": """
        ChatModel Gateway LLMAdapter LLMConfig LLMError Misconfigured MockLLMAdapter Prompt RateLimited Refused
        Reply report_progress strict_schema
    """,
    "agents.text.redaction": "RedactionOptions Redactor",
    "schemas": """
        Claim Entity Evidence ExtractedEntity FactmillError Findings Fragment LinkRequest MemoryFragment Message
        Ontology RecordError Request SetupError Topic Usage digest
    """,
    "streams": "BlockingClient Client DeadLettered DirectRunner NoReply Settings Update Worker",
    "streams.stores": "Searcher Store StoreUnavailable",
}


@pytest.mark.parametrize("package", SHOWN)
def test_a_name_that_the_manual_showed_is_still_there(package):
    module = import_module(f"factmill.{package}")
    assert [name for name in SHOWN[package].split() if not hasattr(module, name)] == []
