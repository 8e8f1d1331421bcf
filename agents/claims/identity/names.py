"""When two spellings are one name, and which shorter names could stand for a longer one."""

import re
import unicodedata
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import Literal

from factmill.agents.claims.books.words import FIRST_PERSON, vocabulary, words
from factmill.schemas import Ontology, digest

Kind = Literal["person", "organization", "place", "other"]

_BY_LABEL: dict[str, Kind] = {"PER": "person", "ORG": "organization", "LOC": "place"}
_BY_TYPE: dict[str, Kind] = {
    **dict.fromkeys(("person", "user", "contact", "employee", "patient"), "person"),
    "organization": "organization",
    "organisation": "organization",
    "company": "organization",
    "location": "place",
    "place": "place",
}
_ROLES = FIRST_PERSON | vocabulary("user assistant system human ai bot agent speaker customer caller narrator you")
_TITLES = vocabulary("mr mrs ms miss mx dr prof professor sir dame lord lady")
_GENERATIONS = vocabulary("jr sr ii iii iv")
_PARTICLES = vocabulary("van von de der den del della di da dos du la le al el bin ibn of and for the")
_LEGAL_FORMS = {"corporation": "corp", "incorporated": "inc", "limited": "ltd", "company": "co"}
# An organisation's name that only starts with these says nothing of which one is meant.
_COMMON = _PARTICLES | vocabulary(
    "university college school institute bank hospital ministry department office museum church city state national "
    "international royal general united first new old north south east west central american british european st saint "
    "team club group company"
)
_LEGAL_SUFFIXES = vocabulary(
    "corp inc ltd co llc llp lp plc pty pte gmbh ag kg sa sas sarl srl spa bv nv ab as asa oy oyj ou aps kk"
)
# These end ordinary names too, as in "Bath Spa".
_AMBIGUOUS_SUFFIXES = vocabulary("spa as sa ab lp")
_SCHOOLS = vocabulary("university college school academy institute polytechnic conservatory")
_FREQUENT_WORDS = 25_000
_LONGEST = 8
# Below this, spacing tells people apart: Li Na is not Lina.
_SHORTEST_UNSPACED_PERSON = 9


def kind_of(type_name: str, ontology: Ontology) -> Kind:
    label = next((kind.ner_label for kind in ontology.entity_types if kind.name == type_name), None)
    return _BY_LABEL.get(label or "") or _BY_TYPE.get(type_name.lower(), "other")


def normal(name: str) -> str:
    """Without case, punctuation, the accents of Latin letters or a leading "the"."""
    is_plain = name.isascii() and name.replace(" ", "").isalpha()
    folded = name.lower().split() if is_plain else words(_unaccented(name).replace("&", " and "))
    found = [_LEGAL_FORMS.get(word, word) for word in folded]
    return " ".join(found[1:] if len(found) > 1 and found[0] == "the" else found) or name.strip()


def loose(name: str, kind: Kind) -> str:
    """The normal form without spacing or a legal suffix: "Open AI, Inc." and "OpenAI" have the same."""
    parts = normal(name).split()
    if kind in ("organization", "other"):
        last = name.split()[-1]
        is_written_as_suffix = "." in last or (last.isupper() and not name.isupper())
        while len(parts) > 1 and parts[-1] in _LEGAL_SUFFIXES:
            if parts[-1] in _AMBIGUOUS_SUFFIXES and not (is_written_as_suffix and kind == "organization"):
                break
            parts = parts[: -2 if parts[-2] == "and" and len(parts) > 2 else -1]
    if kind == "person" and len("".join(parts)) < _SHORTEST_UNSPACED_PERSON:
        return " ".join(parts)
    return re.sub(r"(?<!\d) | (?!\d)", "", " ".join(parts))


def spelling_digest(name: str) -> str:
    """Stands for a name of any type in a curation, which must not hold the name itself."""
    return digest("spelling", normal(name))


def with_accents(name: str) -> str:
    """The normal form with its accents; empty if it has none."""
    if name.isascii():
        return ""
    name = unicodedata.normalize("NFC", name)
    accented = {_unaccented(word): word for word in words(name)}
    form = " ".join(accented.get(word, word) for word in normal(name).split())
    return form if form != normal(name) else ""


