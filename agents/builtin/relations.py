"""Finds the ontology's relations in clauses.

Wording picks the candidates, so that the model is asked few questions, and only ones that it answers well.
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import permutations

from factmill.agents.builtin.english import lexicon
from factmill.agents.builtin.english.stance import is_imagined
from factmill.agents.builtin.english.words import Referent, Word, is_possessive, render
from factmill.agents.builtin.entailment import Entailment
from factmill.agents.builtin.reading import Assertion
from factmill.agents.builtin.senses import Sense, Wording, senses_of
from factmill.schemas import Ontology, RelationType

_LETTERS = {"PER": "P", "ORG": "O", "LOC": "L", "NORP": "J", "MISC": "M", "TERM": "M", "TIME": "T", "NUM": "N"}
_PLAIN_WORDING = 0.9
# The least chance of "yes" when the clause has one of the relation's words, and when it has none.
_WITH_CUE, _WITHOUT_CUE = 0.8, 0.95
_PAIRS_PER_CLAUSE, _QUESTIONS_PER_CLAUSE = 120, 16
_LONGEST_TERM_OF_OFFICE = 20


@dataclass(slots=True)
class Found:
    kind: RelationType
    source: Referent
    target: Referent
    assertion: Assertion
    chance: float = _PLAIN_WORDING
    ends: bool = False
    # What the model must agree to, if anything, and how firmly.
    question: str | None = None
    least: float = _WITH_CUE
    # Candidates with the same key compete, and the likeliest wins.
    rivalry: object = None


class RelationFinder:
    def __init__(self, ontology: Ontology) -> None:
        self._kinds = [(kind, senses_of(kind), _cues(kind)) for kind in ontology.relation_types]

    def find(self, assertions: Sequence[Assertion], types: Mapping[Referent, str], model: Entailment) -> list[Found]:
        candidates = [found for assertion in assertions for found in self._candidates(assertion, types)]
        doubtful = [found for found in candidates if found.question]
        chances = model.entails([(_premise(found.assertion), found.question or "") for found in doubtful])
        for found, chance in zip(doubtful, chances, strict=True):
            found.chance = chance
        return _winners([found for found in candidates if found.chance >= found.least])

    def _candidates(self, assertion: Assertion, types: Mapping[Referent, str]) -> list[Found]:
        words = assertion.clause.words
        places = {referent: index for index, word in reversed(list(enumerate(words))) for referent in word.referents}
        present = sorted((referent for referent in places if referent in types), key=places.__getitem__)
        # The subject's pairs first, then the nearest.
        pairs = sorted(permutations(present, 2), key=lambda p: (present[0] not in p, abs(places[p[0]] - places[p[1]])))
        candidates: list[Found] = []
        for source, target in pairs[:_PAIRS_PER_CLAUSE]:
            shapes = _shape(words, source, target), _shape(words, target, source)
            for kind, senses, cues in self._kinds:
                if not kind.allows(types[source], types[target]):
                    continue
                found = Found(kind, source, target, assertion)
                if senses:
                    candidates += [found] if any(_worded(found, *sense, shapes) for sense in senses) else []
                elif _worth_asking(found, cues, shapes[0]):
                    candidates.append(found)
        doubtful = sorted((found for found in candidates if found.question), key=lambda found: found.least)
        return [found for found in candidates if not found.question] + doubtful[:_QUESTIONS_PER_CLAUSE]


def _shape(words: Sequence[Word], a: Referent, b: Referent) -> str:
    """The clause in the notation of `senses.toml`."""
    parts = []
    for index, word in enumerate(words):
        if not word.referents:
            parts.append('"' if word.low in "“”" else word.low)
            continue
        letters = sorted("A" if r is a else "B" if r is b else _letter(r) for r in word.referents)
        parts += ["in" if word.label == "LOC" else "at"] * (word.low == "there")
        parts.append(" and ".join(letters))
        parts += ["'s"] * (word.kind == "pronoun" and is_possessive(word, words[index + 1 : index + 2]))
    shape = " ".join(parts)
    # Either of two joint subjects may be A.
    return re.sub(r"^P and A\b", "A and P", shape)


def _letter(referent: Referent) -> str:
    return _LETTERS[referent.label] if referent.named or referent.label == "PER" else "something"


def _worded(found: Found, sense: Sense, inverse: bool, shapes: tuple[str, str]) -> bool:
    """Whether the clause has one of the sense's wordings. If so, `found` is filled in."""
    a, b = (found.target, found.source) if inverse else (found.source, found.target)
    shape = shapes[inverse]
    suitable = [w for w in sense.wordings if a.label in w.a and b.label in w.b and w.suits(b.name, shape)]
    for is_tight in (True, False):
        for wording in suitable:
            match = (wording.tight if is_tight else wording.loose).search(shape) if is_tight or wording.ask else None
            if match and _is_real(match, wording, found.assertion):
                found.ends = wording.ends
                found.rivalry = (sense.name, a) if sense.single else None
                if wording.ask and not is_tight:
                    found.question = b.name.join(part.replace("{a}", a.name) for part in wording.ask.split("{b}"))
                return True
    return False


