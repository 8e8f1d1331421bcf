from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field


class ExtractionOptions(BaseModel):
    ontology: Path | None = Field(None, description="A JSON, YAML or TOML file of entity and relation types")
    context_turns: int = Field(4, ge=0, description="Earlier turns shown with each fragment")
    max_text_length: int = Field(50_000, ge=1, description="Longer fragments are refused, in characters")
    context_claims_limit: int = Field(20, ge=0, description="Known claims shown from `existing_context`")
    extraction_timeout: float = Field(120, gt=0, description="Seconds of model time for one fragment, holds aside")
    instructions: Path | None = Field(None, description="A text file that is added to the extraction prompt")
    chunking: Literal["paragraph", "section", "tokens"] = Field("paragraph", description="Where long text is cut")
    chunk_size: int = Field(10_000, ge=100, le=10_000, description="The longest chunk, in characters")
    chunk_tokens: int = Field(2000, ge=25, description="With `tokens` chunking, the size at four characters a token")
