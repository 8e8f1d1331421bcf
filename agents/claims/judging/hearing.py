"""Has a fragment's new statements judged, and turns the verdicts into rulings."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from factmill.agents.claims.books.contributions import CONTRIBUTIONS, Contribution
from factmill.agents.claims.judging.candidates import Candidates
from factmill.agents.claims.judging.cases import Case, are_successive, as_pairs, in_order, repeats
from factmill.agents.claims.judging.lookahead import Heard
from factmill.agents.claims.judging.matcher import Matcher
from factmill.agents.claims.timelines.claim_state import CLAIM_STATES, OBSERVATIONS, claim_of, standing_of
from factmill.agents.claims.timelines.placing import Placing
from factmill.agents.claims.timelines.rulings import Rulings
from factmill.agents.core.contract import Step
from factmill.schemas.claims import Verdict

# A statement that was heard ahead is heard again only for a claim that it missed and that is this near the top.
_MUST_MEET = 2

Verdicts = list[tuple[Case, Verdict | None]]


@dataclass(frozen=True, slots=True)
class Hearing:
    step: Step
    candidates: Candidates
    matcher: Matcher
    rulings: Rulings
    placing: Placing
    heard_ahead: Heard
    # Is told of a request to forget, and of the statements that it names.
    take_back: Callable[[Case, Sequence[Case]], None]

    async def hear(self, cases: Sequence[Case], *, only_later: bool = False) -> None:
        """The judge is asked once at most. With `only_later` the statements meet only what was said after them."""
        verdicts: dict[str, Verdicts] = {}
        asked: list[tuple[Case, Case]] = []
        for case in cases:
            verdicts[case.key], others = await self._prepare(case, only_later=only_later)
            asked += ((case, other) for other in others)
            await self.step.pause()
        answers = await self.matcher.compare_all(as_pairs(asked), self.step.delivery.group_id)
        for (case, other), verdict in zip(asked, answers, strict=True):
            verdicts[case.key].append((other, verdict))
        for case in cases:
            if only_later:
                self._rule(case, [(other, verdict) for other, verdict in verdicts[case.key] if verdict != "same"])
            else:
                self._conclude(case, verdicts[case.key])

    async def _prepare(self, case: Case, *, only_later: bool) -> tuple[Verdicts, list[Case]]:
        """The verdicts that need no call, and the statements that the judge must still be shown."""
        state = self.step.state
        if not self.candidates.most:
            return [], []
        own = claim_of(state, case.key)
        found = await self.candidates.stored(state, case, may_store=True, own=own)
        scored = found.values()
        if only_later:
            return [], self.candidates.chosen(case, (one for one in scored if one[1].rank > case.rank))
        if case.contribution.forgets:
            said = ((score, one) for score, other in scored if (one := self._said_by(case, other)))
            return [], self.candidates.chosen(case, said)
        others = self.candidates.chosen(case, scored)
        verdicts: Verdicts = [(one, "same") for one in others if repeats(case.contribution, one.contribution)]
        if (ahead := self.heard_ahead.get(case.key)) is not None:
            verdicts += ((one, verdict) for other, verdict in ahead if (one := self._unchanged(other)))
            others = others[:_MUST_MEET]
        claims = {other.key: claim for claim, (_, other) in found.items()}
        met = {claims.get(other.key) or claim_of(state, other.key) for other, _ in verdicts}
        others = [other for other in others if claims[other.key] not in met]
        # What it was ruled to do before, and its own claim's other date, are not among the nearest claims.
        keys = [ruling.other for ruling in self.rulings.of(case.key) if ruling.is_active]
        shown = {other.key for other in others} | {other.key for other, _ in verdicts}
        further = filter(None, map(self._case, dict.fromkeys([*keys, *self._other_date(case, own)])))
        return verdicts, others + [one for one in further if one.key not in shown]

    def _case(self, key: str) -> Case | None:
        return Case(key, one) if (one := CONTRIBUTIONS.view(self.step.state, key)) else None

    def _unchanged(self, other: Case) -> Case | None:
        stored = self._case(other.key)
        return stored if stored and stored.contribution.text == other.contribution.text else None

    def _other_date(self, case: Case, claim: str | None) -> list[str]:
        """The statement that gives the claim its start, if this one gives another: it may be a correction."""
        state, start = self.step.state, case.contribution.observation.position.start
        stored = CLAIM_STATES.get(state, claim) if claim and start is not None else None
        if stored is None or stored.course.start == start:
            return []
        others = (key for _, key in reversed(stored.latest) if not key.startswith(case.fragment))
        dated = ((key, OBSERVATIONS.get(state, f"{stored.timeline}/{key}")) for key in others)
        return [key for key, one in dated if one and one.position.start == stored.course.start][:1]

    def _said_by(self, request: Case, other: Case) -> Case | None:
        """The last statement of the other's claim that the request's speaker made before it."""
        standing = standing_of(self.step.state, other.key)
        latest = reversed(standing.claim.latest) if standing and standing.claim else ()
        earlier = filter(None, (self._case(key) for rank, key in latest if rank < request.rank))
        author = request.contribution.observation.author
        return next((one for one in earlier if one.contribution.observation.author == author), None)

    def _conclude(self, case: Case, verdicts: Verdicts) -> None:
        # A verdict that could not be had leaves the statement due, so that a replay asks again.
        answered = {other.key for other, verdict in verdicts if verdict}
        if (stored := CONTRIBUTIONS.get(self.step.state, case.key)) and all(verdict for _, verdict in verdicts):
            stored.awaits_judge = False
            CONTRIBUTIONS.put(self.step.state, case.key, stored)
        if case.contribution.forgets:
            self.take_back(case, [other for other, verdict in verdicts if verdict in ("cancels", "same", "ends")])
            return
        for ruling in self.rulings.of(case.key):
            if ruling.is_active and ruling.other in answered:
                self.placing.overrule(case.key, ruling)
        self._rule(case, verdicts)

    def _rule(self, case: Case, verdicts: Verdicts) -> None:
        has_twin = False
        for other, verdict in verdicts:
            earlier, later = in_order(case, other)
            if not self._counts(verdict, case, other):
                continue
            if verdict == "same" and earlier.contribution.relation and later.contribution.relation:
                # Entities decide whether two relations are one. Under another name, one can still be ended.
                is_ending = later.contribution.observation.is_ending and not earlier.contribution.observation.is_ending
                verdict = "ends" if is_ending and not repeats(case.contribution, other.contribution) else None
            if verdict == "same":
                has_twin = has_twin or self._join(case, other)
            elif verdict and verdict != "different" and not self._are_namesakes(case.key, other.key):
                self.placing.rule(later.key, verdict, earlier.key)

    def _counts(self, verdict: Verdict | None, case: Case, other: Case) -> bool:
        """An exclusive relation's timeline orders its objects itself, and need only be told that two hold together."""
        kind = self.candidates.ontology.relations.get(case.contribution.relation or "")
        is_exclusive = kind is not None and kind.exclusive and kind.name == other.contribution.relation
        return is_exclusive if verdict == "narrows" else not (is_exclusive and are_successive(case, other))

    def _join(self, case: Case, other: Case) -> bool:
        ours, theirs = case.contribution, other.contribution
        a, b = ours.observation, theirs.observation
        # A sale is "the same" as owning no longer, and yet only one of the two is over.
        is_alike = (a.position.negated, a.is_ending) == (b.position.negated, b.is_ending) or repeats(ours, theirs)
        subjects = self._subjects(case.key, other.key)
        if not is_alike or (len(subjects) > 1 and not (ours.relation or theirs.relation)):
            return False
        if _structure(ours) <= _structure(theirs):
            self.placing.join(case.key, other.key)
        elif standing := standing_of(self.step.state, other.key):
            for _, key in standing.claim.latest if standing.claim else ():
                self.placing.join(key, case.key)
        return True

    def _subjects(self, *keys: str) -> set[str]:
        placed = (one.contribution.placed for key in keys if (one := self._case(key)))
        return {one.subject_id for one in placed if one and one.subject_id}

    def _are_namesakes(self, key: str, other_key: str) -> bool:
        """The judge sees only the name."""
        names = {one.contribution.subject for one in map(self._case, (key, other_key)) if one}
        return len(names) == 1 and len(self._subjects(key, other_key)) > 1


def _structure(statement: Contribution) -> int:
    """Free words follow an attribute or a relation, whose timeline knows what replaces it."""
    return 2 if statement.relation else 1 if statement.attribute else 0
