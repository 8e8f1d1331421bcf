"""The models that a process's agents share."""

from factmill.agents.backends.local.models import LocalModels
from factmill.agents.llm import Gateway, LLMAdapter
from factmill.agents.llm.options import ModelOptions

# Groups that the local models serve at once. Their texts share batches, and a short turn need not wait for a slot.
_LOCAL_CONCURRENCY = 8


class Models:
    """`gateway` is None when the model is `builtin`. Pass `llm` to use an adapter of your own."""

    def __init__(self, options: ModelOptions, llm: LLMAdapter | None = None) -> None:
        self.local = LocalModels()
        self.gateway = Gateway.build(options, llm) if llm or options.model != "builtin" else None
        # An LLM that runs locally is taken to be small.
        self.is_small = bool(self.gateway and self.gateway.model.startswith("ollama:"))
        # Batches under way. The gateway limits the calls; the rest have their prompts ready for when one ends.
        self.concurrency = options.concurrency * 3 // 2 if self.gateway else _LOCAL_CONCURRENCY

    async def aclose(self) -> None:
        self.local.close()
        if self.gateway:
            await self.gateway.aclose()
