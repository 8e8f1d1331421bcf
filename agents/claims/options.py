from pydantic import BaseModel, Field


class ClaimOptions(BaseModel):
    embedding_model: str = Field(
        "sentence-transformers/all-MiniLM-L6-v2", description="Finds near claims; a model's name or a folder"
    )
