"""What a document's structure says of a block, added to what a model found in it.

It is added each time that a result is published and is never recorded, so a changed grade costs no call.
"""

from collections.abc import Sequence

from pydantic import JsonValue

from factmill.agents.extraction.passages import Extractor, Passage
from factmill.schemas import Evidence, ExtractedClaim, Findings, Fragment, RecordError

_CRITERIA = {
    "inclusion": "has the inclusion criterion",
    "exclusion": "has the exclusion criterion",
    "criterion": "has the eligibility criterion",
}
# The source states it outright, and no model stands between.
_STATED = 0.95
# A claim that has this share of a recommendation's length is taken to say all of it.
_WHOLE = 0.8


class SkipsCriteria:
    """Keeps eligibility criteria from the model, which would read "Patients have hepatitis" as a fact."""

    def __init__(self, extractor: Extractor) -> None:
        self._extractor = extractor
        self.fingerprint = extractor.fingerprint

    async def extract(self, passages: Sequence[Passage]) -> Sequence[Findings | RecordError]:
        asked = [passage for passage in passages if not _criterion(passage.fragment)]
        answers = iter(await self._extractor.extract(asked) if asked else ())
        return [Findings() if _criterion(passage.fragment) else next(answers) for passage in passages]


def with_structure(findings: Findings, fragment: Fragment) -> Findings:
    """Each statement gets the block's properties. A criterion or a recommendation is also a claim as a whole."""
    if not (properties := _properties(fragment)):
        return findings
    findings, text = findings.model_copy(deep=True), fragment.content
    if predicate := _criterion(fragment):
        findings = Findings(claims=[_stated(f"The clinical trial {properties['trial']}", predicate, text)])
    elif (guideline := properties.get("guideline")) and all(
        len(c.content) < _WHOLE * len(text) for c in findings.claims
    ):
        # Advice is mostly an order, "Offer fruit", which extraction rightly takes for no fact.
        findings.claims.append(_stated(f'The guideline "{guideline}"', "gives the recommendation", text))
    for statement in (*findings.relations, *findings.claims):
        statement.properties = statement.properties | properties
    return findings


def _properties(fragment: Fragment) -> dict[str, JsonValue]:
    return fragment.document.properties if fragment.document else {}


def _criterion(fragment: Fragment) -> str | None:
    properties = _properties(fragment)
    return _CRITERIA.get(str(properties.get("eligibility"))) if "trial" in properties else None


def _stated(subject: str, predicate: str, text: str) -> ExtractedClaim:
    words = " ".join(text.split()).rstrip(";,")
    sentence = f"{subject} {predicate}: {words}"
    return ExtractedClaim(
        content=sentence,
        raw_expression=sentence,
        subject=subject,
        predicate=predicate,
        object=words,
        confidence=_STATED,
        confidence_tier="high",
        evidence=[Evidence(start=0, end=len(text), quote=text)],
    )
