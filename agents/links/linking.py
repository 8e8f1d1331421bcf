"""What a back end finds for a link request, and the checks that it must pass."""

import re
from collections.abc import Iterable, Sequence
from typing import Protocol

from pydantic import BaseModel

from factmill.agents.core.calibration import calibrate
from factmill.agents.links.invocation import RawRelationshipCandidate
from factmill.schemas import KnownLink, LinkRequest, Provenance, RecordError, RejectedRelationship, Relationship

_LONGEST_NAME = 1024


class Linking(BaseModel):
    """The model's part of an answer, which is recorded so that it is paid for once."""

    artifact_id: str
    relationships: list[Relationship] = []
    rejected: list[RejectedRelationship] = []
    warnings: list[str] = []
    provenance: Provenance


class Linker(Protocol):
    fingerprint: str

    async def link(self, request: LinkRequest, group_id: str) -> Linking | RecordError: ...


def check_links(request: LinkRequest, found: Iterable[RawRelationshipCandidate], provenance: Provenance) -> Linking:
    """Keeps the links that use only what was offered, calibrated, and each once at its highest confidence."""
    linking = Linking(artifact_id=request.artifact_id, provenance=provenance)
    kinds = {kind_words(kind): kind for kind in request.kinds}
    targets, chunks = {target.id for target in request.candidates}, {chunk.id for chunk in request.chunks}
    best: dict[tuple[str, str], Relationship] = {}
    for link in found:
        kind = link.relationship if link.relationship in request.kinds else kinds.get(kind_words(link.relationship), "")
        cited = link.supporting_chunks or []
        if reason := _fault(link, kind, request.artifact_id, targets, chunks):
            linking.rejected.append(rejection(link.source_id, link.target_id, link.relationship, reason=reason))
            continue
        if not chunks.issuperset(cited):
            linking.warnings.append(f"the link to {link.target_id!r} also cited a chunk that was not offered")
        calibrated = calibrate(link.confidence, link.confidence_label)
        checked = Relationship(
            source_id=link.source_id,
            target_id=link.target_id,
            relationship=kind,
            confidence=calibrated.score,
            confidence_tier=calibrated.tier,
            raw_confidence=link.confidence,
            rationale=link.rationale,
        )
        earlier = best.get((link.target_id, kind), checked)
        support = [*earlier.supporting_chunks, *(chunk for chunk in cited if chunk in chunks)]
        kept = best[link.target_id, kind] = max(earlier, checked, key=lambda choice: choice.confidence)
        kept.supporting_chunks = list(dict.fromkeys(support))
    linking.relationships = list(best.values())
    return linking


def rejection(*names: object, reason: str) -> RejectedRelationship:
    source, target, kind = ("" if name is None else str(name)[:_LONGEST_NAME] for name in names)
    return RejectedRelationship(source_id=source, target_id=target, relationship=kind, reason=reason)


def with_eligibility(link: Relationship, request: LinkRequest) -> Relationship:
    def among(links: Sequence[KnownLink]) -> bool:
        kinds = (other.relationship for other in links if other.target_id == link.target_id)
        return any(kind is None or kind_words(kind) == kind_words(link.relationship) for kind in kinds)

    eligible = calibrate(link.confidence).is_eligible(
        known=among(request.known), corroborated=among(request.corroborated)
    )
    return link.model_copy(update={"eligible": eligible})


def _fault(link: RawRelationshipCandidate, kind: str, source: str, targets: set[str], chunks: set[str]) -> str | None:
    if link.source_id != source:
        return "source_id is not the artifact's id"
    if link.target_id not in targets:
        return "target_id was not offered"
    if link.target_id == source:
        return "an artifact cannot link to itself"
    if not kind:
        return "this kind of relationship was not offered"
    if link.supporting_chunks and chunks.isdisjoint(link.supporting_chunks):
        return "none of its supporting chunks was offered"
    return None


def kind_words(kind: str) -> str:
    """`depends_on`, `DEPENDS-ON` and `dependsOn` are all "depends on"."""
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", " ", kind).casefold().strip()
