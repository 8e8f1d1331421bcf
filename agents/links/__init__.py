"""Relationships between artifacts, from any model."""

from factmill.agents.core.calibration import Calibrated, calibrate
from factmill.agents.links.extractor import (
    RelationshipExtractor,
    RelationshipExtractorLogger,
    RelationshipExtractorOptions,
)
from factmill.agents.links.invocation import (
    ModelInvocationRequest,
    ModelInvocationResult,
    ModelInvoker,
    ModelUsage,
    RawRelationshipCandidate,
    RelationshipExtractionBatch,
    RelationshipExtractionPrompt,
    RelationshipExtractionRequest,
)
from factmill.agents.links.invokers import InvokerModel, model_invoker
from factmill.agents.links.prompt import build_relationship_request
from factmill.schemas import ConfidenceTier
from factmill.schemas.errors import RelationshipExtractorError

__all__ = [
    "Calibrated",
    "ConfidenceTier",
    "InvokerModel",
    "ModelInvocationRequest",
    "ModelInvocationResult",
    "ModelInvoker",
    "ModelUsage",
    "RawRelationshipCandidate",
    "RelationshipExtractionBatch",
    "RelationshipExtractionPrompt",
    "RelationshipExtractionRequest",
    "RelationshipExtractor",
    "RelationshipExtractorError",
    "RelationshipExtractorLogger",
    "RelationshipExtractorOptions",
    "build_relationship_request",
    "calibrate",
    "model_invoker",
]
