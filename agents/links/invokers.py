"""Converts between a `ModelInvoker` and `ChatModel`, the interface that the rest of factmill uses."""

from pydantic_core import to_json

from factmill.agents.links.extractor import invoke
from factmill.agents.links.invocation import ModelInvocationRequest, ModelInvocationResult, ModelInvoker, ModelUsage
from factmill.agents.llm import ChatModel, LLMAdapter, LLMConfig, Prompt, Reply
from factmill.agents.llm.adapter import converse
from factmill.agents.llm.providers.base import Provider
from factmill.schemas import Usage


def model_invoker(llm: LLMAdapter, config: LLMConfig | None = None) -> ModelInvoker:
    """Makes one attempt for each request, and lets LLMError through. `config` defaults to the provider's own."""
    settings = config or (llm.config if isinstance(llm, Provider) else LLMConfig())

    async def ask(request: ModelInvocationRequest) -> ModelInvocationResult:
        prompt = Prompt("", request.prompt, request.schema, "relationships", request.tags or {})
        reply = await converse(llm, prompt, settings)
        read, written = reply.usage.input_tokens, reply.usage.output_tokens
        usage = ModelUsage(prompt_tokens=read, completion_tokens=written, total_tokens=read + written)
        return ModelInvocationResult(
            response=reply.text,
            model_id=f"{settings.provider}:{settings.model}" if settings.model else None,
            usage=usage if isinstance(llm, ChatModel) else None,
        )

    return ask


class InvokerModel(ChatModel):
    """Lets a `ModelInvoker` serve as a runner's `llm`. Results are recorded under `model_id`."""

    def __init__(self, invoker: ModelInvoker, model_id: str) -> None:
        self._invoker = invoker
        self.model_id = model_id

    async def chat(self, prompt: Prompt, *, temperature: float, max_tokens: int, timeout_seconds: float) -> Reply:
        result = await invoke(self._invoker, ModelInvocationRequest(prompt.text, prompt.schema, dict(prompt.tags)))
        response, spent = result.response, result.usage or ModelUsage()
        usage = Usage(input_tokens=spent.prompt_tokens or 0, output_tokens=spent.completion_tokens or 0)
        return Reply(response if isinstance(response, str) else to_json(response, fallback=str).decode(), usage)

    async def aclose(self) -> None:
        pass