def _is_real(match: re.Match[str], wording: Wording, assertion: Assertion) -> bool:
    if wording.lifespan:
        years = [int(y) for w in assertion.clause.words if w.label == "TIME" for y in re.findall(r"\d{4}", w.text)]
        has_days = any(w.label == "TIME" and " " in w.text for w in assertion.clause.words)
        return has_days or len(years) != 2 or years[1] - years[0] > _LONGEST_TERM_OF_OFFICE
    return not is_imagined(match.string[: match.end()].split()[-14:])


def _cues(kind: RelationType) -> set[str]:
    words = re.findall(r"[a-z]+", kind.sentence("", "").lower())
    return {_stem(word) for word in words if word not in lexicon.FUNCTION_WORDS} or set(words) - lexicon.BE


def _stem(word: str) -> str:
    return lexicon.lemma(word).rstrip("e")[:5]


def _worth_asking(found: Found, cues: set[str], shape: str) -> bool:
    """For a relation that has no known sense, whose own phrase is the question."""
    tokens = shape.split()
    first, last = sorted((tokens.index("A"), tokens.index("B")))
    if is_imagined(tokens[:last]) or tokens[first + 1 : last] in (["and"], [","]):
        return False
    has_cue = any(_stem(token) in cues or token in cues for token in tokens[max(0, first - 3) : last + 4])
    found.question = found.kind.sentence(found.source.name, found.target.name)
    found.least = _WITH_CUE if has_cue else _WITHOUT_CUE
    found.rivalry = (id(found.assertion), frozenset((found.source, found.target)))
    # Without a cue or types to go by, a small model agrees to nearly anything vague.
    return has_cue or bool(found.kind.domain and found.kind.range)


def _premise(assertion: Assertion) -> str:
    """The clause said plainly, since a denial or a doubt is reported beside the relation and not instead of it."""
    words = assertion.clause.words
    if assertion.stance.negated or assertion.stance.ended or assertion.stance.hedged:
        words = [word for word in words if word.low not in _QUALIFIERS]
    return render(words) + "."


_QUALIFIERS = lexicon.word_set("not never no longer anymore maybe perhaps probably possibly")


def _winners(candidates: list[Found]) -> list[Found]:
    rivals: dict[object, list[Found]] = defaultdict(list)
    for found in candidates:
        pair = (found.source, found.target)
        stance = found.assertion.stance
        same = (frozenset(pair) if found.kind.symmetric else pair, found.ends or stance.ended, stance.negated)
        key = found.rivalry or (found.kind.name, *same)
        rivals[key].append(found)
    return [max(group, key=lambda found: (not found.question, found.chance)) for group in rivals.values()]
