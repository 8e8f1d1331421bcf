"""Finds the ontology's relations in clauses.

Wording picks the candidates, so that the model is asked few questions, and only ones that it answers well.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import permutations

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.predicates import verb_group
from factmill.agents.backends.builtin.english.rendering import render
from factmill.agents.backends.builtin.english.stance import Stance, is_imagined
from factmill.agents.backends.builtin.english.words import Referent
from factmill.agents.backends.builtin.own_relations import OwnPhrase, root
from factmill.agents.backends.builtin.reading import Assertion
from factmill.agents.backends.builtin.relation_patterns import Phrasing, RelationPattern, patterns_of
from factmill.agents.backends.builtin.shapes import ClauseShape
from factmill.agents.backends.local.entailment import Entailment
from factmill.schemas import Ontology, RelationType

_CHANCE_OF_KNOWN_WORDING = 0.9
# The least chance of "yes" when the clause has one of the relation's words, and when it has none.
_WITH_CUE, _WITHOUT_CUE = 0.8, 0.95
_PAIRS_PER_CLAUSE, _QUESTIONS_PER_CLAUSE = 120, 12
# A run of more names than this, with no verb, is a list and relates none of them.
_LONGEST_LIST = 12
_LONGEST_TERM_OF_OFFICE = 20
_QUALIFIERS = lexicon.word_set("not never no longer anymore maybe perhaps probably possibly")


@dataclass(slots=True)
class Found:
    kind: RelationType
    source: Referent
    target: Referent
    assertion: Assertion
    stance: Stance
    # Set when the clause takes the relation for granted, as in "my brother Paul": the span of those words.
    aside: tuple[int, int] | None = None
    chance: float = _CHANCE_OF_KNOWN_WORDING
    ends: bool = False
    # What the model must agree to, if anything, and how firmly.
    question: str | None = None
    least: float = _WITH_CUE
    # Candidates with the same key compete, and the likeliest wins.
    rivalry: object = None
    # How many words apart its two ends stand.
    distance: int = 0
    # The stems of words that only state this relation.
    own_words: frozenset[str] = frozenset()


class RelationFinder:
    def __init__(self, ontology: Ontology, value_types: Collection[str]) -> None:
        self._kinds = [
            (kind, patterns_of(kind), OwnPhrase(kind, ontology, value_types)) for kind in ontology.relation_types
        ]

    def owners_of(self, value_type: str | None) -> set[str]:
        """The entity types that have a value of this type."""
        kinds = (kind for kind, _, phrase in self._kinds if phrase.takes_value and value_type in kind.range)
        return {name for kind in kinds for name in kind.domain}

    def find(self, assertions: Sequence[Assertion], types: Mapping[Referent, str], model: Entailment) -> list[Found]:
        candidates = [found for assertion in assertions for found in self._candidates(assertion, types)]
        # What two speakers loosely say of "you" and "me" is about their talk.
        candidates = [one for one in candidates if not (one.question and one.source.speaks and one.target.speaks)]
        doubtful = [found for found in candidates if found.question]
        chances = model.entails([(_premise(found), found.question or "") for found in doubtful])
        for found, chance in zip(doubtful, chances, strict=True):
            found.chance = chance
        likely = [found for found in candidates if not found.question or found.chance >= found.least]
        return _best(_best(likely, by_rivalry=True), by_rivalry=False)

    def _candidates(self, assertion: Assertion, types: Mapping[Referent, str]) -> list[Found]:
        clause = assertion.clause
        places = {referent: at for at, word in reversed(list(enumerate(clause.words))) for referent in word.referents}
        present = sorted((referent for referent in places if referent in types), key=places.__getitem__)
        if len(present) > _LONGEST_LIST and not clause.has_verb:
            return []
        subjects = {referent for word in clause.subject_words for referent in word.referents}
        # The subject's pairs first, then the nearest.
        pairs = sorted(
            permutations(present, 2), key=lambda p: (subjects.isdisjoint(p), abs(places[p[0]] - places[p[1]]))
        )
        verb = "".join(word.low for word in verb_group(clause)[-1:])
        worded: list[Found] = []
        guessed: list[Found] = []
        for source, target in pairs[:_PAIRS_PER_CLAUSE]:
            shapes = ClauseShape(clause, source, target), ClauseShape(clause, target, source)
            for kind, patterns, phrase in self._kinds:
                if not kind.allows(types[source], types[target]):
                    continue
                found = Found(kind, source, target, assertion, assertion.stance)
                if any(_is_worded(found, known, inverse, shapes[inverse]) for known, inverse in patterns):
                    worded.append(found)
                elif not (patterns or assertion.stance.is_unreal) and not is_imagined(
                    shapes[0].tokens[: max(map(shapes[0].tokens.index, "AB"))]
                ):
                    verdict, found.own_words = phrase.read(shapes[0].tokens, verb), phrase.words
                    if verdict in ("holds", "ends"):
                        found.ends = verdict == "ends"
                        found.rivalry = (id(assertion), kind.name, target)
                        found.distance = abs(places[source] - places[target])
                        worded.append(found)
                    elif verdict == "unknown" and _is_worth_asking(found, phrase, shapes[0], subjects):
                        guessed.append(found)
        settled = [{found.source, found.target} for found in worded if not found.question]
        # A verb that states one of the ontology's own relations is not also a loose way to state another.
        is_explained = any(found.own_words for found in worded)
        guessed = [
            found
            for found in guessed
            if found.least == _WITH_CUE or not (is_explained or {found.source, found.target} in settled)
        ]
        doubtful = sorted((found for found in (*worded, *guessed) if found.question), key=lambda found: found.least)
        return [found for found in worded if not found.question] + doubtful[:_QUESTIONS_PER_CLAUSE]


def _is_worded(found: Found, known: RelationPattern, inverse: bool, shape: ClauseShape) -> bool:
    """Whether the clause has one of the pattern's wordings. If so, `found` is filled in."""
    a, b = (found.target, found.source) if inverse else (found.source, found.target)
    suitable = [w for w in known.wordings if a.label in w.a and b.label in w.b and w.suits(b.name, shape.text)]
    attempts = [(w, w.tight, None) for w in suitable if not w.least] + [(w, w.loose, w.ask) for w in suitable if w.ask]
    for wording, pattern, ask in attempts:
        if (match := pattern.search(shape.text)) and _takes_stance(found, wording, match, shape.words_of(match)):
            found.ends, found.least = wording.ends, wording.least or _WITH_CUE
            found.rivalry = (found.kind.name, a) if known.single else None
            found.question = ask and b.name.join(part.replace("{a}", a.name) for part in ask.split("{b}"))
            return True
    return False


