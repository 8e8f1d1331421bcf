"""The rejections, corrections and pins that are in force.

A rejected contribution is set aside before it reaches a timeline, so it ends and supersedes nothing, and it is put
back when the rejection is undone. A correction is a rejection whose fragment also asserts the right statement.
"""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from datetime import timedelta
from functools import cached_property

from msgspec import structs

from factmill.agents.claims.books.contributions import CONTRIBUTIONS, Contribution
from factmill.agents.claims.books.tables import CompactTable, Stored
from factmill.agents.claims.books.work_queue import Phase, WorkQueue
from factmill.agents.claims.identity.entities import Entities
from factmill.agents.claims.identity.records import keys_under
from factmill.agents.claims.identity.references import Said, quote_digest, stems
from factmill.agents.claims.timelines.claim_state import claim_of
from factmill.agents.core.state import State, Table
from factmill.schemas import Extraction, Ontology, RejectedClaim, digest
from factmill.schemas.curation import ClaimRef, Curation

# For this long after a rejected claim was last said, the same statement in other words is taken for a repeat.
_SAME_OCCASION = timedelta(days=30)


class _Rule(Stored):
    claim: ClaimRef
    pins: bool = False
    # For a speaker's request to forget, the statement whose words its receipt shows.
    shown: str | None = None

    @property
    def listed_under(self) -> list[str]:
        repeats = [digest(self.claim.namespace, self.claim.predicate)] if self.claim.covers_repeats else []
        return [*(source.key for source in self.claim.fragments), *repeats]


class _Affected(Stored):
    # The id of the claim that it was part of, which may have been by a judge's verdict rather than by its words.
    claim: str | None = None
    # None if it is pinned, and so still in place.
    rejected: Contribution | None = None


# By the fragment that carries the curation; or by a request's contribution and the claim that it names.
_RULES = CompactTable("claim-rule", _Rule)
# a source fragment, or a namespace and predicate/the curation's fragment.
_INDEX = Table("claim-rule-index", bool)
# By contribution.
_AFFECTED = CompactTable("curated", _Affected)
# Of the entries in `_RULES` and `_AFFECTED`. Most groups have none, and are spared every look-up.
_COUNT = Table("claim-rules", int)


