"""Language models: the adapter protocol, the providers, and the gateway that every call goes through."""

from factmill.agents.llm.adapter import (
    ChatModel,
    LLMAdapter,
    LLMConfig,
    MockLLMAdapter,
    Prompt,
    Reply,
    estimate_tokens,
    report_progress,
)
from factmill.agents.llm.errors import LLMError, Misconfigured, RateLimited, Refused
from factmill.agents.llm.gateway import Gateway
from factmill.agents.llm.providers.anthropic import AnthropicAdapter
from factmill.agents.llm.providers.ollama import OllamaAdapter
from factmill.agents.llm.providers.openai import OpenAIAdapter
from factmill.agents.llm.replies.schema import strict_schema
from factmill.agents.llm.replies.task import Missing

__all__ = [
    "AnthropicAdapter",
    "ChatModel",
    "Gateway",
    "LLMAdapter",
    "LLMConfig",
    "LLMError",
    "Misconfigured",
    "Missing",
    "MockLLMAdapter",
    "OllamaAdapter",
    "OpenAIAdapter",
    "Prompt",
    "RateLimited",
    "Refused",
    "Reply",
    "estimate_tokens",
    "report_progress",
    "strict_schema",
]
