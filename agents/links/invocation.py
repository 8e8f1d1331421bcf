"""What passes between a caller, the extractor and a model. Each type also accepts its fields in camelCase."""

import math
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from hashlib import sha256
from typing import Annotated, Any, Self

from pydantic import AliasGenerator, BaseModel, ConfigDict, Field, StringConstraints, field_validator, model_validator
from pydantic.alias_generators import to_camel
from pydantic.dataclasses import dataclass

from factmill.agents.core import clock
from factmill.schemas import ConfidenceTier

_EITHER_CASE = ConfigDict(alias_generator=AliasGenerator(validation_alias=to_camel), validate_by_name=True)

_Name = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1), Field(coerce_numbers_to_str=True)]


class _Fields(BaseModel):
    model_config = _EITHER_CASE


class ModelUsage(_Fields):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class RawRelationshipCandidate(_Fields):
    """As the model gave it, before calibration. An optional field that makes no sense is dropped."""

    source_id: _Name
    target_id: _Name
    relationship: _Name
    confidence: float | None = None
    confidence_label: ConfidenceTier | None = None
    rationale: str | None = None
    supporting_chunks: list[str] | None = None

    @field_validator("confidence", mode="before")
    @classmethod
    def _clamp(cls, value: Any) -> float | None:
        if type(value) is int:
            return min(1, max(0, value))
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError):
            return None
        return None if math.isnan(number) else min(1.0, max(0.0, number))

    @field_validator("confidence_label", mode="before")
    @classmethod
    def _known_label(cls, value: Any) -> str | None:
        label = value.strip().lower() if isinstance(value, str) else None
        return label if label in ("high", "medium", "low") else None

    @field_validator("rationale", mode="before")
    @classmethod
    def _text(cls, value: Any) -> str | None:
        return value if isinstance(value, str) and value else None

    @field_validator("supporting_chunks", mode="before")
    @classmethod
    def _ids(cls, value: Any) -> list[str] | None:
        listed = [value] if type(value) in (str, int) else value
        return [str(item) for item in listed if type(item) in (str, int)] if isinstance(listed, list | tuple) else None


class RelationshipExtractionPrompt(_Fields):
    """`prompt_hash` defaults to the first 16 hex digits of the text's SHA-256."""

    template_id: str
    template_version: _Name
    prompt_text: str
    prompt_hash: str = ""
    issued_at: datetime = Field(default_factory=clock.now)

    @model_validator(mode="after")
    def _hash_the_text(self) -> Self:
        self.prompt_hash = self.prompt_hash or sha256(self.prompt_text.encode()).hexdigest()[:16]
        return self


def provenance_tags(template_id: str, template_version: str, prompt_hash: str) -> dict[str, str]:
    """What every call for relationships is tagged with, so that telemetry can attribute its results."""
    return {
        "link-aware.template": template_id,
        "link-aware.version": template_version,
        "link-aware.prompt-hash": prompt_hash,
    }


# These two are dataclasses because a pydantic model cannot have a field called `schema`.
@dataclass(config=_EITHER_CASE)
class RelationshipExtractionRequest:
    prompt: RelationshipExtractionPrompt
    schema: dict[str, Any] | None = None
    tags: dict[str, str] | None = None


@dataclass(config=_EITHER_CASE)
class ModelInvocationRequest:
    prompt: str
    schema: dict[str, Any] | None = None
    tags: dict[str, str] | None = None


class ModelInvocationResult(_Fields):
    """`response` is JSON text, or the object that it stands for."""

    response: Any
    model_id: str | None = None
    usage: ModelUsage | None = None


class RelationshipExtractionBatch(_Fields):
    prompt: RelationshipExtractionPrompt
    prompt_hash: str
    model_id: str | None = None
    issued_at: datetime
    relationships: list[RawRelationshipCandidate]
    response_text: str
    usage: ModelUsage | None = None


_Result = ModelInvocationResult | Mapping[str, Any]
ModelInvoker = Callable[[ModelInvocationRequest], Awaitable[_Result] | _Result]
