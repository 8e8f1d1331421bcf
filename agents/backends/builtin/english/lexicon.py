"""What a word can be. Open classes come from LemmInflect's dictionary; the closed ones are listed here."""

from functools import lru_cache
from typing import Any


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


BE = word_set("am is are was were be been being")
MODALS = word_set("will would can could may might must shall should")
AUXILIARIES = word_set("am is are was were have has had do does did") | MODALS
ARTICLES = word_set("a an the")
DETERMINERS = ARTICLES | word_set("this that these those some any each every no another both all several many few such")
POSSESSIVES = word_set("my your his her its our their 's")
SUBJECTS = word_set("i you he she it we they")
PRONOUNS = SUBJECTS | word_set(
    "me him us them mine yours hers ours theirs myself yourself himself herself itself ourselves themselves there here "
    "something anything everything nothing someone anyone everyone nobody somebody everybody one"
)
PREPOSITIONS = word_set(
    "about above across after against along among around as at before behind below beside between by despite during "
    "for from in inside into like near of off on onto out outside over since through throughout till to toward "
    "towards under until up upon via with within without"
)
CONJUNCTIONS = word_set("and but or so because although though while whereas yet if unless when once than whether nor")
QUESTION_WORDS = word_set("what which who whom whose where when why how")
ADVERBS = word_set(
    "not never also just still now then later already always often sometimes ever even once soon maybe perhaps both "
    "all too very quite almost again first together longer anymore however kinda today"
)
DEGREES = word_set("so super pretty")
INTERJECTIONS = word_set(
    "oh ah aw aww wow woohoo woah whoa hey hi hello yeah yes yep yup yay no nope nah ok okay well thanks thank thx "
    "congrats congratulations sorry sure cool great nice awesome haha lol btw fyi omg hmm um uh oops ugh anyway "
    "anyways plus please bye goodbye cheers ya pic pics gotcha oof phew"
)
FUNCTION_WORDS = (
    BE | AUXILIARIES | DETERMINERS | POSSESSIVES | PRONOUNS | PREPOSITIONS | CONJUNCTIONS | QUESTION_WORDS | ADVERBS
)
NUMBERS = word_set("one two three four five six seven eight nine ten eleven twelve twenty hundred thousand million")
CALENDAR = word_set(
    "january february march april may june july august september october november december "
    "monday tuesday wednesday thursday friday saturday sunday"
)
MEN = word_set("brother father dad husband son boyfriend uncle grandfather grandpa nephew fiancé mr sir king prince")
WOMEN = word_set(
    "sister mother mom mum wife daughter girlfriend aunt grandmother grandma niece fiancée mrs ms miss queen princess"
)
PEOPLE = (
    MEN
    | WOMEN
    | word_set("friend boss manager colleague coworker neighbor neighbour partner cousin doctor teacher roommate")
)
PRAISE = word_set(
    "great nice cool awesome amazing wonderful fantastic incredible lovely cute adorable fun exciting inspiring "
    "beautiful best special important good"
)
COMPANIONS = word_set(
    "kid child baby twin sibling parent buddy pal teammate classmate student "
    "dog doggy doggie doggo cat puppy pup kitten pet"
)


def _dictionary() -> Any:
    # Importing it takes NumPy and most of a second.
    import lemminflect  # type: ignore[import-untyped]

    return lemminflect


@lru_cache(maxsize=20_000)
def _lemmas(word: str) -> dict[str, tuple[str, ...]]:
    return dict(_dictionary().getAllLemmas(word))


def is_common(word: str) -> bool:
    """Whether the lower-case word is ordinary English, as opposed to a name."""
    return word in FUNCTION_WORDS or word in INTERJECTIONS or word in NUMBERS or bool(_lemmas(word))


def is_noun(word: str) -> bool:
    """Words that the dictionary lacks are mostly nouns."""
    if word in FUNCTION_WORDS or not word[:1].isalpha():
        return False
    return "NOUN" in _lemmas(word) or not _lemmas(word)


def is_plural(word: str) -> bool:
    return word in ("people", "children") or (word.endswith("s") and word not in _lemmas(word).get("NOUN", ()))


def singular(word: str) -> str:
    return _lemmas(word).get("NOUN", (word.removesuffix("s"),))[0]


def is_adjective(word: str) -> bool:
    return "ADJ" in _lemmas(word)


def is_adverb(word: str) -> bool:
    return word in ADVERBS or (word.endswith("ly") and set(_lemmas(word)) <= {"ADV", "ADJ"} and word.islower())


def lemma(word: str) -> str:
    lemmas = _lemmas(word)
    return (lemmas.get("VERB") or lemmas.get("NOUN") or (word,))[0]


@lru_cache(maxsize=20_000)
def verb_forms(word: str) -> frozenset[str]:
    """The Penn tags that the word can have as a verb: VB, VBZ, VBD, VBN or VBG."""
    word = word.removeprefix("co-").removeprefix("re-")
    if word in FUNCTION_WORDS - BE - AUXILIARIES - {"like"}:
        return frozenset()
    forms = set()
    # "I rent a flat" is not the past of "rend".
    bases = _lemmas(word).get("VERB", ())
    for base in bases[:1] if bases[:1] == (word,) else bases:
        table = _dictionary().getAllInflections(base, "VERB")
        table.setdefault("VBN", table.get("VBD", ()))
        forms |= {tag for tag, spellings in table.items() if word in spellings}
    if not _lemmas(word) and len(word) > 5 and word.isalpha() and word.endswith("ed"):
        forms = {"VBD", "VBN"}
    return frozenset(forms)


def third_person(verb: str) -> str:
    """The form that follows a name, for one that followed "I"."""
    if verb in ("am", "are"):
        return "is"
    forms = verb_forms(verb)
    if verb in MODALS or "VB" not in forms or "VBD" in forms:
        return verb
    return inflected(verb, "VBZ")


def inflected(verb: str, tag: str) -> str:
    table = _dictionary().getAllInflections(verb, "VERB")
    # The dictionary gives a participle only where it differs from the past.
    return str(table.get(tag, table.get("VBD", (verb,)) if tag == "VBN" else (verb,))[0])
