"""OpenAI's chat completions, and servers that speak the same protocol."""

import os
from typing import Any

import httpx
from httpx_aiohttp import AiohttpTransport

from factmill.agents.llm.adapter import ChatModel, LLMConfig, Prompt, Reply
from factmill.agents.llm.errors import LLMError, Misconfigured
from factmill.schemas import Usage


class OpenAIAdapter(ChatModel):
    def __init__(self, config: LLMConfig) -> None:
        self._model = config.model
        key = config.api_key or (None if config.base_url else os.environ.get("OPENAI_API_KEY"))
        self._client = httpx.AsyncClient(
            base_url=config.base_url or "https://api.openai.com/v1",
            headers={"Authorization": f"Bearer {key}"} if key else {},
            # httpx's own pool is quadratic in its connections.
            transport=AiohttpTransport(limits=httpx.Limits(max_connections=None)),
        )

    async def chat(self, prompt: Prompt, *, temperature: float, max_tokens: int, timeout_seconds: float) -> Reply:
        turns = (("system", prompt.system), ("user", prompt.user))
        body: dict[str, Any] = {
            "model": self._model,
            "messages": [{"role": role, "content": text} for role, text in turns if text],
            "temperature": temperature,
            "max_tokens": max_tokens,
        }
        if prompt.schema:
            strict = {"name": prompt.schema_name, "schema": prompt.schema, "strict": True}
            body["response_format"] = {"type": "json_schema", "json_schema": strict}
        try:
            response = await self._client.post("chat/completions", json=body, timeout=timeout_seconds)
        except httpx.HTTPError as error:
            raise LLMError(f"the model could not be reached: {type(error).__name__}") from None
        if response.status_code in (401, 403, 404):
            raise Misconfigured(f"The model answered {response.status_code}. Check the key, model and base URL.")
        if response.is_error:
            raise LLMError(f"the model answered {response.status_code}")
        answer = response.json()
        spent = answer.get("usage") or {}
        usage = Usage(input_tokens=spent.get("prompt_tokens", 0), output_tokens=spent.get("completion_tokens", 0))
        return Reply(answer["choices"][0]["message"]["content"] or "", usage)

    async def aclose(self) -> None:
        await self._client.aclose()
