"""Checks a small LLM's relations with the local entailment model."""

from collections.abc import Sequence

from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.core.turns import Turn
from factmill.schemas import digest

_QUESTION = '{} said: "{}"\n\nBased on that, is it true that {}?\nOPTIONS:\n- yes\n- it is not possible to tell\n- no'
_ANSWERS = ("yes", "it", "no")
_LEAST = 0.0


class LocalVerifier:
    """It loads the model at the first English text, and passes whatever is said in another language."""

    fingerprint = digest("local", _QUESTION, _LEAST)

    def __init__(self, models: LocalModels) -> None:
        self._models = models

    async def verify(self, turn: Turn, earlier: Sequence[Turn], statements: Sequence[str]) -> list[bool]:
        if not is_english(turn.text):
            return [True] * len(statements)
        questions = [_QUESTION.format(turn.speaker or "user", turn.text, one.rstrip(".")) for one in statements]
        chances = await self._models.run(lambda: self._models.entailment.choose(questions, _ANSWERS))
        return [yes >= _LEAST for yes, *_ in chances]
