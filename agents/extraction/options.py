from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field


class ExtractionOptions(BaseModel):
    ontology: Path | None = Field(None, description="A JSON, YAML or TOML file of entity and relation types")
    max_text_length: int = Field(50_000, ge=1, description="Longer fragments are refused, in characters")
    context_claims_limit: int = Field(20, ge=0, description="Known claims shown from `existing_context`")
    extraction_timeout: float = Field(120, gt=0, description="If set, seconds of model time for one fragment")
    instructions: Path | None = Field(None, description="A text file that is added to the extraction prompt")
    check_meaning: bool | None = Field(
        None, description="Have the local entailment model check an LLM's relations; if unset, only for `ollama:`"
    )
    ask_properties: bool = Field(False, description="Ask an LLM for `properties` that the ontology does not declare")
    ask_entity_context: bool = Field(False, description="Ask an LLM for `aliases` and `disambiguating_context`")
    ask_confidence_hint: bool = Field(False, description="Ask an LLM for each claim's `confidence_hint`")
    tier_guidance: bool = Field(False, description="Tell an LLM what is worth keeping at each fragment's `tier`")
    chunking: Literal["paragraph", "section", "tokens"] = Field("paragraph", description="Where long text is cut")
    chunk_size: int = Field(10_000, ge=100, le=10_000, description="The longest chunk, in characters")
