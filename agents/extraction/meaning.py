"""Checks that a relation's evidence says it, and does not merely contain its names."""

import re
from collections.abc import Sequence
from typing import Protocol

from factmill.agents.core.calibration import calibrate
from factmill.agents.extraction.clauses import stems_of
from factmill.agents.extraction.facts import RelationalClaim
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.premises import is_stated_plainly, premise_of, statement_of, whole_premise
from factmill.agents.extraction.proposals import proposals
from factmill.agents.extraction.quotes import SearchableText
from factmill.agents.extraction.roles import NAME
from factmill.agents.extraction.support import Support
from factmill.schemas import ExtractedClaim, ExtractedRelation, Findings, Ontology, Rejected, RelationType

# The chances from which a relation stands as it is, and from which it is kept as unverified.
_VERIFIED, _LIKELY = 0.8, 0.7
# The entailment model is far less sure of what has ended or is in doubt, and seldom grants those a wrong pair.
_VERIFIED_IF_WEAK, _LIKELY_IF_WEAK = 0.2, 0.15
# No model chose a type that code proposes, so it needs more.
_PROPOSED = 0.9
# Of two proposed types that come this close, the ontology's first is taken: WORKS_AT before MEMBER_OF.
_TIE = 0.04
_MOST_PROPOSED = 24
# In characters. The model reads no more.
_LONGEST_PREMISE = 1500
_BARE_NAME = re.compile(rf"(?:Hey|Hi|Hello|Thanks|Bye|(?:It|That)(?:['’]s| is)),? {NAME}\W*")
_NOT_SAID = "the source has these words, and does not say this"


class Verifier(Protocol):
    # Changes whenever its answers may.
    fingerprint: str

    async def verify(self, pairs: Sequence[tuple[str, str]]) -> Sequence[float | None]:
        """For each text and statement, the chance that the text says it. None for a language that it cannot read."""
        ...


