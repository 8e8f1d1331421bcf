"""The local models, each loaded once in a process, and the jobs that use them."""

import asyncio
import ctypes
import sys
import threading
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, ParamSpec, TypeVar, cast

from factmill.agents.backends.local.jobs import Jobs, giving_way

if TYPE_CHECKING:
    from factmill.agents.backends.local.changes import Changes
    from factmill.agents.backends.local.entailment import Entailment
    from factmill.agents.backends.local.inference import Inference
    from factmill.agents.backends.local.reranker import CrossEncoder
    from factmill.agents.backends.local.sentence_encoder import SentenceEncoder
    from factmill.agents.backends.local.tagger import Tagger

Params = ParamSpec("Params")
ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")

_JOBS_IN_A_MAP = 4

_loaded: dict[object, Any] = {}
# Loading takes up to twice a model's memory, so one loads at a time.
_loading = threading.Lock()


def _shared(model: Callable[..., ResultT], *names: str) -> ResultT:
    if (key := (model, *names)) not in _loaded:
        with giving_way(), _loading:
            if key not in _loaded:
                _loaded[key] = model(*names)
                # glibc would keep the half that loading has freed.
                if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
                    trim(0)
    return cast(ResultT, _loaded[key])


class LocalModels:
    """Loading and running a model both block, so touch the models only inside `run`."""

    def __init__(self) -> None:
        self._jobs = Jobs()

    async def run(self, job: Callable[Params, ResultT], *args: Params.args, **kwargs: Params.kwargs) -> ResultT:
        """Other jobs run only while this one waits for a model."""
        return await self._jobs.run(partial(job, *args, **kwargs))

    async def map(self, job: Callable[[ItemT], ResultT], items: Sequence[ItemT]) -> list[ResultT]:
        """In order. A few items are under way at once, so that what they ask of the models fills batches and cores."""
        waiting, results, is_over = enumerate(items), dict[int, ResultT](), False

        def work() -> None:
            for at, item in waiting:
                if is_over:
                    break
                results[at] = job(item)

        try:
            await asyncio.gather(*(self.run(work) for _ in items[:_JOBS_IN_A_MAP]))
        finally:
            # After a failure or a cancellation, the rest are not begun.
            is_over = True
        return [results[at] for at in range(len(items))]

    @property
    def tagger(self) -> "Tagger":
        from factmill.agents.backends.local.tagger import Tagger

        return _shared(Tagger)

    @property
    def entailment(self) -> "Entailment":
        from factmill.agents.backends.local.entailment import Entailment

        return _shared(Entailment)

    @property
    def inference(self) -> "Inference":
        from factmill.agents.backends.local.inference import Inference

        return _shared(Inference)

    @property
    def changes(self) -> "Changes":
        from factmill.agents.backends.local.changes import Changes

        return _shared(Changes)

    @property
    def encoder(self) -> "SentenceEncoder":
        """The one that the salience classifier was fitted to, whichever embeds the claims."""
        return self.sentence_encoder("sentence-transformers/all-MiniLM-L6-v2")

    def sentence_encoder(self, name: str) -> "SentenceEncoder":
        from factmill.agents.backends.local.sentence_encoder import SentenceEncoder

        return _shared(SentenceEncoder, name)

    @property
    def reranker(self) -> "CrossEncoder":
        from factmill.agents.backends.local.reranker import MODEL, CrossEncoder

        return _shared(CrossEncoder, MODEL)

    def close(self) -> None:
        self._jobs.close()
