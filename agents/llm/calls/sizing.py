"""Finds the reply length and the batch size that a model can bear, where no setting fixes them."""

import math

from factmill.agents.llm.errors import CutOff, LLMError, Repeating, TooLong

# OpenAI advises leaving a reasoning model at least 25,000 tokens.
_REASONING_TOKENS = 32_768
_FEWEST_TOKENS = 512
_FAILURES_TO_SHRINK = 2
_SUCCESSES_TO_GROW = 20


class ReplyLimit:
    """`max_tokens`: more for a model whose reasoning uses it up, and less for a server that refuses so many."""

    def __init__(self, usual: int) -> None:
        self.tokens = self._usual = usual

    def after(self, failure: LLMError, tried: list[int]) -> int | None:
        """The limit to try next, if the last one tried is why the call failed."""
        last = tried[-1]
        if failure.blames_max_tokens:
            lower = last // 2
            return lower if lower >= _FEWEST_TOKENS and lower not in tried else None
        if not isinstance(failure, CutOff) or isinstance(failure, TooLong | Repeating) or len(tried) > 1:
            return None
        wanted = _REASONING_TOKENS if _spent_on_reasoning(failure) else self._usual
        return wanted if wanted > last else None


def _spent_on_reasoning(failure: CutOff) -> bool:
    if failure.usage and failure.usage.reasoning_tokens:
        return True
    # Not every server counts reasoning. Then the reply is far shorter than its tokens, or does not begin with JSON.
    written = failure.partial.lstrip()
    return not written.startswith(("{", "[", "`")) or bool(failure.usage and len(written) < failure.usage.output_tokens)


class BatchLimit:
    """Halves when whole batches keep failing though their items succeed in smaller ones, and grows back slowly."""

    def __init__(self) -> None:
        self.items: float = math.inf
        self._failures = 0
        self._failed_size = 0
        self._successes = 0

    def note_success(self, size: int) -> None:
        if size >= self._failed_size:
            self._failures = 0
        if size >= self.items:
            self._successes += 1
            if self._successes >= _SUCCESSES_TO_GROW:
                self.items, self._successes = self.items + 1, 0

    def note_too_large(self, size: int) -> None:
        self._failures += 1
        self._failed_size = size
        self._successes = 0
        if self._failures >= _FAILURES_TO_SHRINK:
            self.items, self._failures = min(self.items, math.ceil(size / 2)), 0