def _takes_stance(found: Found, wording: Phrasing, match: re.Match[str], covered: range) -> bool:
    """Narrows the clause's stance to the matched words. False if they state nothing real."""
    clause, tokens = found.assertion.clause, match[0].split()
    if wording.lifespan:
        dates = [word.text for word in clause.words[covered.start : covered.stop + 3] if word.label == "TIME"]
        if (
            len(dates) == 2
            and all(map(str.isdigit, dates))
            and int(dates[1]) - int(dates[0]) <= _LONGEST_TERM_OF_OFFICE
        ):
            return False
    if clause.verb not in covered and tokens[1] in ("'s", "in", "over", ",", "(", "-"):
        # What a rumour or a denial takes for granted is no surer than the rest of it, unless it is the speaker's own.
        is_own = any(referent.speaks for referent in (found.source, found.target))
        found.stance = (
            Stance() if is_own or not found.stance.hedged else replace(found.stance, negated=False, ended=False)
        )
        found.aside = (clause.words[covered[0]].start, clause.words[covered[-1]].end)
        return True
    if found.stance.is_unreal or is_imagined(match.string[: match.end()].split()[-max(len(tokens), 12) :]):
        return False
    if clause.verb not in covered:
        found.stance = replace(found.stance, negated="not" in tokens or "never" in tokens, ended=False)
    return True


def _is_worth_asking(found: Found, phrase: OwnPhrase, shape: ClauseShape, subjects: set[Referent]) -> bool:
    """For a relation with no known pattern, whose own phrase is the question."""
    tokens = shape.tokens
    if any(word.low in ("you", "your") for word in found.assertion.clause.words):
        # Mostly compliments and thanks, which a vague phrase such as "supports" would fit.
        return False
    first, last = sorted((tokens.index("A"), tokens.index("B")))
    if tokens[first + 1 : last] in (["and"], [","]) or (found.target.label == "NUM" and phrase.takes_value):
        return False
    is_typed = bool(found.kind.domain and found.kind.range)
    near = tokens[max(0, first - 3) : last + 4] if is_typed else tokens[first:last]
    has_cue = tokens[last - 1] in phrase.cues or any(
        root(t) in phrase.cues for t in near if t not in lexicon.FUNCTION_WORDS
    )
    if not is_typed:
        # Anything can fill such a relation, so the clause must come close to its phrase.
        has_cue = has_cue and tokens[first] == "A" and phrase.links <= set(near)
        # "Is about" has no word of its own, so nothing else may stand between the two.
        has_cue = has_cue and (bool(phrase.cues - lexicon.FUNCTION_WORDS) or last - first <= 4)
    found.question = found.kind.sentence(found.source.name, found.target.name)
    found.least = _WITH_CUE if has_cue else _WITHOUT_CUE
    found.rivalry = (id(found.assertion), frozenset((found.source, found.target)), found.kind.name * has_cue)
    # Without a cue or types to go by, a small model agrees to nearly anything vague.
    is_narrow = is_typed and not subjects.isdisjoint((found.source, found.target))
    is_plain = not found.stance.negated and "NORP" not in (found.source.label, found.target.label)
    return has_cue or (is_narrow and is_plain)


def _premise(found: Found) -> str:
    """The clause said plainly, since a denial or a doubt is reported beside the relation and not instead of it."""
    words = found.assertion.clause.words
    if found.stance != Stance():
        words = [word for word in words if word.low not in _QUALIFIERS]
    return render(words) + "."


def _best(candidates: Sequence[Found], *, by_rivalry: bool) -> list[Found]:
    """One of each set of rivals, or of each set that says the same."""
    groups: dict[object, list[Found]] = defaultdict(list)
    for found in candidates:
        pair = frozenset((found.source, found.target)) if found.kind.symmetric else (found.source, found.target)
        meaning = (found.kind.name, pair, found.ends or found.stance.ended, found.stance.negated)
        groups[(found.rivalry or id(found)) if by_rivalry else meaning].append(found)
    return [
        max(group, key=lambda found: (not found.question, not found.aside, found.chance, -found.distance))
        for group in groups.values()
    ]
