"""Signs that a clause says little, or nothing that can be understood without its conversation."""

from collections.abc import Iterable
from itertools import takewhile

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.clauses import Clause
from factmill.agents.backends.builtin.english.patterns import WordPattern
from factmill.agents.backends.builtin.english.predicates import verb_group
from factmill.agents.backends.builtin.english.words import Word
from factmill.agents.backends.builtin.wholeness import POINTERS

_TO_THE_LISTENER = WordPattern(
    r"(?:let|keep|send|show) you |your (?:kind )?(?:words|support|help|advice|offer|encouragement) |i am ~glad "
)
_SUGGESTS = WordPattern(r"(?:(?:maybe|perhaps) (?:_ )+|(?:i|we) ~(?:can|could|should) (?!not |speak |play ))")
_ONLY_PRAISE = WordPattern(rf"(?:{'|'.join(sorted(lexicon.PRAISE))}) ")
_A_QUALITY = WordPattern(r"_ ~(?:an? (?:classic|must\S*|blast|dream)|\w+(?:ing|ive|ful|ible)) (?:$|and |, )")
# "Books take us to other worlds", "pets fill our hearts".
_OF_US_ALL = WordPattern(r"(?:[a-z]+ ){1,8}?(?:us|we|our (?:lives|hearts|minds|souls|spirits)) ")
_POINTS = WordPattern(r"(?:that|those) _ $|like (?:this|that) ")
_STANDS_IN = WordPattern(
    r"(?:(?:on|of|to|in|with|me|us) )?(?:(?:that|this|one|so) (?:$|(?:as|for|in|with|of my|TIME) ))"
)
_ONE_OF_THEM = WordPattern(r"^(?:the|that|this) (?:[a-z]+ )?(?:one|ones|two|three) $")
_EMPTY = lexicon.word_set("lot lots bit while time work effort way get make take keep put go try check")
_DUMMY_IT = WordPattern(
    r"it (?:is|was|has been|can be) ~(?:not )?(?!an? |the |like |less |more )[a-z]+ (?:for me )?"
    r"(?:(?!during )\w+ing|to) "
)


# In log-odds: a clause tells of nobody in particular, only praises, or points at something that it does not name.
_IMPERSONAL, _MERE_PRAISE, _VAGUE = -0.8, -3.5, -1.8
# It is a courtesy ("I will let you know"), has no noun or name of its own, or only suggests ("we can catch up").
_COURTESY, _EMPTY_HANDED, _OFFER = -3.0, -2.0, -2.0


def penalty(clause: Clause) -> float:
    """What these signs take from the salience of a clause in chat."""
    signs = (
        (_IMPERSONAL, not _is_personal(clause)),
        (_MERE_PRAISE, _is_praise(clause)),
        (_VAGUE, _is_vague(clause)),
        (_COURTESY, _TO_THE_LISTENER.search(clause.words)),
        (_EMPTY_HANDED, _names_nothing(clause)),
        (_OFFER, _SUGGESTS.match(clause.words)),
    )
    return sum(weight for weight, is_shown in signs if is_shown)


def is_concrete(clause: Clause) -> bool:
    """Whether it is about its speaker, and shows none of those signs."""
    return has_a_speaker(clause.subject_words) and not penalty(clause)


def has_a_speaker(words: Iterable[Word]) -> bool:
    return any(referent.speaks for word in words for referent in word.referents)


def has_known_subject(clause: Clause) -> bool:
    return bool(clause.subject_words[0].referents or _ONE_OF_THEM.match(clause.subject_words))


def leans(clause: Clause) -> bool:
    """Whether it points at something that it does not name."""
    subject, after = clause.subject_words, clause.words[clause.verb + len(verb_group(clause)) :]
    if _DUMMY_IT.match(clause.words[clause.subject :]):
        subject, after = [], after[2:]
    if subject and subject[0].low in POINTERS and (len(subject) == 1 or not _is_specific(clause)):
        return True
    if after and after[0].low == "there" and not after[0].referents and not any(word.is_thing for word in after):
        return True
    if _STANDS_IN.match(after) or _ONE_OF_THEM.search(subject):
        return True
    # A pronoun that comes after a noun may well mean that noun.
    bare = takewhile(lambda word: not (word.kind == "name" or is_telling_noun(word)), after)
    return any(word.kind == "pronoun" and not word.referents for word in (*subject, *bare))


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


def _names_nothing(clause: Clause) -> bool:
    """As in "I am reading this book" and "I had to chase after her"."""
    if _is_specific(clause) or any(word.label == "TERM" for word in clause.words):
        return False
    group = verb_group(clause)
    words = [*clause.subject_words, *clause.words[clause.verb + len(group) :]]
    nouns = [at for at, word in enumerate(words) if is_telling_noun(word) or "VBG" in lexicon.verb_forms(word.low)]
    return all(at and words[at - 1].low in POINTERS for at in nouns) and len(words) > 1


def _is_praise(clause: Clause) -> bool:
    """As in "Lisbon sounds great", which says nothing of the speaker."""
    predicate = clause.words[clause.verb :]
    is_linked = lexicon.lemma(predicate[0].low) in ("be", "look", "sound", "seem")
    is_own = has_a_speaker(clause.words)
    return is_linked and not is_own and bool(_ONLY_PRAISE.search(predicate[:6]) or _A_QUALITY.match(predicate))


def _is_personal(clause: Clause) -> bool:
    """Whether it tells of someone or something in particular, other than its listener."""
    is_about_listener = any(word.low in ("you", "your") for word in clause.words)
    return not is_about_listener and any(word.is_thing for word in clause.words)


def _is_specific(clause: Clause) -> bool:
    return any(word.kind == "name" and not word.referents[0].speaks for word in clause.words)


def is_telling_noun(word: Word) -> bool:
    return lexicon.is_noun(word.low) and not lexicon.is_adjective(word.low) and word.low not in _EMPTY
