"""Common nouns as entities, for ontologies with types that no name has: a drug, a dish, a skill."""

from collections import Counter
from collections.abc import Iterator

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.predicates import verb_group
from factmill.agents.backends.builtin.english.rendering import render
from factmill.agents.backends.builtin.english.words import Referent, Word
from factmill.agents.backends.builtin.entity_types import EntityTypes
from factmill.agents.backends.builtin.reading import Reading
from factmill.agents.backends.local.entailment import Entailment

_TERMS_PER_CLAUSE = 6
_LONGEST = 4


def mark_terms(reading: Reading, kinds: EntityTypes, model: Entailment) -> dict[Referent, str]:
    """Makes one word of each noun phrase that is of an open type, and gives those types."""
    known: dict[str, Referent | None] = {}
    types: dict[Referent, str] = {}
    for assertion in reading.assertions:
        clause = assertion.clause
        sentence = render(clause.words) + "."
        for start, end in reversed(list(_noun_phrases(clause))[:_TERMS_PER_CLAUSE]):
            first, last, name = clause.words[start], clause.words[end - 1], render(clause.words[start:end])
            if name.lower() not in known:
                known[name.lower()] = None
                if kind := kinds.open_type(name, sentence, model):
                    referent = known[name.lower()] = Referent(name, Counter(["TERM"]))
                    types[referent] = kind
            if term := known[name.lower()]:
                word = Word(name, first.start, last.end, first.spaced, "name", (term,))
                clause.words = [*clause.words[:start], word, *clause.words[end:]]
                clause.verb -= (end - start - 1) * (start < clause.verb)
                clause.subject -= (end - start - 1) * (start < clause.subject)
                reading.mentions[term] += [word] * (word not in reading.mentions[term])
    return types


def _noun_phrases(clause: Clause) -> Iterator[tuple[int, int]]:
    """Runs of adjectives and nouns that end in a noun."""
    verbs = range(clause.verb, clause.verb + len(verb_group(clause)))
    start = end = 0
    for index, word in enumerate([*clause.words, Word("", 0, 0)]):
        is_infinitive = index and clause.words[index - 1].low == "to" and "VB" in lexicon.verb_forms(word.low)
        is_open = word.kind == "word" and index not in verbs and not is_infinitive and word.low not in lexicon.NUMBERS
        if is_open and lexicon.is_noun(word.low):
            end = index + 1
        elif not (is_open and lexicon.is_adjective(word.low) and word.low not in lexicon.FUNCTION_WORDS):
            if start < end <= start + _LONGEST:
                yield start, end
            start = index + 1
