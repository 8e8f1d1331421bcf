"""Chooses the clauses of a turn that make claims: those that are whole, can be understood, and are worth keeping."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from factmill.agents.backends.builtin.claims import Proposition, joined_words, propose
from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern, supplied
from factmill.agents.backends.builtin.english.predicates import verb_group, with_predicate
from factmill.agents.backends.builtin.english.rendering import render
from factmill.agents.backends.builtin.english.tidying import tidied
from factmill.agents.backends.builtin.english.words import Referent, Word
from factmill.agents.backends.builtin.reading import Assertion, Reading
from factmill.agents.backends.builtin.wholeness import POINTERS, is_whole

# The least salience of a claim, in log-odds. A turn of one or two sentences was most likely sent for what it says.
_IN_CHAT, _IN_A_NOTE, _IN_A_DOCUMENT = 0.3, -1.5, -4.0
# The same for a clause that only adds to a claim.
_AS_AN_ADDITION = -3.5
# What it counts for in chat that a clause answers a question, tells of nobody in particular, only praises something,
# or points at something that it does not name.
_ANSWERS, _IMPERSONAL, _MERE_PRAISE, _VAGUE = 3.0, -0.8, -1.5, -1.2
# The same for a courtesy: "I will let you know", "your support means a lot".
_COURTESY = -3.0
# The same for one about someone known that points at something unknown: "I take them to the park twice a week".
_DESPITE_A_GAP = 2.5
# The most words of a claim that takes in another clause.
_LONGEST_JOINED = 45

_SHOWN = WordPattern(
    r"(?:its|his|her|their) names? (?:is|are) |(?:it|this|that|they|these|those) (?:is|are|was|"
    r"were) ~(?:(?:called|named) |(?=(?:my|our) (?!(?:_ )?way )|"
    r"an? (?:_ ){0,6}(?:PER|ORG|LOC|MISC|i|my) ))"
)
_DONE_TO_IT = WordPattern(
    r"(?P<verb>~(?:\w+ed|bought|got|made|took|found|saw|wrote) )(?:it|this) (?=(?:in|at|from|for|on) )"
)
_POINTED_OUT = WordPattern(r"(?:check out|(?:(?:take|have) a )?look at|here is|here are) (?=(?:my|our) (?!pic|photo))")
_TO_THE_LISTENER = WordPattern(
    r"(?:let|keep|send|show) you |your (?:kind )?(?:words|support|help|advice|offer|encouragement) |i am ~glad "
)
_PICTURE = WordPattern(
    r"(?:(?:here|this|that) is|check out|look at) (?:an?|this|the) (?:_ )?(?:pic|picture|photo) (?=(?:of|from) )"
)
_POINTS = WordPattern(r"(?:that|those) _ $|like (?:this|that) ")
_DUMMY_IT = WordPattern(
    r"it (?:is|was|has been|can be) ~(?:not )?(?!an? |the |like )[a-z]+ (?:for me )?(?:(?!during )\w+ing|to) "
)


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
        self._salience = salience
        self._is_chat = reading.sentences > 2 and not is_document
        self._least = _IN_A_DOCUMENT if is_document else _IN_CHAT if self._is_chat else _IN_A_NOTE

    def select(self, is_covered: Callable[[Assertion], bool]) -> list[tuple[Assertion, Proposition]]:
        """`is_covered` tells the clauses that say no more than their relations."""
        claims: list[_Candidate] = []
        is_adjacent = False
        for assertion in self._reading.assertions:
            if is_covered(assertion):
                is_adjacent = False
            elif candidate := self._candidate(assertion):
                if is_adjacent and self._belong_together(claims[-1], candidate):
                    claims[-1] = _joined(claims[-1], candidate)
                elif alone := self._alone(candidate):
                    claims.append(alone)
                    is_adjacent = True
        return [(each.assertion, each.proposition) for each in claims if each.salience >= self._least]

    def _candidate(self, assertion: Assertion) -> _Candidate | None:
        if (shown := _PICTURE.match(assertion.clause.words)) and self._reading.speaker.named:
            assertion = replace(
                assertion, clause=_by_speaker("shared a picture", shown.rest, assertion.clause, self._reading.speaker)
            )
        elif (shown := _POINTED_OUT.match(assertion.clause.words)) and self._reading.speaker.named:
            assertion = replace(
                assertion, clause=_by_speaker("showed", shown.rest, assertion.clause, self._reading.speaker)
            )
        if not assertion.clause.has_verb:
            return None
        clause, proposition = tidied(assertion.clause), propose(assertion)
        if assertion.is_deliberate or proposition.attribute:
            return _Candidate(assertion, proposition, math.inf)
        if not is_whole(clause, self._reading):
            return None
        salience, leans = self._salience(_as_spoken(clause, self._reading)), _leans(clause)
        salience += _ANSWERS * (self._reading.was_asked and assertion.sentence < 4)
        if self._is_chat and not leans:
            salience += _IMPERSONAL * (not _is_personal(clause)) + _MERE_PRAISE * _is_praise(clause)
            salience += _VAGUE * _is_vague(clause) + _COURTESY * bool(_TO_THE_LISTENER.search(clause.words))
        return _Candidate(assertion, proposition, salience, leans)

    def _belong_together(self, first: _Candidate, second: _Candidate) -> bool:
        """Two clauses that each make a claim stay apart. One claim has one stance, so both must be plain."""
        one, other = first.assertion, second.assertion
        if one.stance.negated or any(each.stance.hedged or each.stance.ended for each in (one, other)):
            return False
        weaker, stronger = sorted((first.salience, second.salience))
        if stronger == math.inf or len(first.proposition.words) + len(second.proposition.words) > _LONGEST_JOINED:
            return False
        if second.leans or (self._is_chat and _is_definite(other.clause)):
            # "It was blue" says more of the same thing, while "I need that" is only a reaction.
            is_reaction = any(referent.speaks for word in other.clause.subject_words for referent in word.referents)
            return other.sentence - one.sentence <= 1 and second.salience >= (
                _IN_CHAT if is_reaction else _AS_AN_ADDITION
            )
        is_linked = other.sentence == one.sentence and other.start >= one.start
        # The sentences of an answer are about one thing.
        if self._reading.was_asked and other.sentence == one.sentence + 1 and weaker >= _IN_A_NOTE:
            is_linked = True
        return self._is_chat and is_linked and _AS_AN_ADDITION <= weaker < self._least <= stronger

    def _alone(self, candidate: _Candidate) -> _Candidate | None:
        if not candidate.leans:
            return candidate
        said = tidied(candidate.assertion.clause)
        clause = _standing_alone(said, self._reading.speaker)
        if not clause and candidate.salience >= _DESPITE_A_GAP and said.subject_words[0].referents:
            return candidate
        if not clause or candidate.salience < _IN_CHAT:
            return None
        return _Candidate(candidate.assertion, propose(replace(candidate.assertion, clause=clause)), candidate.salience)


def _joined(first: _Candidate, second: _Candidate) -> _Candidate:
    """The clause that is worth more gives the claim its triple and its dates, unless it cannot stand alone."""
    main = (
        first if second.leans or _is_definite(second.assertion.clause) or first.salience >= second.salience else second
    )
    end, sentence = second.assertion.end, second.assertion.sentence
    assertion = replace(main.assertion, start=first.assertion.start, end=end, sentence=sentence)
    words = joined_words(first.proposition.words, second.proposition.words, second.assertion.clause.link)
    return _Candidate(assertion, replace(main.proposition, words=words), max(first.salience, second.salience))


def _is_definite(clause: Clause) -> bool:
    """Whether its subject is known only from what came before, as in "The view was grand"."""
    lows = [word.low for word in clause.subject_words]
    return "the" in lows[:2] and not any(word.is_thing for word in clause.subject_words)


def _is_vague(clause: Clause) -> bool:
    """As in "The smell was lovely" and "I love that world"."""
    return not _is_specific(clause) and (
        _is_definite(clause)
        or bool(_POINTS.search(clause.words))
        or any(word.kind == "pronoun" and not word.referents for word in clause.words[clause.verb :])
    )


def _is_praise(clause: Clause) -> bool:
    """As in "Lisbon sounds great", which says nothing of the speaker."""
    predicate = clause.words[clause.verb :]
    is_linked = lexicon.lemma(predicate[0].low) in ("be", "look", "sound", "seem")
    is_own = any(referent.speaks for word in clause.words for referent in word.referents)
    return is_linked and not is_own and any(word.low in lexicon.PRAISE for word in predicate[1:5])


def _is_personal(clause: Clause) -> bool:
    """Whether it tells of someone or something in particular, other than its listener."""
    is_about_listener = any(word.low in ("you", "your") for word in clause.words)
    return not is_about_listener and any(word.is_thing for word in clause.words)


def _is_specific(clause: Clause) -> bool:
    return any(word.kind == "name" and not word.referents[0].speaks for word in clause.words)


def _as_spoken(clause: Clause, reading: Reading) -> str:
    """In the first person, with names for "he" and "it". What an assistant says of "you" is judged as the user's."""
    swaps = {"you": "I", "your": "my"} if reading.speaker.role != "user" and clause.words[0].low != "i" else {}

    def spoken(word: Word) -> str:
        is_third = word.low in ("he", "she", "it", "they", "him", "them") and word.referents
        if is_third and not word.referents[0].named:
            return re.sub(r"^.*'s ", "my ", word.referents[0].name)
        return render([word]) if is_third else swaps.get(word.low, word.text)

    return "".join(" " * word.spaced + spoken(word) for word in clause.words).strip()


