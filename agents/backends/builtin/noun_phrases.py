"""Finds the people and things without a name that a pronoun may stand for: "my mother", "the flight"."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.rendering import render
from factmill.agents.backends.builtin.english.words import Referent, Word, is_possessive
from factmill.agents.backends.builtin.mention_resolver import gender_of

EMPTY_NOUNS = lexicon.word_set("lot bit while time way day week month year couple few thing things kind chance")
_DEFINITE = lexicon.word_set("the this that these those your")
_OPEN_A_THING = lexicon.word_set("a an another this some these the")


class Topic(NamedTuple):
    thing: Word
    # The verb whose object it is in the question. Empty if it is the subject.
    verb: str


def topic_of(question: Sequence[Word]) -> Topic | None:
    """The subject of "How was the flight?", or the object of "Where did you buy the boots?"."""
    lows = [word.low for word in question]
    for at in range(1, len(question)):
        thing = noun_phrase(question, at, anywhere=True) if lows[at] in _DEFINITE else None
        if not thing or thing.label != "TERM":
            continue
        if lows[at - 1] in lexicon.AUXILIARIES and "you" not in lows[at - 2 : at]:
            # "What is the story?" asks for the story, and not about it.
            return None if lows[at - 2] in ("what", "who", "which") else Topic(thing, "")
        return Topic(thing, lexicon.lemma(lows[at - 1])) if lexicon.verb_forms(lows[at - 1]) else None
    return None


def is_living_group(mention: Word) -> bool:
    head = lexicon.singular(mention.text.split()[-1].lower())
    return mention.low == "they" and (head in lexicon.PEOPLE or head in lexicon.COMPANIONS)


def noun_phrase(words: Sequence[Word], index: int, *, anywhere: bool = False) -> Word | None:
    """A mention of someone or something without a name, if "my …" or "a …" starts here."""
    opener = words[index]
    is_owned = opener.kind == "pronoun" and opener.referents and is_possessive(opener, words[index + 1 : index + 2])
    if not is_owned and opener.low not in _OPEN_A_THING | (_DEFINITE if anywhere else frozenset()):
        return None
    end = index + 1 + (index + 2 < len(words) and words[index + 1].low == "first")
    while end < min(len(words), index + 5) and (
        lexicon.is_noun(words[end].low) or lexicon.is_adjective(words[end].low)
    ):
        is_verb = end > index + 1 and lexicon.verb_forms(words[end].low) & {"VBD", "VBZ"} and index < 2
        # "How is the project coming along?"
        is_verb = is_verb or (anywhere and end > index + 1 and "VBG" in lexicon.verb_forms(words[end].low))
        if is_verb or words[end].low in lexicon.FUNCTION_WORDS:
            break
        end += 1
    head = words[end - 1].low
    if end == index + 1 or not lexicon.is_noun(head) or any(word.label == "PER" for word in words[end : end + 2]):
        return None
    is_person = head in lexicon.PEOPLE
    if end < len(words) and words[end].low == "of":
        return None
    if not (is_person or lexicon.singular(head) in lexicon.PEOPLE | lexicon.COMPANIONS) and (
        head in EMPTY_NOUNS or (index and not anywhere and words[index - 1].low in lexicon.BE | lexicon.PREPOSITIONS)
    ):
        return None
    name = render(words[index:end]) if is_owned else "the " + render(words[index + 1 : end])
    referent = Referent(name, Counter(["PER" if is_person else "TERM"]), gender=gender_of(head), named=False)
    return Word(name, opener.start, words[end - 1].end, referents=(referent,), low="they" * lexicon.is_plural(head))
