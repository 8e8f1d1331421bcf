"""Entities, relations and claims from the local models."""

import asyncio
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING
from weakref import WeakValueDictionary

from factmill.agents.backends.builtin.dater import BuiltinDater
from factmill.agents.backends.builtin.relation_patterns import patterns_text
from factmill.agents.backends.builtin.salience import weights_text
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.backends.local.weights import REVISIONS
from factmill.agents.extraction.composition import composed, with_evidence_in
from factmill.agents.extraction.passages import Passage
from factmill.schemas import Findings, Ontology, Provenance, RecordError, digest

if TYPE_CHECKING:
    from factmill.agents.backends.builtin.findings import Finder

# The version must rise with any change to the rules that changes a result.
PROVENANCE = Provenance(model="builtin", template_id="builtin-extraction", template_version="3")


class BuiltinExtractor:
    def __init__(self, models: LocalModels, ontology: Ontology, dater: BuiltinDater) -> None:
        self._models = models
        self._ontology = ontology
        self._dater = dater
        rules = PROVENANCE.model_dump(), patterns_text(), weights_text(), REVISIONS
        self.fingerprint = digest(*rules, ontology.fingerprint, dater.fingerprint)
        # Held while a passage of the group is being read.
        self._reading: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def extract(self, passages: Sequence[Passage]) -> list[Findings | RecordError]:
        return [await self._extract(passage) for passage in passages]

    async def _extract(self, passage: Passage) -> Findings:
        # A group has one job at a time, so that the chunks of its long text cannot crowd the others out.
        async with self._reading.setdefault(passage.group_id, asyncio.Lock()):
            return await self._models.run(self._read, passage)

    @cached_property
    def _finder(self) -> "Finder":
        from factmill.agents.backends.builtin.findings import Finder

        return Finder(self._models, self._ontology, self._dater)

    def _read(self, passage: Passage) -> Findings:
        turn, earlier = composed(passage.turn), [composed(each) for each in passage.context]
        findings = self._finder.find(turn, earlier, is_document=bool(passage.fragment.document))
        return with_evidence_in(passage.turn.text, findings).model_copy(update={"provenance": PROVENANCE})
