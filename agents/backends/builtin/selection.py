"""Chooses the clauses of a turn that make claims: those that are whole, can be understood, and are worth keeping."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

from factmill.agents.backends.builtin import filler
from factmill.agents.backends.builtin.claims import Proposition, joined_words, propose
from factmill.agents.backends.builtin.english.rendering import render
from factmill.agents.backends.builtin.english.tidying import tidied
from factmill.agents.backends.builtin.english.words import Word
from factmill.agents.backends.builtin.reading import Assertion, Reading
from factmill.agents.backends.builtin.replies import reply_with_question
from factmill.agents.backends.builtin.rewording import as_shown, only_shows, standing_alone
from factmill.agents.backends.builtin.wholeness import is_whole

# The least salience of a claim, in log-odds. A turn of one or two sentences was most likely sent for what it says.
_IN_CHAT, _IN_A_NOTE, _IN_A_DOCUMENT = -0.4, -1.5, -4.0
# The same for a clause that only adds to a claim, and for one that does so from the next sentence.
_AS_AN_ADDITION, _FROM_THE_NEXT = -6.5, -4.5
# The same for one about someone known that points at something unknown: "I take them to the park twice a week".
_DESPITE_A_GAP = 2.5
# Below this, an event or a remark is added to its neighbour if it can be, and does not make a claim of its own.
_STANDS_WELL = 2.0
# What it counts for that a clause answers a question.
_ANSWERS = 3.5
# The same for one that names something of the speaker's, in a note or a short turn to an assistant.
_NOTED = 2.0
# Between people, a clause needs only this much, because its claim is judged again as it finally reads.
_FOR_A_SECOND_LOOK = -2.0
# What it then costs a claim to point at something unknown.
_UNEXPLAINED = -2.5
# The most words of a claim that takes in another clause.
_LONGEST_JOINED = 50


@dataclass(slots=True)
class _Candidate:
    assertion: Assertion
    proposition: Proposition
    salience: float
    # Whether it points at something that only the clause before can explain.
    leans: bool = False


class Selector:
    """Chooses among one turn's clauses."""

    def __init__(self, reading: Reading, salience: Callable[[str], float], *, is_document: bool) -> None:
        self._reading = reading
        # A claim that was joined to no other reads as its clause did, and need not be embedded again.
        self._salience = cache(salience)
        self._is_chat = reading.sentences > 2 and not is_document
        self._enough = _IN_A_DOCUMENT if is_document else _IN_CHAT if self._is_chat else _IN_A_NOTE
        self._looks_twice = reading.is_among_people and not is_document
        self._least = _FOR_A_SECOND_LOOK if self._looks_twice else self._enough

    def select(self, is_covered: Callable[[Assertion], bool]) -> list[tuple[Assertion, Proposition]]:
        """`is_covered` tells the clauses that say no more than their relations."""
        claims: list[_Candidate] = []
        covered: list[Assertion] = []
        is_adjacent = False
        for assertion in self._reading.assertions:
            if is_covered(assertion):
                covered.append(assertion)
                is_adjacent = False
            elif candidate := self._candidate(assertion):
                if is_adjacent and self._belong_together(claims[-1], candidate):
                    claims[-1] = _joined(claims[-1], candidate)
                elif alone := self._alone(candidate):
                    claims.append(alone)
                    is_adjacent = True
            elif any(word.is_thing for word in assertion.clause.words) and assertion.clause.has_verb:
                # What follows may speak of the clause that was dropped.
                is_adjacent = False
        claims = [each for each in claims if each.salience >= self._least]
        if self._looks_twice:
            claims = self._without_vague(claims)
        chosen = [(each.assertion, each.proposition) for each in claims]
        stated = [*(assertion for assertion, _ in chosen), *covered]
        if reply := reply_with_question(self._reading, stated, self._salience):
            chosen.insert(0, (reply, propose(reply)))
        return chosen

    def _without_vague(self, claims: list[_Candidate]) -> list[_Candidate]:
        """A claim that says too little as it finally reads joins a neighbour that explains it, or else goes."""
        kept: list[_Candidate] = []
        waiting: _Candidate | None = None
        for claim in claims:
            if waiting and _can_join(waiting, claim):
                claim = _joined(replace(waiting, salience=-math.inf), claim)
            waiting = None
            if self._is_clear(claim):
                kept.append(claim)
            elif only_shows(claim.assertion.clause):
                continue
            elif kept and _can_join(kept[-1], claim):
                kept[-1] = _joined(kept[-1], replace(claim, salience=-math.inf))
            else:
                waiting = claim
        return kept

    def _is_clear(self, claim: _Candidate) -> bool:
        if claim.salience == math.inf:
            return True
        worth = self._salience(_as_spoken(claim.proposition.words, self._reading))
        worth += _UNEXPLAINED * (claim.leans or only_shows(claim.assertion.clause))
        return worth >= self._enough

    def _candidate(self, assertion: Assertion) -> _Candidate | None:
        assertion = replace(assertion, clause=as_shown(assertion.clause, self._reading.speaker))
        if not assertion.clause.has_verb:
            return None
        clause, proposition = tidied(assertion.clause), propose(assertion)
        if proposition.attribute and proposition.subject == proposition.object:
            return None
        if assertion.is_deliberate or proposition.attribute:
            return _Candidate(assertion, proposition, math.inf)
        if not is_whole(clause, self._reading):
            return None
        if self._reading.speaker.role == "user" and filler.is_about_anyone(clause, is_chat=self._is_chat):
            return None
        salience, leans = self._salience(_as_spoken(clause.words, self._reading)), filler.leans(clause)
        salience += _ANSWERS * (self._reading.was_asked and assertion.sentence < 4)
        if (self._is_chat or self._reading.is_among_people) and not leans:
            salience += filler.penalty(clause)
        elif not leans and filler.is_concrete(clause):
            salience += _NOTED
        return _Candidate(assertion, proposition, salience, leans)

    def _belong_together(self, first: _Candidate, second: _Candidate) -> bool:
        """Two clauses that each make a claim stay apart."""
        one, other = first.assertion, second.assertion
        if not _can_join(first, second):
            return False
        weaker, stronger = sorted((first.salience, second.salience))
        is_worded = first.salience >= _AS_AN_ADDITION
        if second.leans or (self._is_chat and is_worded and filler.is_definite(other.clause)):
            # "It was blue" says more of the same thing, while "I need that" is only a reaction.
            is_reaction = filler.has_a_speaker(other.clause.subject_words)
            least = _IN_CHAT if is_reaction else _AS_AN_ADDITION
            return other.sentence - one.sentence <= 1 and second.salience >= least
        if any(only_shows(each.clause) for each in (one, other)):
            return False
        is_linked = other.sentence == one.sentence and other.start >= one.start
        # The sentences of an answer are about one thing.
        if other.sentence == one.sentence + 1 and weaker >= (_IN_A_NOTE if self._reading.was_asked else _FROM_THE_NEXT):
            is_linked = True
        # A state may end or be denied later, and that needs a claim of its own.
        lesser = (first if first.salience <= second.salience else second).proposition
        limit = self._least if lesser.is_anchored and lesser.claim_type == "Fact" else _STANDS_WELL
        return self._is_chat and is_linked and _AS_AN_ADDITION <= weaker < limit and self._least <= stronger

    def _alone(self, candidate: _Candidate) -> _Candidate | None:
        if not candidate.leans:
            return candidate
        said = tidied(candidate.assertion.clause)
        clause = standing_alone(said, self._reading.speaker)
        if not clause and candidate.salience >= _DESPITE_A_GAP and filler.has_known_subject(said):
            return candidate
        if not clause or candidate.salience < _IN_CHAT:
            return None
        return _Candidate(candidate.assertion, propose(replace(candidate.assertion, clause=clause)), candidate.salience)


