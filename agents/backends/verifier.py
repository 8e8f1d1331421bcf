"""Checks an LLM's relations with the local entailment model."""

from collections.abc import Sequence

from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.backends.local.models import LocalModels
from factmill.schemas import digest

# With only yes and no to choose from, the model says yes to whatever is plausible.
_QUESTION = "{}\n\nBased on that, is it true that {}?\nOPTIONS:\n- yes\n- it is not possible to tell\n- no"
_ANSWERS = ("yes", "it", "no")


class LocalVerifier:
    """It loads the model at the first English text."""

    fingerprint = digest("local", _QUESTION)

    def __init__(self, models: LocalModels) -> None:
        self._models = models

    async def verify(self, pairs: Sequence[tuple[str, str]]) -> list[float | None]:
        readable = [pair for pair in pairs if is_english(pair[0])]
        chances = dict(zip(readable, await self._models.run(self._chances, readable), strict=True)) if readable else {}
        return [chances.get(pair) for pair in pairs]

    def _chances(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        questions = [_QUESTION.format(text, statement.rstrip(".")) for text, statement in pairs]
        return [chances[0] for chances in self._models.entailment.choose(questions, _ANSWERS)]
