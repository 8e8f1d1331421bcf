from pydantic import BaseModel, Field


class BackendOptions(BaseModel):
    extractor: str | None = Field(None, description="A plug-in that finds entities, relations and claims")
    judge: str | None = Field(None, description="A plug-in that compares two claims")
    embedder: str | None = Field(None, description="A plug-in that turns sentences into vectors")
