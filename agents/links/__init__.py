"""Relationships between artifacts, from any model."""

from factmill.agents.core.calibration import Calibrated, calibrate
from factmill.agents.links.extractor import (
    RelationshipExtractor,
    RelationshipExtractorError,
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
from factmill.agents.links.prompt import build_relationship_request
from factmill.agents.links.providers import model_invoker
from factmill.schemas import ConfidenceTier

__all__ = [
    "Calibrated",
    "ConfidenceTier",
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
