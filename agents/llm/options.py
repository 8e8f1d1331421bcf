from pydantic import BaseModel, Field, SecretStr


class ModelOptions(BaseModel):
    model: str = Field(
        "builtin",
        pattern=r"^(builtin|(openai|anthropic|ollama):.+)$",
        description="`builtin`, `openai:NAME`, `anthropic:NAME` or `ollama:NAME`",
    )
    base_url: str | None = Field(None, description="Another address for the provider, or a compatible server")
    api_key: SecretStr | None = Field(None, description="The provider's key")
    batch_size: int = Field(5, ge=1, description="Records of one group in one call")
    concurrency: int = Field(16, ge=1, description="Calls in flight per worker")
    temperature: float = Field(0.2, ge=0, description="Sampling temperature")
    max_tokens: int = Field(4096, ge=1, description="The longest reply")
    timeout_seconds: float = Field(30, gt=0, description="The limit on one attempt")
