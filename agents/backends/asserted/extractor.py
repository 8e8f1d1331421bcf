"""Reads what a fragment gives as data, and leaves only its prose to the model."""

from collections.abc import Sequence

from factmill.agents.backends.asserted.json_content import read_json_content
from factmill.agents.backends.asserted.triples import TripleReader
from factmill.agents.extraction.passages import Extractor, Passage
from factmill.schemas import ErrorCode, Findings, Fragment, Ontology, Provenance, RecordError, Rejected

_PROVENANCE = Provenance(model="asserted", template_id="asserted", template_version="1")
_MOST_PROBLEMS = 10


class AssertedExtractor:
    def __init__(self, inner: Extractor, ontology: Ontology) -> None:
        self._inner = inner
        self._ontology = ontology
        # The inner one covers the ontology. Adding to it would have every recorded prose result paid for again.
        self.fingerprint = inner.fingerprint

    async def extract(self, passages: Sequence[Passage]) -> Sequence[Findings | RecordError]:
        is_prose = [passage.fragment.is_prose for passage in passages]
        prose = [passage for passage, wanted in zip(passages, is_prose, strict=True) if wanted]
        answers = iter(await self._inner.extract(prose) if prose else ())
        return [
            self._complete(passage.fragment, next(answers) if wanted else None)
            for passage, wanted in zip(passages, is_prose, strict=True)
        ]

    def _complete(self, fragment: Fragment, found: Findings | RecordError | None) -> Findings | RecordError:
        if isinstance(found, RecordError):
            return found
        try:
            if found is None:
                data = fragment.json_content
                found = read_json_content(data, fragment.content, self._ontology) if data else Findings()
                found.provenance = _PROVENANCE
            return self._with_asserted(fragment, found)
        except RecordError as error:
            return error

    def _with_asserted(self, fragment: Fragment, found: Findings) -> Findings:
        try:
            asserted = fragment.read_asserted()
        except ValueError as error:
            known = Findings(rejected=[Rejected(kind="claim", item="asserted", reason=str(error))])
        else:
            if asserted is None:
                return found
            known = TripleReader(self._ontology).read(asserted)
        problems = [item.reason for item in known.rejected]
        if problems and not fragment.content:
            # A producer's event stands or falls whole, so that it can be mended and redriven.
            raise RecordError(ErrorCode.INVALID_ARGUMENT, "; ".join(problems[:_MOST_PROBLEMS]))
        return Findings(
            entities=known.entities + found.entities,
            relations=known.relations + found.relations,
            claims=known.claims + found.claims,
            forget_requests=found.forget_requests,
            rejected=known.rejected + found.rejected,
            warnings=problems[:_MOST_PROBLEMS] + found.warnings,
            provenance=found.provenance,
        )
