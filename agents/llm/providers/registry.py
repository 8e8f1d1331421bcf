"""Finds the adapter that `MODEL=provider:name` stands for."""

from collections.abc import Callable

from factmill.agents.core.plugins import load_plugin, plugin_names
from factmill.agents.llm.adapter import LLMAdapter, LLMConfig
from factmill.agents.llm.providers.anthropic import AnthropicAdapter
from factmill.agents.llm.providers.endpoint import redact
from factmill.agents.llm.providers.ollama import OllamaAdapter
from factmill.agents.llm.providers.openai import OpenAIAdapter
from factmill.schemas import SetupError

ENTRY_POINTS = "factmill.providers"
# Names an adapter that a program passes in as `llm`.
CUSTOM = "custom"

_BUILT_IN: dict[str, Callable[[LLMConfig], LLMAdapter]] = {
    "openai": OpenAIAdapter,
    "anthropic": AnthropicAdapter,
    "ollama": OllamaAdapter,
}
_NAME_ATTRIBUTES = ("model_id", "model_name", "model")


def is_provider(name: str) -> bool:
    return name in _BUILT_IN or name == CUSTOM or name in plugin_names(ENTRY_POINTS)


def build_adapter(config: LLMConfig) -> LLMAdapter:
    """An entry point is a class or function that takes the `LLMConfig` and returns an adapter."""
    if built_in := _BUILT_IN.get(config.provider):
        return built_in(config)
    if config.provider == CUSTOM:
        raise SetupError("A model named custom:NAME needs an adapter. Pass one as `llm`, or choose a provider.")
    factory = load_plugin(ENTRY_POINTS, config.provider)
    try:
        adapter = factory(config)
    except Exception as error:
        cause = redact(f"{type(error).__name__}: {error}", config.api_key)
        raise SetupError(f"The provider {config.provider} could not be set up. {cause}") from None
    if not isinstance(adapter, LLMAdapter):
        raise SetupError(f"The provider {config.provider} gave a {type(adapter).__name__}, which has no `complete`.")
    return adapter


def name_of(llm: LLMAdapter) -> str:
    """Its class and, if it tells, its model. Results are recorded under this, so another model gets another name."""
    holders = (llm, getattr(llm, "config", None))
    names = (getattr(holder, attribute, None) for holder in holders for attribute in _NAME_ATTRIBUTES)
    model = next((name for name in names if isinstance(name, str) and name), None)
    return f"{type(llm).__name__}/{model}" if model else type(llm).__name__
