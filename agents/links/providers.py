"""Lets factmill's providers serve a `RelationshipExtractor`."""

from factmill.agents.links.invocation import ModelInvocationRequest, ModelInvocationResult, ModelInvoker, ModelUsage
from factmill.agents.llm import ChatModel, LLMAdapter, LLMConfig, Prompt
from factmill.agents.llm.adapter import converse
from factmill.agents.llm.provider import Provider


def model_invoker(llm: LLMAdapter, config: LLMConfig | None = None) -> ModelInvoker:
    """Makes one attempt for each request, and lets LLMError through. `config` defaults to the provider's own."""
    settings = config or (llm._config if isinstance(llm, Provider) else LLMConfig())

    async def invoke(request: ModelInvocationRequest) -> ModelInvocationResult:
        reply = await converse(llm, Prompt("", request.prompt, request.schema, "relationships"), settings)
        read, written = reply.usage.input_tokens, reply.usage.output_tokens
        usage = ModelUsage(prompt_tokens=read, completion_tokens=written, total_tokens=read + written)
        return ModelInvocationResult(
            response=reply.text,
            model_id=f"{settings.provider}:{settings.model}" if settings.model else None,
            usage=usage if isinstance(llm, ChatModel) else None,
        )

    return invoke
