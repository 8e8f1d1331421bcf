"""Reads a change in the light of what was said before: "now it is $1,100", "the trip is off"."""

from collections.abc import Sequence
from dataclasses import replace

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause, split_clauses
from factmill.agents.backends.builtin.english.patterns import WordPattern
from factmill.agents.backends.builtin.english.predicates import denied, verb_group, with_predicate
from factmill.agents.backends.builtin.english.stance import asserted_part, take_stances
from factmill.agents.backends.builtin.english.words import Referent, Word

_CALLED_OFF = WordPattern(
    r"(?:(?:it |that |(?:the|my|our) (?P<thing>_ ))(?:(?:is|was|has|been|got) |~)*(?:off|cancell?ed|called off|"
    r"(?:fell|fallen) through|(?:not|no longer) happening)|"
    r"(?:i|we) (?:have )?~(?:cancell?ed|called off) (?:it|(?:the|my|our) (?P<object>\S+))|"
    r"(?:i|we) (?:BE |will )(?:not|no longer) (?:be )?(?P<verb>_ )(?:there )?(?:after all|anymore|any more)|"
    r"(?:i|we) (?:have )?changed (?:my|our) minds?|(?:i|we) BE staying (?:put|(?:in|at) _ (?:after all|instead))) $"
)
_STAYS_INSTEAD = WordPattern(
    r"(?:scratch that|never mind|change of plans?|plans (?:have )?changed) \W (?:i|we) BE staying "
)
_IT_IS_NOW = WordPattern(r"(?:now |these days )?it (?P<is>is )(?:now )?(?=.)")
# What a plan is called when it is called off, by the verb that announced it.
_PLAN_NOUNS = {
    "move": "move relocation go",
    "relocate": "move relocation go",
    "join": "job offer move",
    "start": "job offer",
    "marry": "wedding",
    "fly": "trip flight holiday vacation go",
    "go": "trip holiday vacation",
    "visit": "trip go",
}
_SENTENCES_BACK, _SENTENCES_JUST_SAID = 24, 3


def next_value(clause: Clause, ended: Clause) -> Clause:
    """Spells out the "it" of "My rent used to be $900, but now it is $1,100"."""
    found = _IT_IS_NOW.match(clause.words)
    return (
        with_predicate(replace(ended, start=clause.start, end=clause.end), found["is"] + found.rest)
        if found
        else clause
    )


def called_off(
    clause: Clause, sentence: Sequence[Word], earlier: Sequence[Sequence[Word]], speaker: Referent
) -> Clause | None:
    """The denial of the speaker's latest plan, if the clause cancels it without spelling it out."""
    if found := _CALLED_OFF.match(clause.words[clause.subject :]):
        named = {lexicon.lemma(word.low) for word in (*found["thing"], *found["object"], *found["verb"])} - {"plan"}
    elif _STAYS_INSTEAD.match(sentence) and any(word.low == "staying" for word in clause.words):
        named = {"move"}
    else:
        return None
    # A bare "it fell through" can only mean what was just said.
    for said in reversed(earlier[-(_SENTENCES_BACK if named else _SENTENCES_JUST_SAID) :]):
        for plan, stance in take_stances(split_clauses(asserted_part(said)[0], None), unsure=False):
            lemmas = [lexicon.lemma(word.low) for word in plan.words[plan.verb :]]
            is_meant = named <= {noun for lemma in lemmas for noun in (lemma, *_PLAN_NOUNS.get(lemma, "").split())}
            is_own = any(speaker in word.referents for word in plan.subject_words)
            is_dated = any(word.label == "TIME" for word in plan.words) and not any(
                "VBD" in lexicon.verb_forms(word.low) for word in verb_group(plan)
            )
            if (stance.modality == "planned" or is_dated) and not stance.negated and is_own and is_meant:
                words = [replace(word, start=clause.start, end=clause.end) for word in plan.words]
                return denied(replace(plan, words=words, start=clause.start, end=clause.end))
    return None