def _leans(clause: Clause) -> bool:
    """Whether it points at something that it does not name."""
    subject, after = clause.subject_words, clause.words[clause.verb + len(verb_group(clause)) :]
    if _DUMMY_IT.match(clause.words[clause.subject :]):
        subject, after = [], after[2:]
    if subject and subject[0].low in POINTERS and (len(subject) == 1 or not _is_specific(clause)):
        return True
    if after and after[0].low == "there" and not after[0].referents and not any(word.is_thing for word in after):
        return True
    if [word.low for word in after] in (["that"], ["this"], ["one"], ["so"]):
        return True
    return any(word.kind == "pronoun" and not word.referents for word in (*subject, *after[:3]))


def _by_speaker(action: str, rest: Sequence[Word], clause: Clause, speaker: Referent) -> Clause:
    me = Word("I", clause.start, clause.end, kind="pronoun", referents=(speaker,), low="i")
    return Clause([me, *supplied(action, me), *rest], 0, 1, clause.start, clause.end)


def _standing_alone(clause: Clause, speaker: Referent) -> Clause | None:
    """Words a clause so that it needs no antecedent, which is often a picture that we cannot see."""
    words = clause.words[clause.subject :]
    is_reaction = any(word.low in ("you", "your") for word in words)
    if (shown := _SHOWN.match(words)) and speaker.named and not is_reaction:
        return _by_speaker("mentioned", shown.rest, clause, speaker)
    if (done := _DONE_TO_IT.match(clause.words[clause.verb :])) and words[0].referents:
        return with_predicate(clause, [*done["verb"], *supplied("something", words[0]), *done.rest])
    return None
