"""Words a clause that shows something, or leans on a picture, as a statement about its speaker."""

from collections.abc import Sequence

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern, supplied
from factmill.agents.backends.builtin.english.predicates import with_predicate
from factmill.agents.backends.builtin.english.words import Referent, Word

_SHOWN = WordPattern(
    r"(?:its|his|her|their) names? (?:is|are) |(?:it|this|that|they|these|those) (?:one )?(?:is|are|was|"
    r"were) ~(?:(?:called|named) |(?=PER , my )|(?=(?:my|our) (?!(?:_ )?way )|"
    r"an? (?!pity |shame |bit |little |lot |while |pleasure |must |good thing )(?:_ ){0,6}(?:PER|ORG|LOC|MISC|i|my) ))"
)
_DONE_TO_IT = WordPattern(
    r"(?P<verb>~(?:\w+ed|bought|got|made|took|found|saw|wrote) )(?:it|this) (?=(?:in|at|from|for|on) )"
)
_DONE_TO_ME = WordPattern(
    r"they ~(?P<verb>(?:asked|offered|hired|invited|promoted|gave|picked|chose|accepted|taught|awarded) )(?P<me>me )"
)
_POINTED_OUT = WordPattern(r"(?:check out|(?:(?:take|have) a )?look at|here is|here are) (?=(?:my|our) (?!pic|photo))")
_PICTURE = WordPattern(
    r"(?:(?:here|this|that) is|check out|look at) (?:an?|this|the) (?:_ )?(?:pic|picture|photo) (?=(?:of|from) )"
)


def as_shown(clause: Clause, speaker: Referent) -> Clause:
    """Thus "Here is a photo of my cat" is "I shared a picture of my cat". Any other clause stays as it is."""
    for pattern, action in ((_PICTURE, "shared a picture"), (_POINTED_OUT, "showed")):
        if (shown := pattern.match(clause.words)) and speaker.named:
            return by_speaker(action, shown.rest, clause, speaker)
    return clause


def standing_alone(clause: Clause, speaker: Referent) -> Clause | None:
    """Words a clause so that it needs no antecedent, which is often a picture that we cannot see."""
    words = clause.words[clause.subject :]
    is_reaction = any(word.low in ("you", "your") for word in words)
    if (shown := _SHOWN.match(words)) and speaker.named and not is_reaction:
        return by_speaker("mentioned", shown.rest, clause, speaker)
    if (passive := _DONE_TO_ME.match(words)) and passive["me"][0].referents:
        participle = lexicon.inflected(lexicon.lemma(passive["verb"][0].low), "VBN")
        return by_speaker(f"was {participle}", passive.rest, clause, speaker)
    if (done := _DONE_TO_IT.match(clause.words[clause.verb :])) and words[0].referents:
        return with_predicate(clause, [*done["verb"], *supplied("something", words[0]), *done.rest])
    return None


def by_speaker(action: str, rest: Sequence[Word], clause: Clause, speaker: Referent) -> Clause:
    me = Word("I", clause.start, clause.end, kind="pronoun", referents=(speaker,), low="i")
    return Clause([me, *supplied(action, me), *rest], 0, 1, clause.start, clause.end)
