"""Writes words out in the third person, with names in place of pronouns."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from factmill.agents.backends.builtin.english import lexicon
from factmill.agents.backends.builtin.english.words import Referent, Word, is_possessive

_NO_SPACE_BEFORE = frozenset(",.;:!?)")
_PARTICIPANTS = lexicon.word_set("i me my mine myself we us our ours ourselves you your yours yourself")
_AFTER_THEY = {"am": "are", "was": "were"}
_TAKE_BARE_VERBS = lexicon.MODALS | lexicon.word_set("to not help let make watch see hear")
_BEFORE_CLAUSES = lexicon.word_set("think thought know said say hope guess wish believe")


def render(words: Sequence[Word], *, keep_pronouns: bool = False) -> str:
    """`keep_pronouns` spares a second naming wherever a pronoun can be read in one way only."""
    words = _speaker_first(words) if keep_pronouns else words
    parts: list[str] = []
    given: set[Referent] = set()
    # Whether the next verb follows a name or a "they" that stands for "I" or "you".
    subject: str | None = None
    for index, word in enumerate(words):
        text = word.text
        if word.kind == "pronoun" and word.referents:
            text = _in_place_of(word, words[index + 1 : index + 2])
            if keep_pronouns and given.issuperset(word.referents):
                text = _second_mention(words, index, given) or text
            elif keep_pronouns and word.label == "TERM" and text.split()[-1] in (each.text for each in words[:index]):
                text = word.text
            elif keep_pronouns and not word.referents[0].named and (owner := _sole_person(words[:index])):
                text = text.replace(f"{owner.name}'s ", "their ", 1)
            subject = ("they" if text == "they" else "name") if _is_lone_subject(words, index) else None
        elif subject and not lexicon.is_adverb(word.low) and word.low not in ("no", "sure"):
            if word.low:
                text = _AFTER_THEY.get(word.low, text) if subject == "they" else _after_name(word)
            subject = None
        elif _is_second_verb(words, index):
            text = lexicon.third_person(word.low)
        if word.is_thing:
            given.update(word.referents)
        if word.low == "not" and parts and parts[-1].strip() == "can":
            parts[-1] += text
            continue
        parts.append(" " + text if parts and word.spaced and text not in _NO_SPACE_BEFORE else text)
    return "".join(parts)


def as_sentence(words: Sequence[Word]) -> str:
    text = render(words, keep_pronouns=True)
    return (text[0].upper() + text[1:] if text.split()[0].islower() else text) + ("" if text.endswith(".") else ".")


def _sole_person(words: Sequence[Word]) -> Referent | None:
    people = {referent for word in words if word.label == "PER" for referent in word.referents}
    return people.pop() if len(people) == 1 else None


def _after_name(verb: Word) -> str:
    return "was" if verb.low == "were" else lexicon.third_person(verb.low) if verb.text.islower() else verb.text


def _speaker_first(words: Sequence[Word]) -> Sequence[Word]:
    """Turns "my wife and I" round, so that it can read "Jon and their wife"."""
    for at, word in enumerate(words):
        if word.low == "my" and (not at or words[at - 1].low in (",", "") or lexicon.is_adverb(words[at - 1].low)):
            for link in range(at + 2, min(at + 5, len(words) - 1)):
                if words[link].low == ",":
                    break
                if words[link].low == "and" and words[link + 1].low == "i" and word.referents:
                    mine = replace(word, spaced=True)
                    name = Word(word.referents[0].name, word.start, word.end, True, "name", word.referents)
                    return [*words[:at], name, words[link], mine, *words[at + 1 : link], *words[link + 2 :]]
    return words


def _is_lone_subject(words: Sequence[Word], index: int) -> bool:
    before = words[index - 1].low if index else ""
    if words[index].low == "you":
        is_object = before in lexicon.PREPOSITIONS or (lexicon.verb_forms(before) and before not in _BEFORE_CLAUSES)
        return not is_object
    own = list(takewhile(lambda word: word.low != ";", reversed(words[:index])))
    is_joint = len(own) < 6 and before == "and" and not any(map(_is_verb, own))
    return words[index].low == "i" and not is_joint


def _is_verb(word: Word) -> bool:
    return word.low in lexicon.AUXILIARIES | {"i"} or "VBD" in lexicon.verb_forms(word.low)


def _is_second_verb(words: Sequence[Word], index: int) -> bool:
    """As "miss" is in "I love and miss it", and "have" in "I used to row, but have not lately"."""
    if index > 2 and words[index - 1].low in ("and", "but", "or") and _is_own_present(words, index):
        return True
    if index < 3 or words[index - 1].low not in ("and", "or") or words[index - 3].low != "i":
        return False
    is_first = all(word.referents != words[index - 3].referents for word in words[: index - 3])
    return is_first and all("VB" in lexicon.verb_forms(words[at].low) for at in (index - 2, index))


def _is_own_present(words: Sequence[Word], index: int) -> bool:
    """Whether the word is plainly a second verb of the "I" that opens the sentence."""
    verb, following = words[index].low, "".join(word.low for word in words[index + 1 : index + 2])
    subjects = [word.low for word in words[:index] if word.low in lexicon.SUBJECTS]
    if not subjects or subjects[0] != "i" or subjects[-1] != "i" or words[index].text != verb:
        return False
    if verb in ("have", "do", "am"):
        return verb == "am" or following == "not"
    lows = [word.low for word in words[:index] if not lexicon.is_adverb(word.low)]
    if lexicon.verb_forms(verb) & {"VB", "VBD"} != {"VB"} or not _TAKE_BARE_VERBS.isdisjoint(map(lexicon.lemma, lows)):
        return False
    if verb in ("love", "like", "enjoy", "hate") and "VBG" in lexicon.verb_forms(following):
        return True
    is_present = lexicon.verb_forms(lows[lows.index("i") + 1]) & {"VB", "VBD"} == {"VB"}
    # After a noun, what could be one most likely is: "I drink tea and water".
    return is_present and not (lexicon.is_noun(verb) and (lexicon.is_noun(lows[-2]) or not lows[-2].isalpha()))


def _second_mention(words: Sequence[Word], index: int, given: set[Referent]) -> str | None:
    """The pronoun for someone already named, unless it could be taken for another's."""
    word, before = words[index], words[:index]
    if word.low not in _PARTICIPANTS:
        people = {referent for referent in given if referent.label == "PER"}
        is_clear = people <= set(word.referents) or (word.label != "PER" and word.low in ("it", "its"))
        is_clear = is_clear or (word.label == "TERM" and word.low in ("they", "them", "their"))
        nearest = next((each for each in reversed(before) if each.label == "PER"), None)
        is_clear = is_clear or (
            word.low in ("his", "her") and nearest is not None and nearest.referents == word.referents
        )
        return word.text if word.low != "there" and is_clear else None
    own = [at for at, each in enumerate(before) if word.referents[0] in each.referents]
    named = [at for at in own if before[at].low not in lexicon.POSSESSIVES]
    since = before[(named or own)[-1] :]
    if any(each.low in ("they", "them", "their") and word.referents[0] not in each.referents for each in before):
        return None
    if is_possessive(word, words[index + 1 : index + 2]):
        # Someone who is named after the subject does not compete for "their": "Jon took Gina to their studio".
        rivals = before[: own[0]] if named else before
        if any(_is_another(each, word) for each in rivals) or (not named and _has_plural(since[:4])):
            return None
        return "theirs" if word.low in ("mine", "ours", "yours") else "their"
    if not named or any(_is_another(each, word) for each in before) or word.low not in ("i", "we", "me", "us"):
        return None
    if before[-1].low == ";" and word.low == "i":
        return None
    if (word.low in ("we", "us")) != (since[0].low in ("we", "us")):
        return None
    # In "the dogs I wanted", the plural just before is the verb's object, so it cannot be "they".
    is_subject = word.low in ("i", "we")
    return None if _has_plural(since[:-1] if is_subject else since) else "they" if is_subject else "them"


def _is_another(word: Word, pronoun: Word) -> bool:
    return pronoun.referents[0] not in word.referents and word.label == "PER"


def _has_plural(words: Sequence[Word]) -> bool:
    return any(lexicon.is_noun(word.low) and lexicon.is_plural(word.low) for word in words)


def _in_place_of(word: Word, following: Sequence[Word]) -> str:
    names = " and ".join(referent.name for referent in word.referents)
    if word.low in ("myself", "ourselves", "yourself"):
        return "themselves"
    if word.low == "there":
        return f"{'in' if word.label == 'LOC' else 'at'} {names}"
    if word.low in ("we", "us") and len(word.referents) == 1 and word.referents[0].label == "PER":
        return f"{names} and others"
    if not is_possessive(word, following):
        return names
    return f"{names}'" if names.endswith("s") and not word.referents[-1].named else f"{names}'s"
