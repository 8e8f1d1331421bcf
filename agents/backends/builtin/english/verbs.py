"""Finds a clause's verb, in a language where most verbs could be nouns."""

from collections.abc import Sequence

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.words import Word

_NOT_BEFORE_VERB = (lexicon.DETERMINERS | lexicon.POSSESSIVES | lexicon.PREPOSITIONS | lexicon.CONJUNCTIONS) - {
    "this",
    "that",
    "these",
    "those",
}
_BEFORE_VERB = lexicon.word_set("that this who which what , )")
_LIKING = lexicon.word_set("love hate enjoy miss")
_TAKE_TO = lexicon.word_set(
    "want need plan hope try like love go move report lead point return drive walk travel switch"
)


def find_verb(words: Sequence[Word], start: int = 0) -> int | None:
    """The first finite verb that follows a subject, outside brackets."""
    before: Word | None = None
    depth = inner = 0
    for index in range(start, len(words)):
        word = words[index]
        depth = max(0, depth + (word.low == "(") - (word.low == ")"))
        # In "my plan for now is", the adverb is what the preposition governs.
        is_governed = before and before.low in lexicon.PREPOSITIONS and word.low in ("now", "today", "later")
        if depth or (before and (lexicon.is_adverb(word.low) or word.low == "no") and not is_governed):
            continue
        if before and _is_finite(before, word, words[index + 1 : index + 7]):
            if not inner:
                return index
            inner -= 1
        # The next verb belongs to a clause inside the subject: "the firm that hired me".
        inner += bool(
            before and (word.low in ("who", "which", "what") or (word.low == "that" and lexicon.is_noun(before.low)))
        )
        before = word
    return None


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
