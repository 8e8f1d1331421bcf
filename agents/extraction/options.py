from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

Extra = Literal["properties", "entity_context", "confidence_hint", "tier_guidance"]


def _listed(given: object) -> object:
    return given.lower().replace(",", " ").split() if isinstance(given, str) else given


class ExtractionOptions(BaseModel, extra="forbid"):
    ontology: Path | None = Field(None, description="A JSON, YAML, TOML or Python file of entity and relation types")
    max_text_length: int = Field(50_000, ge=1, description="Longer fragments are refused, in characters")
    context_claims_limit: int = Field(20, ge=0, description="Known claims shown from `existing_context`")
    extraction_timeout: float = Field(120, gt=0, description="If set, seconds of model time for one fragment")
    instructions: Path | None = Field(None, description="A text file that is added to the extraction prompt")
    check_meaning: bool | None = Field(
        None, description="Have the local entailment model check an LLM's relations; if unset, only for `ollama:`"
    )
    ask_for: Annotated[tuple[Extra, ...], BeforeValidator(_listed)] = Field(
        (), description="What else to ask an LLM for, separated by commas"
    )
    chunking: Literal["paragraph", "section", "tokens"] = Field("paragraph", description="Where long text is cut")
    chunk_size: int = Field(10_000, ge=100, le=10_000, description="The longest chunk, in characters")