def accents_agree(a: str, b: str) -> bool:
    """False if they put different accents on one word, as Hùng and Hưng do. Leaving accents out is no difference."""
    if a.isascii() or b.isascii():
        return True
    ours, theirs = ({_unaccented(word): word for word in words(unicodedata.normalize("NFC", x))} for x in (a, b))
    for plain in ours.keys() & theirs.keys():
        one, other = (
            {(at, letter) for at, letter in enumerate(word) if not letter.isascii()}
            for word in (ours[plain], theirs[plain])
        )
        if not (one <= other or other <= one):
            return False
    return True


def given_name(name: str) -> str:
    """The first word that is no title, in normal form."""
    parts = normal(name).split()
    return next((part for part in parts if part not in _TITLES), parts[0] if parts else "")


def is_partial(name: str, kind: Kind) -> bool:
    """Whether it is one word of a person's name, which many people share."""
    return kind == "person" and sum(part not in _TITLES for part in normal(name).split()) == 1


def _unaccented(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    letters = (unicodedata.normalize("NFD", letter)[0] for letter in name)
    return "".join(plain if plain.isascii() else letter for plain, letter in zip(letters, name, strict=True))


def is_distinctive(name: str) -> bool:
    """Whether it has a rare word. Frequent ones, such as Oxford, Apple and Delta, begin many unrelated names."""
    return not _frequent_words().issuperset(normal(name).split())


@cache
def _frequent_words() -> frozenset[str]:
    """SymSpell's English word list, which is sorted by frequency and has proper names too.

    lemminflect's dictionary would take Boston, Cambridge and Stanford for rare words.
    """
    with files("symspellpy").joinpath("frequency_dictionary_en_82_765.txt").open(encoding="utf-8-sig") as lines:
        return frozenset(line.partition(" ")[0] for line in islice(lines, _FREQUENT_WORDS))


def is_school(name: str) -> bool:
    return not _SCHOOLS.isdisjoint(normal(name).split())


def is_role(name: str) -> bool:
    """Whether it names a part in a conversation, which someone else plays in the next one."""
    first, _, rest = normal(name).partition(" ")
    return first in _ROLES and (not rest or (first == "speaker" and (rest.isdigit() or len(rest) == 1)))


def is_proper(name: str) -> bool:
    """Whether it looks like a name, as "my older brother" and "He" do not."""
    parts = name.split()
    plain = normal(name)
    lowercase = any(part.islower() and part not in _PARTICLES for part in parts)
    return not lowercase and not is_role(name) and plain not in ("he", "she", "it", "they", "we", "him", "her")


def short_forms(name: str, kind: Kind) -> set[str]:
    """Normal forms, each shorter than the name's own."""
    parts = normal(name).split()
    if len(parts) > _LONGEST or parts[0] in ("my", "his", "her", "their", "our", "your"):
        return set()
    forms: list[list[str]] = []
    if kind == "place":
        forms = [normal(name.partition(",")[0]).split()]
    elif kind == "person":
        forms = _personal(parts)
    elif kind == "organization":
        # "Orbel's choir" is not Orbel, nor "Bank of Graz" the Bank.
        cuts = (at for at in range(1, len(parts)) if parts[at] not in ("s", "of", "and"))
        forms = [parts[:at] for at in cuts if not _COMMON.issuperset(parts[:at]) and parts[at - 1] not in _PARTICLES]
    numbered = {part for part in parts if any(letter.isdigit() for letter in part)}
    return {" ".join(form) for form in forms if form and form != parts and numbered <= set(form)}


def acronym(name: str, kind: Kind) -> str:
    """The initials of a place or an organisation, in normal form; empty if there are too few to tell which one."""
    initials = "".join(part[0] for part in normal(name).split() if part not in _PARTICLES)
    return initials if kind in ("organization", "place") and initials.isalpha() and len(initials) > 2 else ""


def _personal(parts: list[str]) -> list[list[str]]:
    if _GENERATIONS.intersection(parts) or {"s", "and", "of"}.intersection(parts[1:]):
        return []
    title, own = (parts[:1], parts[1:]) if parts[0] in _TITLES and len(parts) > 1 else ([], parts)
    family = own[next((at for at, part in enumerate(own) if at and part in _PARTICLES), -1) :]
    forms = [own, own[:1], own[:2], family, title + family]
    if len(own) > 1:
        forms += [own[:1] + family, [own[0][0], *family], [own[0], family[-1][0]]]
    return forms


def preference(spelling: str) -> tuple[bool, bool, int, bool, bool, str]:
    """Sorts the spelling to show first. Counts play no part, so that a name seldom changes."""
    return (
        is_role(spelling),
        spelling.islower(),
        -len(normal(spelling)),
        spelling.isupper(),
        spelling.isascii(),
        spelling,
    )
