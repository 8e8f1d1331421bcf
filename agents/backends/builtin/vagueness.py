"""Signs that a clause cannot be understood without its conversation, or is about nobody in particular."""

from collections.abc import Iterable
from itertools import takewhile

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern
from factmill.agents.backends.builtin.english.predicates import verb_group
from factmill.agents.backends.builtin.english.words import Word
from factmill.agents.backends.builtin.wholeness import POINTERS

# "Books take us to other worlds", "pets fill our hearts".
_OF_US_ALL = WordPattern(r"(?:[a-z]+ ){1,8}?(?:us|we|our (?:lives|hearts|minds|souls|spirits)) ")


def has_a_speaker(words: Iterable[Word]) -> bool:
    return any(referent.speaks for word in words for referent in word.referents)


def leans(clause: Clause) -> bool:
    """Whether it points at something that it does not name. A pronoun that comes after a noun may mean that noun."""
    after = clause.words[clause.verb + len(verb_group(clause)) :]
    bare = takewhile(lambda word: not (word.kind == "name" or lexicon.is_noun(word.low)), after)
    unknown = (word for word in (*clause.subject_words, *bare) if not word.referents)
    return any(word.kind == "pronoun" or word.low in POINTERS | {"there"} for word in unknown)


def is_about_anyone(clause: Clause, *, is_chat: bool) -> bool:
    """Whether its "you" or "us" is likelier to mean people in general, or to flatter, than to tell of anyone."""
    lows = [word.low for word in clause.words]
    subject, verb = clause.subject_words, verb_group(clause)[-1].low
    is_general = not any(word.referents or word.low in lexicon.DETERMINERS for word in subject)
    if is_general and _OF_US_ALL.match(clause.words) and not lexicon.verb_forms(verb) & {"VBD", "VBN", "VBG"}:
        return True
    at = next((at for at, low in enumerate(lows) if low in ("you", "your", "yourself")), None)
    if at is None or (at <= clause.subject and not is_chat):
        return False
    is_told = lows[at] == "you" and lows[clause.subject] in ("i", "we") and at <= clause.verb + 3
    return not is_told and not (lows[at] == "your" and any(word.kind == "name" for word in clause.words[at : at + 3]))
