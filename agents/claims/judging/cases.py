"""A statement as it comes before the judge, and which pairs of statements need a verdict."""

from collections.abc import Iterable
from datetime import UTC

from msgspec import Struct

from factmill.agents.claims.books.contributions import Contribution
from factmill.agents.claims.books.words import word_set, words
from factmill.agents.claims.judging.judge import Circumstances, Told
from factmill.agents.claims.timelines.intervals import moment
from factmill.schemas import Ontology
from factmill.schemas.extraction import Status

_DATE_LENGTHS = {"year": 4, "month": 7}


class Case(Struct, frozen=True, gc=False):
    key: str
    contribution: Contribution

    @property
    def rank(self) -> str:
        return self.contribution.observation.rank

    @property
    def fragment(self) -> str:
        return self.key.partition("/")[0]

    @property
    def wording(self) -> tuple[str, str, int | None]:
        """Equal for statements of which the judge need see only one."""
        position = self.contribution.observation.position
        return self.contribution.text, position.side, position.start

    @property
    def told(self) -> Told:
        one = self.contribution
        position, source = one.observation.position, one.provenance
        at = position.end if position.start is None else position.start
        about = Circumstances(
            status=_status(one),
            quote=one.quote or " ".join(evidence.quote for evidence in source.evidence),
            speaker=source.speaker or source.role,
            said=source.said_at.astimezone(UTC).date(),
            when="" if at is None else moment(at).isoformat()[: _DATE_LENGTHS.get(position.precision, 10)],
            subject=one.subject,
            predicate=one.predicate,
            object=one.object,
            kind=one.relation or one.claim_type,
        )
        return Told(one.text, about)


def in_order(a: Case, b: Case) -> tuple[Case, Case]:
    """Of two statements of one moment, one that ends or denies comes second."""
    ours, theirs = a.contribution.observation, b.contribution.observation
    if ours.is_after(theirs) == theirs.is_after(ours):
        undoes = [one.is_ending or one.position.negated for one in (ours, theirs)]
        if undoes[0] != undoes[1]:
            return (b, a) if undoes[0] else (a, b)
    return (a, b) if a.rank < b.rank else (b, a)


def as_pairs(meetings: Iterable[tuple[Case, Case]]) -> list[tuple[Told, Told]]:
    """As the judge is shown them. A statement is in many pairs, and is put into words once."""
    ordered = [in_order(*pair) for pair in meetings]
    # Not by key, which two revisions of a statement share.
    cases = {id(case.contribution): case for pair in ordered for case in pair}
    told = {number: case.told for number, case in cases.items()}
    return [(told[id(first.contribution)], told[id(second.contribution)]) for first, second in ordered]


def repeats(a: Contribution, b: Contribution) -> bool:
    """Whether they have the same words and no two dates, which takes no judge to see."""
    if a.relation != b.relation or word_set(a.text) != word_set(b.text):
        return False
    starts = {a.observation.position.start, b.observation.position.start} - {None}
    return words(a.text) == words(b.text) and len(starts) < 2


def may_bear_on(a: Case, b: Case, ontology: Ontology) -> bool:
    """False where fields already say all there is: two values of one attribute, or the employers of two people."""
    ours, theirs = a.contribution, b.contribution
    if a.fragment == b.fragment:
        return False
    if not ((ours.relation and theirs.relation) or (ours.attribute and theirs.attribute)):
        return True
    same_subject, same_object = _overlap(ours.subject, theirs.subject), _overlap(ours.object, theirs.object)
    if ours.relation != theirs.relation:
        return same_subject and same_object
    kind = ontology.relations.get(ours.relation or "")
    is_exclusive = kind.exclusive if kind else bool(ours.attribute) and ours.attribute == theirs.attribute
    if not is_exclusive:
        return bool(ours.attribute) or same_subject
    return same_subject if ours.relation else not are_successive(a, b)


def are_successive(a: Case, b: Case) -> bool:
    """Whether they give one subject two values, one after the other. A timeline puts such values in order by itself."""
    ours, theirs = a.contribution, b.contribution
    first, second = ours.observation, theirs.observation
    has_order = first.is_after(second) != second.is_after(first)
    is_plan = first.position.planned or second.position.planned
    is_alike = (ours.subject, ours.relation, ours.attribute) == (theirs.subject, theirs.relation, theirs.attribute)
    return is_alike and has_order and not (is_plan or _overlap(ours.object, theirs.object))


def _overlap(name: str, other: str) -> bool:
    """Whether one may be a shorter form of the other."""
    ours, theirs = word_set(name), word_set(other)
    return ours <= theirs or theirs <= ours


def _status(one: Contribution) -> Status:
    position = one.observation.position
    if one.forgets:
        return "forget"
    if one.modality not in ("asserted", "planned"):
        return one.modality
    if position.planned:
        return "cancelled" if position.negated else "planned"
    if one.observation.is_ending:
        return "no longer"
    return "false" if position.negated else "unsure" if position.hedged else "true"
