"""Checks a small LLM's relations with the local entailment model."""

from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.backends.local.models import LocalModels
from factmill.schemas import digest


class LocalVerifier:
    """It loads the model at the first English text."""

    fingerprint = digest("local", 2)

    def __init__(self, models: LocalModels) -> None:
        self._models = models

    async def chance(self, speaker: str, text: str, statement: str) -> float | None:
        if not is_english(text):
            return None
        pair = f'{speaker} said: "{text}"', statement
        return (await self._models.run(lambda: self._models.entailment.entails([pair])))[0]