def _can_join(first: _Candidate, second: _Candidate) -> bool:
    """One claim has one stance, so both must be plain."""
    one, other = first.assertion, second.assertion
    if one.stance.negated or any(each.stance.hedged or each.stance.ended for each in (one, other)):
        return False
    is_short = len(first.proposition.words) + len(second.proposition.words) <= _LONGEST_JOINED
    return is_short and other.sentence - one.sentence <= 2 and math.inf not in (first.salience, second.salience)


def _joined(first: _Candidate, second: _Candidate) -> _Candidate:
    """The clause that is worth more gives the claim its triple and its dates, unless it cannot stand alone."""
    main = (
        first
        if second.leans or filler.is_definite(second.assertion.clause) or first.salience >= second.salience
        else second
    )
    end, sentence = second.assertion.end, second.assertion.sentence
    assertion = replace(main.assertion, start=first.assertion.start, end=end, sentence=sentence)
    words = joined_words(first.proposition.words, second.proposition.words, second.assertion.clause.link)
    return _Candidate(
        assertion, replace(main.proposition, words=words), max(first.salience, second.salience), first.leans
    )


def _as_spoken(words: Sequence[Word], reading: Reading) -> str:
    """In the first person, with names for "he" and "it". What an assistant says of "you" is judged as the user's."""
    swaps = {"you": "I", "your": "my"} if reading.speaker.role != "user" and words[0].low != "i" else {}

    def spoken(word: Word) -> str:
        is_third = word.low in ("he", "she", "it", "they", "him", "them") and word.referents
        if is_third and not word.referents[0].named:
            return re.sub(r"^.*'s ", "my ", word.referents[0].name)
        return render([word]) if is_third else swaps.get(word.low, word.text)

    return "".join(" " * word.spaced + spoken(word) for word in words).strip()
