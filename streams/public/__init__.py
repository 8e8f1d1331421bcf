"""The names that programs need. This folder installs as `factmill` itself."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from factmill.agents.backends import Embedder, Extractor, Judge, Passage, Verdict
    from factmill.agents.backends.models import Models
    from factmill.agents.core import State, Step
    from factmill.agents.dates import find_time_phrases, resolve_time
    from factmill.agents.documents import IrBuilder, IrValidationError, IrValidator, Outline, Part, register_reader
    from factmill.agents.extraction.engine import ExtractionEngine, build_extraction_prompt
    from factmill.agents.extraction.options import ExtractionOptions
    from factmill.agents.ledger import Entry, Job, RecordedAgent
    from factmill.agents.links import (
        InvokerModel,
        ModelInvocationRequest,
        ModelInvocationResult,
        RelationshipExtractor,
        RelationshipExtractorError,
        build_relationship_request,
        calibrate,
        model_invoker,
    )
    from factmill.agents.llm import (
        ChatModel,
        Gateway,
        LLMAdapter,
        LLMConfig,
        LLMError,
        Misconfigured,
        MockLLMAdapter,
        Prompt,
        RateLimited,
        Refused,
        Reply,
        report_progress,
        strict_schema,
    )
    from factmill.agents.pipeline import ClaimMatcher
    from factmill.agents.text.redaction import RedactionOptions, Redactor
    from factmill.schemas import (
        Claim,
        DeadLetter,
        DocumentIR,
        DocumentRequest,
        Entity,
        Evidence,
        ExtractedEntity,
        Extraction,
        FactAnswer,
        FactmillError,
        Findings,
        Fragment,
        LinkRequest,
        MemoryFragment,
        Message,
        Ontology,
        Receipt,
        RecordError,
        Relationships,
        Request,
        Retraction,
        SetupError,
        Topic,
        Usage,
        digest,
    )
    from factmill.schemas.errors import NotFound
    from factmill.streams import (
        BlockingClient,
        Client,
        DeadLettered,
        DirectRunner,
        NoReply,
        Searcher,
        SearchResult,
        Settings,
        Update,
        Worker,
    )
    from factmill.streams.stores import Store, StoreUnavailable

__all__ = [
    "BlockingClient",
    "ChatModel",
    "Claim",
    "ClaimMatcher",
    "Client",
    "DeadLetter",
    "DeadLettered",
    "DirectRunner",
    "DocumentIR",
    "DocumentRequest",
    "Embedder",
    "Entity",
    "Entry",
    "Evidence",
    "ExtractedEntity",
    "Extraction",
    "ExtractionEngine",
    "ExtractionOptions",
    "Extractor",
    "FactAnswer",
    "FactmillError",
    "Findings",
    "Fragment",
    "Gateway",
    "InvokerModel",
    "IrBuilder",
    "IrValidationError",
    "IrValidator",
    "Job",
    "Judge",
    "LLMAdapter",
    "LLMConfig",
    "LLMError",
    "LinkRequest",
    "MemoryFragment",
    "Message",
    "Misconfigured",
    "MockLLMAdapter",
    "ModelInvocationRequest",
    "ModelInvocationResult",
    "Models",
    "NoReply",
    "NotFound",
    "Ontology",
    "Outline",
    "Part",
    "Passage",
    "Prompt",
    "RateLimited",
    "Receipt",
    "RecordError",
    "RecordedAgent",
    "RedactionOptions",
    "Redactor",
    "Refused",
    "RelationshipExtractor",
    "RelationshipExtractorError",
    "Relationships",
    "Reply",
    "Request",
    "Retraction",
    "SearchResult",
    "Searcher",
    "Settings",
    "SetupError",
    "State",
    "Step",
    "Store",
    "StoreUnavailable",
    "Topic",
    "Update",
    "Usage",
    "Verdict",
    "Worker",
    "build_extraction_prompt",
    "build_relationship_request",
    "calibrate",
    "digest",
    "find_time_phrases",
    "model_invoker",
    "register_reader",
    "report_progress",
    "resolve_time",
    "strict_schema",
]

# Each name is imported at its first use, so that a producer never pays for Faust or a model.
_HOMES = {
    ".agents.backends": "Embedder Extractor Judge Passage Verdict",
    ".agents.backends.models": "Models",
    ".agents.core": "State Step",
    ".agents.dates": "find_time_phrases resolve_time",
    ".agents.documents": "IrBuilder IrValidationError IrValidator Outline Part register_reader",
    ".agents.extraction.engine": "ExtractionEngine build_extraction_prompt",
    ".agents.extraction.options": "ExtractionOptions",
    ".agents.ledger": "Entry Job RecordedAgent",
    ".agents.links": """
        InvokerModel ModelInvocationRequest ModelInvocationResult RelationshipExtractor RelationshipExtractorError
        build_relationship_request calibrate model_invoker
    """,
    ".agents.llm": """
        ChatModel Gateway LLMAdapter LLMConfig LLMError Misconfigured MockLLMAdapter Prompt RateLimited Refused
        Reply report_progress strict_schema
    """,
    ".agents.pipeline": "ClaimMatcher",
    ".agents.text.redaction": "RedactionOptions Redactor",
    ".schemas": """
        Claim DeadLetter DocumentIR DocumentRequest Entity Evidence ExtractedEntity Extraction FactAnswer
        FactmillError Findings Fragment LinkRequest MemoryFragment Message Ontology Receipt RecordError
        Relationships Request Retraction SetupError Topic Usage digest
    """,
    ".schemas.errors": "NotFound",
    ".streams": """
        BlockingClient Client DeadLettered DirectRunner NoReply SearchResult Searcher Settings Update Worker
    """,
    ".streams.stores": "Store StoreUnavailable",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for home, names in _HOMES.items():
            if name in names.split():
                return getattr(import_module(home, "factmill"), name)
        raise AttributeError(f"module 'factmill' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