class Curations:
    def __init__(
        self, state: State, queue: WorkQueue, entities: Entities, ontology: Ontology, drop: Callable[[str], None]
    ) -> None:
        """`drop` takes a contribution off its timeline and deletes it."""
        self._state = state
        self._queue = queue
        self._entities = entities
        self._ontology = ontology
        self._drop = drop

    @cached_property
    def _count(self) -> int:
        return _COUNT.get(self._state, "") or 0

    def _change_count(self, change: int) -> None:
        self._count += change
        if self._count:
            _COUNT.put(self._state, "", self._count)
        else:
            _COUNT.delete(self._state, "")

    def replace(self, fragment: str, extraction: Extraction | None, rank: str, kept: Collection[str]) -> None:
        """Notes a fragment's new revision, or with None its retraction. `kept` are the revision's contributions."""
        state = self._state
        curation = Curation.carried_by(extraction.content, extraction.extra) if extraction else None
        is_about_entities = curation is not None and curation.action in ("merge", "split")
        self._entities.curate(fragment, curation if is_about_entities else None, rank)
        for key, affected in list(_AFFECTED.scan(state, f"{fragment}/")) if self._count else ():
            self._note(key, affected, _Affected(claim=affected.claim) if key in kept else None)
        old = dict(_RULES.scan(state, fragment)) if self._count else {}
        requests = tuple(map(_rule_prefix, kept))
        new = {key: rule for key, rule in old.items() if key.startswith(requests)}
        if curation and curation.claim and not is_about_entities:
            new[fragment] = _Rule(claim=curation.claim, pins=curation.action == "pin")
        for key, rule in old.items():
            if new.get(key) != rule:
                self._repeal(key, rule)
        for key, rule in new.items():
            if old.get(key) != rule:
                self._enact(key, rule)

    def take_back(self, request: str, claim: ClaimRef, shown: str) -> None:
        """Rejects a claim at its speaker's request, for as long as the request's fragment stands."""
        if not _RULES.has(self._state, key := _rule_prefix(request) + claim.id):
            self._enact(key, _Rule(claim=claim, shown=shown))

    def taken_back(self, request: str) -> list[RejectedClaim]:
        """Those whose words have not been forgotten since."""
        rules = (rule for _, rule in _RULES.scan(self._state, _rule_prefix(request)))
        affected = ((rule.claim.id, _AFFECTED.get(self._state, rule.shown or "")) for rule in rules)
        return [
            RejectedClaim(claim_id=claim, raw_expression=one.rejected.raw_expression)
            for claim, one in affected
            if one and one.rejected
        ]

    def rejected(self, fragment: str) -> list[Contribution]:
        affected = _AFFECTED.scan(self._state, f"{fragment}/") if self._count else ()
        return [one.rejected for _, one in affected if one.rejected]

    def orphaned(self, is_forgotten: Callable[[str], bool]) -> Iterator[str]:
        """The fragments of the curations whose claim has lost all its sources, and that hold back no repeat of it."""
        for key, rule in _RULES.scan(self._state) if self._count else ():
            if not rule.shown and all(is_forgotten(source.key) for source in rule.claim.fragments):
                rejected = (one.rejected for _, one in _AFFECTED.scan(self._state) if one.rejected)
                if not any(
                    said.repeats(self._meant(rule.claim, one)) for one in rejected for said in self._readings(one)
                ):
                    yield key

    def _enact(self, key: str, rule: _Rule) -> None:
        for label in rule.listed_under:
            _INDEX.put(self._state, f"{label}/{key}", True)
        _RULES.put(self._state, key, rule)
        self._change_count(1)
        self._requeue(rule.claim)

    def _repeal(self, key: str, rule: _Rule) -> None:
        for label in rule.listed_under:
            _INDEX.delete(self._state, f"{label}/{key}")
        _RULES.delete(self._state, key)
        self._change_count(-1)
        for affected, _ in _AFFECTED.scan(self._state):
            self._queue.add(Phase.PLACE, affected.partition("/")[0])

    def _requeue(self, reference: ClaimRef) -> None:
        for source in reference.fragments:
            self._queue.add(Phase.PLACE, source.key)
        # Repeats that the claim does not list lie among the other fragments that mention its subject.
        sources = reference.fragments if reference.covers_repeats else []
        for one in (one for source in sources for _, one in CONTRIBUTIONS.scan(self._state, f"{source.key}/")):
            if one.subject_name and stems(one.subject) & set(reference.subject):
                self._entities.requeue_entity(one.subject_name, one.observation.rank)
                return

    def screen(self, fragment: str) -> None:
        """Sets aside, puts back, pins and unpins a fragment's contributions. Call it before they are placed."""
        if not self._count:
            return
        state = self._state
        before = dict(_AFFECTED.scan(state, f"{fragment}/"))
        live = {key: one for key, one in CONTRIBUTIONS.scan(state, f"{fragment}/") if not one.forgets}
        contributions = {key: one.rejected for key, one in before.items() if one.rejected} | live
        claims = {key: claim_of(state, key) for key in live}
        claims |= {key: one.claim for key, one in before.items()}
        rejected, pinned = self._verdicts(fragment, contributions, claims)
        for key, one in contributions.items():
            now: _Affected | None
            if key in rejected:
                self._drop(key)
                # Its rulings have gone, so it is judged anew if it comes back.
                aside = structs.replace(one, placed=None, joined=None, awaits_judge=one.has_words)
                now = _Affected(claim=claims[key], rejected=aside)
            else:
                now = _Affected(claim=claims[key]) if key in pinned else None
                if key not in live or one.observation.position.pinned != (key in pinned):
                    one.observation.position = structs.replace(one.observation.position, pinned=key in pinned)
                    CONTRIBUTIONS.put(state, key, one)
                    self._queue.add(Phase.JUDGE, fragment)
            self._note(key, before.get(key), now)

    def _note(self, key: str, old: _Affected | None, new: _Affected | None) -> None:
        if old == new:
            return
        if (old and old.rejected) or (new and new.rejected):
            self._queue.add(Phase.REJECTION, key.partition("/")[0])
        if new:
            _AFFECTED.put(self._state, key, new)
        else:
            _AFFECTED.delete(self._state, key)
        self._change_count((new is not None) - (old is not None))

    def _verdicts(
        self, fragment: str, contributions: Mapping[str, Contribution], claims: Mapping[str, str | None]
    ) -> tuple[set[str], set[str]]:
        """The keys of those that are rejected, and of those that are pinned."""
        readings = {key: self._readings(one) for key, one in contributions.items()}
        rejected: set[str] = set()
        pinned: set[str] = set()
        for rule in self._under(fragment):
            meant = Said.of(rule.claim)
            exact = {key for key, said in readings.items() if any(one.repeats(meant) for one in said)}
            alike = {key for key, said in readings.items() if any(one.resembles(meant) for one in said)}
            judged = {key for key, claim in claims.items() if claim == rule.claim.id and key in readings}
            (pinned if rule.pins else rejected).update(exact | judged or alike)
        # A person's own correction is never taken for a repeat of what they rejected.
        for key, one in () if _RULES.has(self._state, fragment) else contributions.items():
            rules = self._under(digest(digest(one.namespace), sorted(readings[key][0].predicate)))
            covering = (self._meant(rule.claim, one) for rule in rules if not _is_news(one, rule.claim))
            if any(said.repeats(meant) for meant in covering for said in readings[key]):
                rejected.add(key)
        return rejected, pinned

    def _meant(self, reference: ClaimRef, beside: Contribution) -> Said:
        """What was rejected, of the entities that its subject and object have since been merged into."""
        meant, rank = Said.of(reference), beside.observation.rank
        subject_id, object_id = (
            one and self._entities.follow(one, rank) for one in (meant.subject_id, meant.object_id)
        )
        return replace(meant, subject_id=subject_id, object_id=object_id)

    def _under(self, label: str) -> Iterator[_Rule]:
        return filter(None, (_RULES.get(self._state, key) for key in keys_under(_INDEX, self._state, label)))

    def _readings(self, one: Contribution) -> list[Said]:
        """What it says, with its names resolved and as written. A symmetric relation reads both ways."""
        rank = one.observation.rank
        subject_id, subject = (
            self._entities.resolve(one.subject_name, rank) if one.subject_name else (None, one.subject)
        )
        object_id, target = self._entities.resolve(one.object_name, rank) if one.object_name else (None, one.object)
        target = target if one.predicate or target else one.raw_expression
        negated = one.observation.position.negated
        said = Said(stems(subject), stems(one.predicate), stems(target), subject_id, object_id, negated)
        # A later merge may have changed the names under which it was curated.
        as_written = replace(said, subject=stems(one.subject), object=stems(one.object) or said.object)
        readings = [said, as_written]
        if (kind := self._ontology.relations.get(one.relation or "")) and kind.symmetric:
            readings += [
                Said(each.object, each.predicate, each.subject, object_id, subject_id, negated) for each in readings
            ]
        return readings


def _rule_prefix(request: str) -> str:
    return request.replace("/", "-") + "-"


def _is_news(contribution: Contribution, reference: ClaimRef) -> bool:
    """Whether it tells of another time than the rejected claim: by a start of its own, or by being said anew later."""
    said_at, start = contribution.provenance.said_at, contribution.observation.position.start
    if not (reference.said_from or said_at) <= said_at <= (reference.said_until or said_at):
        return True
    if start is not None:
        return not (reference.valid_at and start == int(reference.valid_at.timestamp()))
    is_later = said_at - (reference.last_said or reference.said_from or said_at) > _SAME_OCCASION
    return is_later and quote_digest(contribution.provenance.entry) not in reference.quotes
