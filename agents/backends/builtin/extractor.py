"""Entities, relations and claims from the local models."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from factmill.agents.backends.builtin.composition import composed, with_evidence_in
from factmill.agents.backends.builtin.dater import BuiltinDater
from factmill.agents.backends.builtin.relation_patterns import senses_text
from factmill.agents.backends.local.models import LocalModels
from factmill.agents.extraction.passages import Passage
from factmill.schemas import Findings, Ontology, Provenance, RecordError, digest

if TYPE_CHECKING:
    from factmill.agents.backends.builtin.findings import Finder

# The version must rise with any change to the rules that changes a result.
PROVENANCE = Provenance(model="builtin", template_id="builtin-extraction", template_version="1")


class BuiltinExtractor:
    def __init__(self, models: LocalModels, ontology: Ontology, dater: BuiltinDater) -> None:
        self._models = models
        self._ontology = ontology
        self._dater = dater
        self.fingerprint = digest(PROVENANCE.model_dump(), senses_text(), ontology.fingerprint, dater.fingerprint)

    async def extract(self, passages: Sequence[Passage]) -> list[Findings | RecordError]:
        # One job each, so that the other users of the models' thread get their turn between passages.
        return [await self._models.run(self._read, passage) for passage in passages]

    @cached_property
    def _finder(self) -> "Finder":
        from factmill.agents.backends.builtin.findings import Finder

        return Finder(self._models, self._ontology, self._dater)

    def _read(self, passage: Passage) -> Findings:
        turn, earlier = composed(passage.turn), [composed(each) for each in passage.context]
        findings = self._finder.find(turn, earlier, is_document=bool(passage.fragment.document))
        return with_evidence_in(passage.turn.text, findings).model_copy(update={"provenance": PROVENANCE})
