"""Finds where a clause's subject starts, and supplies the one that chat leaves out."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.patterns import WordPattern
from factmill.agents.backends.builtin.english.verbs import GERUND_SUBJECT, find_verb
from factmill.agents.backends.builtin.english.words import Referent, Word

_OPENERS = lexicon.word_set("when after before since once although though while because as until if unless whenever")
# Said without "I am": "Thrilled to start", "Based in Graz".
_STATES = lexicon.word_set("excited thrilled stoked pumped delighted pleased tired exhausted scared worried based")
_SAID_WITHOUT_I = WordPattern(
    r"~(?:(?:can|could) not (?:seem|find|afford|eat|drink|stand|sleep|walk|make)|would (?:love|like) to|"
    r"(?:need|want|have|hope|plan) to|(?:hoping|planning|trying|going|looking) to|thinking (?:of|about)|"
    r"love(?= (?:his|her|their|my|our|\w+ing) )) "
    r"(?!you |_ you )"
)
# "Me and my sister ran a stall".
_ME_AND = WordPattern(r"me and (?:(?:my|our|a|an|some) (?:[a-z]+ ){1,3}?|PER )(?=_ )")
# What is left out here is "it": "Took a while", "Stained with ink".
_OF_SOMETHING_ELSE = WordPattern(
    r"took (?:a lot|a while|a bit|some|ages|forever|longer) (?!pic|photo|time off|class|lesson|course)|going to be |"
    r"(?:stained|filled|covered|surrounded|loaded|packed|made|inspired) (?:with|in|of) "
)


def subject_start(words: Sequence[Word]) -> int:
    """Past an opening adverb, date or phrase: "Last week", "In 2019,", "Born in Graz,"."""
    index = 2 * (len(words) > 3 and words[0].low == "these" and words[1].low == "days")
    while index < len(words) - 1 and (
        lexicon.is_adverb(words[index].low) or words[index].label == "TIME" or words[index].low in (",", "back")
    ):
        index += 1
    first = words[index].low
    is_participle = lexicon.verb_forms(first) & {"VBN", "VBG"} and not lexicon.is_noun(first)
    if not (first in lexicon.PREPOSITIONS or is_subordinate(words[index:]) or is_participle):
        return index
    rest = range(index + 1, len(words) - 1)
    for at in rest:
        if is_participle and words[at].low == "," and find_verb(words[index:at]) is not None:
            return index
        if words[at].low == "," and opens_clause(words[at + 1 :]):
            return at + 1
    for at in rest:
        is_next = words[at].low in lexicon.SUBJECTS or words[at - 1].label == "TIME"
        is_next |= first in lexicon.PREPOSITIONS and _meets_a_noun_phrase(words[at - 1], words[at])
        if is_next and at > index + 1 and opens_clause(words[at:]):
            return at
    return index


def _meets_a_noun_phrase(last: Word, word: Word) -> bool:
    """As "layoffs" does in "After the layoffs the team shrank"."""
    return lexicon.is_noun(last.low) and last.low not in lexicon.FUNCTION_WORDS and word.low in ("the", "my", "our")


def opens_clause(words: Sequence[Word]) -> bool:
    """Whether a short subject and its verb come next."""
    while words and words[0].low != "not" and (lexicon.is_adverb(words[0].low) or words[0].label == "TIME"):
        words = words[1:]
    if not words or words[0].low in lexicon.QUESTION_WORDS | lexicon.PREPOSITIONS | lexicon.CONJUNCTIONS | {"not"}:
        return False
    if (verb := find_verb(words[:14])) is None or verb > 7:
        return False
    inside = {word.low for word in words[1:verb]}
    # In "…, doing engine swaps and paint jobs", "swaps" is a noun.
    is_doubtful = lexicon.is_noun(words[verb].low) or "VBN" in lexicon.verb_forms(words[verb].low)
    if is_doubtful and "VBG" in lexicon.verb_forms(words[0].low):
        return bool(GERUND_SUBJECT.match(words[:14])) or any(w.low in ("me", "us") for w in words[verb + 1 : verb + 2])
    if inside & {"me", "us", "him", "them"} and "VBG" not in lexicon.verb_forms(words[0].low):
        return False
    is_joint = verb > 1 and words[verb - 2].low == "and" and words[verb - 1].low in ("i", "you")
    is_joint = is_joint or {"and", "i"} <= inside
    return not inside & (lexicon.QUESTION_WORDS | {",", "that", "be"}) and (is_joint or not inside & lexicon.SUBJECTS)


def is_one_subject(before: Sequence[Word], after: Sequence[Word]) -> bool:
    """As in "Staying fit and eating well is hard", where "and" comes before the verb of all."""
    is_gerund = "VBG" in lexicon.verb_forms(before[0].low) and len(before) < 6
    is_bare = not any(word.low in lexicon.AUXILIARIES | lexicon.SUBJECTS | {"me"} for word in before)
    return is_gerund and is_bare and after[0].low not in lexicon.SUBJECTS and bool(GERUND_SUBJECT.match(after))


def is_subordinate(words: Sequence[Word]) -> bool:
    """As in "when I left" and "the last time I went"."""
    opener = words[1 if words[0].low == "even" and len(words) > 1 else 0]
    return opener.low in _OPENERS or any(a.low == "time" and b.low in lexicon.SUBJECTS for a, b in pairwise(words[:4]))


def with_i_for_me(words: list[Word]) -> list[Word]:
    """Turns "me and my sister ran" into "I and my sister ran", which is written out as "Ann and their sister"."""
    at = subject_start(words)
    if _ME_AND.match(words[at:]) and find_verb(words[: at + 8], at + 2) is not None:
        return [*words[:at], replace(words[at], text="I", low="i"), *words[at + 1 :]]
    return words


def lacks_subject(words: Sequence[Word]) -> bool:
    if _SAID_WITHOUT_I.match(words[:8]) and not _OF_SOMETHING_ELSE.match(words[:4]):
        return not any(word.low in ("is", "was", "has", "makes") for word in words[:16])
    rest = [word for word in words[:8] if not _is_modifier(word)]
    if len(rest) < 2 or rest[1].low == "by" or rest[1].low in lexicon.SUBJECTS - {"it"} | {"me", "and"}:
        return False
    if _OF_SOMETHING_ELSE.match(rest):
        return False
    first, forms = rest[0].low, lexicon.verb_forms(rest[0].low)
    if first in ("have", "do", "did"):
        return first != "do" and words[1].low == "not"
    is_past = "VBD" in forms and "VB" not in forms and first not in lexicon.BE
    is_ongoing = (
        first in ("working", "living", "moving", "studying", "starting", "settling")
        and rest[1].low in lexicon.PREPOSITIONS
    )
    if not (is_past or is_ongoing or first in ("been", "quit")):
        return False
    if first == "been":
        return rest[1].low not in lexicon.ARTICLES | {"ages", "forever", "long", "since"}
    if is_ongoing and (GERUND_SUBJECT.match(words[:24]) or any(word.low == "must" for word in words)):
        return False
    return not subject_start(words[words.index(rest[0]) :]) and _no_other_verb(rest[1:])


def _is_modifier(word: Word) -> bool:
    return lexicon.is_adverb(word.low) or word.low in lexicon.DEGREES or word.label == "TIME"


def _no_other_verb(words: Sequence[Word]) -> bool:
    """One in a clause further in does not count: "Found a game that I have played"."""
    own = takewhile(lambda word: word.low not in ("that", "which", "i"), words[:4])
    return not any(word.low in lexicon.AUXILIARIES for word in own)


def with_speaker(words: list[Word], speaker: Referent) -> list[Word]:
    if words[0].label == "TIME" and len(words) > 2:
        return [words[0], *with_speaker(words[1 + (words[1].low == ",") :], speaker)]
    first = words[0]
    added = [Word("I", first.start, first.end, kind="pronoun", referents=(speaker,), low="i")]
    main = next(word.low for word in words if not _is_modifier(word))
    if main == "been" or main in _STATES or "VBG" in lexicon.verb_forms(main):
        auxiliary = "have" if main == "been" else "am"
        added.append(Word(auxiliary, first.start, first.start, low=auxiliary))
    return [*added, replace(first, text=first.low or first.text, spaced=True), *words[1:]]
