"""Decides, with the local models, which time phrases date a fact."""

import re
from collections.abc import Sequence

from factmill.agents.builtin.local import LocalModels
from factmill.agents.dates.dating import ClaimedDates, Dating, Question, check_dates
from factmill.agents.dates.options import DateOptions
from factmill.schemas import Provenance, RecordError, digest

PROVENANCE = Provenance(model="builtin", template_id="builtin-dates", template_version="1")

_PHRASE = re.compile(r"\b(?:yesterday|today|\d{4})\b")


class BuiltinDater:
    def __init__(self, models: LocalModels, options: DateOptions) -> None:
        self._models = models
        self._options = options
        self.fingerprint = digest(PROVENANCE.model_dump())

    async def date(self, questions: Sequence[Question]) -> list[Dating | RecordError]:
        return [*await self._models.run(self.date_facts, questions)]

    def date_facts(self, questions: Sequence[Question]) -> list[Dating]:
        """Blocks: call it on the models' thread."""
        return [self._date(question) for question in questions]

    def _date(self, question: Question) -> Dating:
        start, end = question.focus or (0, len(question.turn.text))
        text, claimed = question.turn.text[start:end], ClaimedDates()
        for phrase in _PHRASE.findall(text):
            if self._models.entailment.entails([(text, f"{question.fact.rstrip('.')} ({phrase}).")])[0] > 0.5:
                claimed = ClaimedDates(began=phrase)
                break
        return check_dates(question, claimed, self._options).model_copy(update={"provenance": PROVENANCE})
