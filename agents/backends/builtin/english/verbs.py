"""Finds a clause's verb, in a language where most verbs could be nouns."""

from collections.abc import Sequence

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.patterns import WordPattern
from factmill.agents.backends.builtin.english.words import Word

# "Working on boats helps me relax".
GERUND_SUBJECT = WordPattern(
    r"(?:(?!that |which |who |where |when |because |but |i |we |it |[,–—(-] )_ )+?"
    r"(?:is|are|was|has|must|can|will|would|helps|gives|makes|brings|keeps|lets|means|feels|takes|gets|yields) "
)
_CIRCUMSTANCES = lexicon.word_set("day night morning evening afternoon week weekend month year summer time moment way")
_NOT_BEFORE_VERB = lexicon.DETERMINERS | lexicon.POSSESSIVES | lexicon.PREPOSITIONS | lexicon.CONJUNCTIONS
_NOT_BEFORE_VERB -= lexicon.word_set("this that these those")
_BEFORE_VERB = lexicon.word_set("that this who which what , )")
_ENDS_AN_INNER_CLAUSE = lexicon.word_set("out up off about for with to")
_COPULAS = lexicon.word_set("is was are were")
_LIKING = lexicon.word_set("love hate enjoy miss")
_TAKE_TO = lexicon.word_set(
    "want need plan hope try like love go move report lead point return drive walk travel switch"
)


def find_verb(words: Sequence[Word], start: int = 0) -> int | None:
    """The first finite verb that follows a subject, outside brackets."""
    if (verb := _gerunds_verb(words, start)) is not None:
        return verb
    before: Word | None = None
    depth = inner = 0
    for index in range(start, len(words)):
        word = words[index]
        depth = max(0, depth + (word.low == "(") - (word.low == ")"))
        # In "my plan for now is", the adverb is what the preposition governs.
        is_governed = before and before.low in lexicon.PREPOSITIONS and word.low in ("now", "today", "later")
        if depth or (before and (lexicon.is_adverb(word.low) or word.low == "no") and not is_governed):
            continue
        if before and (
            _is_finite(before, word, words[index + 1 : index + 7]) or _follows_inner_clause(words, start, index)
        ):
            if not inner:
                return index
            inner -= 1
        # The next verb belongs to a clause inside the subject: "the firm that hired me".
        inner += bool(
            before and (word.low in ("who", "which", "what") or (word.low == "that" and lexicon.is_noun(before.low)))
        )
        # And without "that": "the thing I remember".
        inner += word.low in ("i", "you", "we") and _is_described(words[start:index]) and _has_later_verb(words, index)
        before = word
    return None


def _is_described(words: Sequence[Word]) -> bool:
    """Whether they are a short noun phrase, and not one of time or manner as in "The other day I …"."""
    lows = [word.low for word in words]
    if not 1 < len(lows) < 6 or lows[0] not in ("the", "that", "this", "one") or lows[-1] in _CIRCUMSTANCES:
        return False
    return lexicon.is_noun(lows[-1]) and all(low.isalpha() and low not in lexicon.AUXILIARIES for low in lows)


def _has_later_verb(words: Sequence[Word], index: int) -> bool:
    return any(word.low in _COPULAS for word in words[index + 2 : index + 9])


def _follows_inner_clause(words: Sequence[Word], start: int, index: int) -> bool:
    """As "was" does in "the talk that stood out was", where a preposition may come before a verb."""
    is_stranded = words[index - 1].low in _ENDS_AN_INNER_CLAUSE and words[index].low in _COPULAS
    return is_stranded and any(word.low in ("that", "who", "which", "i") for word in words[start + 1 : index])


def _gerunds_verb(words: Sequence[Word], start: int) -> int | None:
    """In "Playing board games with Paul is fun", neither "board" nor "games" is the verb."""
    if start >= len(words) or "VBG" not in lexicon.verb_forms(words[start].low):
        return None
    found = GERUND_SUBJECT.match(words[start : start + 24])
    return start + found.span()[1] - 1 if found else None


def _is_finite(before: Word, word: Word, after: Sequence[Word]) -> bool:
    if before.low in _NOT_BEFORE_VERB:
        return False
    if word.low in lexicon.AUXILIARIES:
        return True
    forms = lexicon.verb_forms(word.low)
    if not forms & {"VB", "VBZ", "VBD"} or (word.text[0].isupper() and not word.text.isupper()):
        return False
    if before.low in lexicon.SUBJECTS:
        return True
    following = after[0].low if after else ""
    if following in lexicon.AUXILIARIES or (following == "by" and "VBN" in forms):
        return False
    is_doubtful = lexicon.is_noun(word.low) or before.low == ","
    if is_doubtful and not before.is_thing:
        is_compound = "VBD" not in forms and following == "to" and lexicon.lemma(word.low) not in _TAKE_TO
        if is_compound or _has_surer_verb(after):
            return False
    if "VBD" in forms:
        return before.kind != "word" or not lexicon.is_adjective(before.low) or lexicon.is_noun(before.low)
    if "VBZ" in forms:
        is_subject = before.kind == "name" or lexicon.is_noun(before.low) or before.low in _BEFORE_VERB
        is_subject = is_subject or "VBG" in lexicon.verb_forms(before.low)
        return is_subject and following != "of" and (following[:1].isalnum() or bool(after and after[0].referents))
    is_plural = before.is_thing or (lexicon.is_noun(before.low) and lexicon.is_plural(before.low))
    # "My friends and family keep me going".
    is_plural = is_plural or (lexicon.is_noun(before.low) and following in ("me", "us"))
    is_liking = word.low in _LIKING and "VBG" in lexicon.verb_forms(following)
    return is_plural and bool(after) and (not is_doubtful or is_liking or opens_complement(after[0]))


def _has_surer_verb(words: Sequence[Word]) -> bool:
    for word in words:
        if word.low in lexicon.CONJUNCTIONS or word.low in lexicon.QUESTION_WORDS or word.low in lexicon.SUBJECTS:
            return False
        if word.low in lexicon.DETERMINERS or word.low == "to":
            return False
        if word.low in lexicon.AUXILIARIES or (word is words[0] and "VBD" in lexicon.verb_forms(word.low)):
            return True
    return False


def opens_complement(word: Word) -> bool:
    openers = (lexicon.DETERMINERS, lexicon.POSSESSIVES, lexicon.PREPOSITIONS, lexicon.PRONOUNS)
    return word.low != "of" and (word.kind == "name" or any(word.low in words for words in openers))
