from pydantic import BaseModel, Field


class ClaimOptions(BaseModel):
    embedding_model: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="Finds near claims; a model's name or a folder"
    )
    claim_similarity: float = Field(0.7, ge=0, le=1, description="The least cosine at which two claims are compared")
    claim_candidates: int = Field(3, ge=0, le=20, description="Near claims that the judge sees for each new one")
