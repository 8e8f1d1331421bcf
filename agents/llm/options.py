from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, Field, SecretStr, field_validator, model_validator

from factmill.agents.core.plugins import plugin_names
from factmill.agents.llm.providers.registry import ENTRY_POINTS, is_provider


class ModelOptions(BaseModel):
    model: str = Field(
        "builtin",
        description="`builtin`, `openai:NAME`, `anthropic:NAME`, `ollama:NAME`, or a plug-in's `PROVIDER:NAME`",
    )
    base_url: str | None = Field(None, description="Another address for the provider, or a compatible server")
    api_key: SecretStr | None = Field(None, description="The provider's key")
    batch_size: int = Field(
        5, ge=1, description="Records of one group in one call; unless set, fewer for a model that needs that"
    )
    concurrency: int = Field(
        16, ge=1, description="Calls in flight per worker; unless set, 2 for a slow server that serves one at a time"
    )
    temperature: float = Field(0.2, ge=0, description="Sampling temperature")
    reasoning_effort: Literal["none", "minimal", "low", "medium", "high", "xhigh", "max", "default"] = Field(
        "low", description="How much a reasoning model thinks; `default` leaves it to the provider"
    )
    max_tokens: int = Field(
        4096, ge=1, description="The longest reply; unless set, more for a model that reasons at length"
    )
    timeout_seconds: float = Field(
        30, gt=0, description="If set, the limit on one attempt; unless set, only a long silence ends an attempt"
    )
    context_window: int = Field(16_384, ge=1024, description="The context that Ollama is asked for, in tokens")
    requests_per_minute: float | None = Field(None, gt=0, description="Calls per worker, evenly spaced")
    tokens_per_minute: int | None = Field(None, gt=0, description="Input and output tokens per worker")
    daily_token_budget: int | None = Field(None, gt=0, description="Tokens per worker and UTC day; then work pauses")
    daily_budget: float | None = Field(None, gt=0, description="US dollars per UTC day for all workers together")
    group_daily_budget: float | None = Field(
        None, gt=0, description="US dollars per group and UTC day; then that group pauses"
    )
    group_daily_token_budget: int | None = Field(
        None, gt=0, description="Tokens per group and UTC day; then that group pauses"
    )
    input_price: float | None = Field(
        None, ge=0, description="US dollars per million input tokens; default the model's list price"
    )
    output_price: float | None = Field(None, ge=0, description="US dollars per million output tokens; likewise")
    cached_input_price: float | None = Field(
        None, ge=0, description="The same for input that the provider had cached; default `input_price`"
    )

    @property
    def has_budget(self) -> bool:
        budgets = (self.daily_budget, self.daily_token_budget, self.group_daily_budget, self.group_daily_token_budget)
        return any(budgets)

    def is_automatic(self, name: str) -> bool:
        """Whether the gateway may adjust this setting to the server, because nobody has chosen a value."""
        return name not in self.model_fields_set and getattr(self, name) == ModelOptions.model_fields[name].default

    @model_validator(mode="after")
    def _has_both_prices(self) -> Self:
        prices = (self.input_price, self.output_price)
        if None in prices and (prices != (None, None) or self.cached_input_price is not None):
            raise ValueError("set both input_price and output_price, or no price at all")
        return self

    @field_validator("model")
    @classmethod
    def _names_a_provider(cls, model: str) -> str:
        provider, _, name = model.partition(":")
        if model == "builtin" or (name and "\n" not in name and is_provider(provider)):
            return model
        installed = "".join(f", or {name}:NAME" for name in plugin_names(ENTRY_POINTS))
        raise ValueError(
            f"must be builtin, openai:NAME, anthropic:NAME or ollama:NAME, such as ollama:llama3.2{installed}"
        )

    @field_validator("base_url")
    @classmethod
    def _is_web_address(cls, url: str | None) -> str | None:
        if url is None:
            return None
        try:
            parts = urlsplit(url := url.strip())
            if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
                return url
        except ValueError:
            pass
        raise ValueError("must be an address such as http://localhost:8000/v1")
