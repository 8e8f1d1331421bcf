"""The local models, each loaded at its first use, and the thread that runs them."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import TYPE_CHECKING, ParamSpec, TypeVar

if TYPE_CHECKING:
    from factmill.agents.backends.local.changes import Changes
    from factmill.agents.backends.local.entailment import Entailment
    from factmill.agents.backends.local.inference import Inference
    from factmill.agents.backends.local.reranker import CrossEncoder
    from factmill.agents.backends.local.sentence_encoder import SentenceEncoder
    from factmill.agents.backends.local.tagger import Tagger

Params = ParamSpec("Params")
ResultT = TypeVar("ResultT")


class LocalModels:
    """Loading and running a model both block, so touch the models only inside `run`."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="builtin")

    async def run(self, job: Callable[Params, ResultT], *args: Params.args, **kwargs: Params.kwargs) -> ResultT:
        return await asyncio.wrap_future(self._thread.submit(job, *args, **kwargs))

    @cached_property
    def tagger(self) -> "Tagger":
        from factmill.agents.backends.local.tagger import Tagger

        return Tagger()

    @cached_property
    def entailment(self) -> "Entailment":
        from factmill.agents.backends.local.entailment import Entailment

        return Entailment()

    @cached_property
    def inference(self) -> "Inference":
        from factmill.agents.backends.local.inference import Inference

        return Inference()

    @cached_property
    def changes(self) -> "Changes":
        from factmill.agents.backends.local.changes import Changes

        return Changes()

    @cached_property
    def encoder(self) -> "SentenceEncoder":
        """The one that the salience classifier was fitted to, whichever embeds the claims."""
        from factmill.agents.backends.local.sentence_encoder import SentenceEncoder

        return SentenceEncoder("sentence-transformers/all-MiniLM-L6-v2")

    @cached_property
    def reranker(self) -> "CrossEncoder":
        from factmill.agents.backends.local.reranker import MODEL, CrossEncoder

        return CrossEncoder(MODEL)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