class MeaningCheck:
    def __init__(self, verifier: Verifier, ontology: Ontology) -> None:
        self._verifier = verifier
        self._ontology = ontology

    async def apply(self, passage: Passage, findings: Findings) -> None:
        """Rejects the relations that the passage does not state, hedges the doubtful, and mends wrong types."""
        support = Support(passage)
        for relation in [relation for relation in findings.relations if self._is_only_named(relation, support)]:
            _reject(relation, findings)
        doubted = [relation for relation in findings.relations if self._needs_checking(relation, support)]
        failed = []
        for relation, chance in zip(doubted, await self._chances(doubted, passage, support), strict=True):
            is_weak = relation.ended or (relation.hedged and relation.modality == "asserted")
            if chance is None or chance >= (_VERIFIED_IF_WEAK if is_weak else _VERIFIED):
                continue
            failed.append(relation)
            if chance >= (_LIKELY_IF_WEAK if is_weak else _LIKELY):
                _mark_unverified(relation, findings)
            else:
                _reject(relation, findings)
        await self._check_claims_beside(failed, passage, support, findings)
        await self._check_moved_figures(support, findings)
        await self._add_better_types(passage, support, findings)

    def _is_only_named(self, relation: ExtractedRelation, support: Support) -> bool:
        """Whether its evidence is "Hey Tom" or "It's Leeds", and no question asked for this relation."""
        bare = _BARE_NAME.fullmatch(" ".join(each.quote for each in relation.evidence))
        return bool(bare) and stems_of(support.question).isdisjoint(stems_of(self._kind(relation).sentence("", "")))

    def _needs_checking(self, relation: ExtractedRelation, support: Support) -> bool:
        """Unless a cheap check vouches for it. What is denied, wished, imagined or reported asserts nothing."""
        ends = (relation.from_entity, relation.to_entity)
        if relation.negated or relation.modality not in ("asserted", "planned"):
            return False
        is_role = any(role.relation == relation.relation_type and role.links(*ends) for role in support.roles)
        return not (is_role or is_stated_plainly(relation, self._kind(relation), support))

    async def _chances(
        self, relations: Sequence[ExtractedRelation], passage: Passage, support: Support
    ) -> Sequence[float | None]:
        pairs = [
            (premise_of(one, self._kind(one), passage, support), statement_of(one, self._kind(one)))
            for one in relations
        ]
        return await self._verifier.verify(pairs) if pairs else []

    async def _check_claims_beside(
        self, failed: Sequence[ExtractedRelation], passage: Passage, support: Support, findings: Findings
    ) -> None:
        """The sentence that came with a failed relation stays only if it is true."""
        for relation in failed:
            claims = [claim for claim in findings.claims if _restates(claim, relation)]
            premise = premise_of(relation, self._kind(relation), passage, support)
            chances = await self._verifier.verify([(premise, claim.content) for claim in claims]) if claims else []
            _keep_verified(claims, chances, findings)

    async def _check_moved_figures(self, support: Support, findings: Findings) -> None:
        """Small models put one sentence's date or amount with another sentence's fact."""
        if claims := [claim for claim in findings.claims if _is_pieced_together(claim, support)]:
            pairs = [(whole_premise(support), claim.content) for claim in claims]
            _keep_verified(claims, await self._verifier.verify(pairs), findings)

    async def _add_better_types(self, passage: Passage, support: Support, findings: Findings) -> None:
        """Small models write a true sentence and pick the wrong type for it. The types that fit its names are tried."""
        for claim in findings.claims:
            if not isinstance(claim, RelationalClaim) or claim.negated or claim.hedged:
                continue
            proposed = list(proposals(claim, findings, support, self._ontology))[:_MOST_PROPOSED]
            plain = [is_stated_plainly(relation, self._kind(relation), support) for relation in proposed]
            doubted = [relation for relation, is_plain in zip(proposed, plain, strict=True) if not is_plain]
            chances = iter(await self._chances(doubted, passage, support))
            passed: dict[tuple[str, str], list[tuple[ExtractedRelation, float]]] = {}
            for relation, is_plain in zip(proposed, plain, strict=True):
                chance = 1.0 if is_plain else next(chances)
                if chance is not None and chance >= (_VERIFIED_IF_WEAK if relation.ended else _PROPOSED):
                    passed.setdefault((relation.from_entity, relation.to_entity), []).append((relation, chance))
            for rivals in passed.values():
                best = max(chance for _, chance in rivals)
                findings.relations.append(next(one for one, chance in rivals if one.ended or chance >= best - _TIE))

    def _kind(self, relation: ExtractedRelation) -> RelationType:
        return self._ontology.relations[relation.relation_type]


def _keep_verified(claims: Sequence[ExtractedClaim], chances: Sequence[float | None], findings: Findings) -> None:
    for claim, chance in zip(claims, chances, strict=True):
        if chance is not None and chance < _VERIFIED:
            findings.claims.remove(claim)
            findings.rejected.append(Rejected(kind="claim", item={"content": claim.content}, reason=_NOT_SAID))


def _is_pieced_together(claim: ExtractedClaim, support: Support) -> bool:
    """Whether it asserts a figure, and has words from outside its evidence's sentence that are no names."""
    if claim.negated or claim.hedged or not claim.evidence or not any(map(str.isdigit, claim.content)):
        return False
    text = support.source.text
    own = text[slice(*support.source.sentence(claim.evidence[0].start, claim.evidence[-1].end))]
    common = " ".join(word for word in claim.content.split() if not word[0].isupper())
    return len(text) <= _LONGEST_PREMISE and bool(stems_of(common) & stems_of(text) - stems_of(own))


def _mark_unverified(relation: ExtractedRelation, findings: Findings) -> None:
    low = calibrate()
    relation.hedged, relation.confidence, relation.confidence_tier = True, low.score, low.tier
    findings.warnings.append(f"{relation.relation_type}: unverified, since the source may not say it")


def _reject(relation: ExtractedRelation, findings: Findings) -> None:
    findings.relations.remove(relation)
    item = relation.model_dump(include={"from_entity", "relation_type", "to_entity"})
    findings.rejected.append(Rejected(kind="relation", item=item, reason=_NOT_SAID))


def _restates(claim: ExtractedClaim, relation: ExtractedRelation) -> bool:
    words = SearchableText(f"{claim.subject}. {claim.content}")
    return claim.evidence == relation.evidence and all(map(words.name, (relation.from_entity, relation.to_entity)))
