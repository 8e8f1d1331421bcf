"""Tells English from other languages, which the local models would misread with confidence.

Not with py3langid or the grammar of time's word lists, which refuse 15 and 25 of our 1,318 turns of English chat.
"""

import re

from factmill.agents.backends.builtin.english.lexicon import FUNCTION_WORDS, is_common, word_set

# Little words of the most written languages in Latin script that are rare in English.
_FOREIGN = word_set(
    "el los las una y que es en por para con mi soy yo muy pero desde del está vivo trabajo hola gracias "
    "le les une et est je nous vous dans chez pour avec suis depuis du au il elle à bonjour merci "
    "der das und ist ich nicht ein eine bei mit seit wir sie von zu für auf dich mich habe bin wird im vor nach mein "
    "meine wohne danke "
    "che di sono ho non nel della è lavoro uma não eu em com na os meu minha de ao hoje ontem "
    "het een ik niet bij zijn och jag är på att og jeg er się nie jest w z ve bir bu saya dan yang"
)
_NOT_ONLY_ENGLISH = _FOREIGN | word_set("in an so no as was me do am")
_CONTRACTION = re.compile(r"(?i)(?:n['’`]t|['’`](?:s|m|d|re|ve|ll))\b|https?://\S+|\b(?=\w{0,30}\d)\w+")
_WORD = re.compile(r"[^\W\d_]+")


def is_english(sentence: str) -> bool:
    """Names, jargon and very short sentences get the benefit of the doubt."""
    words = _WORD.findall(_CONTRACTION.sub("", sentence))
    plain = [word.lower() for index, word in enumerate(words) if not word[0].isupper() or _may_open(index, word)]
    english = sum(word in FUNCTION_WORDS and len(word) > 1 and word not in _NOT_ONLY_ENGLISH for word in plain)
    letters = "".join(words)
    if not letters.isascii() and sum(map(_is_other_script, letters)) > len(letters) * (0.7 if english else 0.3):
        return False
    known = sum(is_common(word) and word not in _NOT_ONLY_ENGLISH and len(word) > 1 for word in plain)
    # English borrows accented words, so they count for less.
    foreign = sum(1 if word in _FOREIGN else 0.5 * (not word.isascii()) for word in plain)
    if foreign > english and known * 2 <= len(plain) and len(plain) > 1:
        return False
    is_short = len(plain) < 3 or (len(plain) < 6 and (english > 0 or "I" in words) and not foreign)
    return is_short or known * 4 >= len(plain) or english > 1


def _may_open(index: int, word: str) -> bool:
    """Whether its capital may only mark the start of the sentence. One with accents is more likely a name."""
    return index == 0 and (word.isascii() or word.lower() in _FOREIGN)


def _is_other_script(letter: str) -> bool:
    return letter > "\u036f" and not "\u1e00" <= letter <= "\u1eff"
