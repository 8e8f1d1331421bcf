"""When two spellings are one name, and which shorter names could stand for a longer one."""

import unicodedata
from typing import Literal

from factmill.agents.claims.words import FIRST_PERSON, vocabulary, words
from factmill.schemas import Ontology

Kind = Literal["person", "organization", "place", "other"]

_BY_LABEL: dict[str, Kind] = {"PER": "person", "ORG": "organization", "LOC": "place"}
_BY_TYPE: dict[str, Kind] = {
    "person": "person",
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
_LONGEST = 8


def kind_of(type_name: str, ontology: Ontology) -> Kind:
    label = next((kind.ner_label for kind in ontology.entity_types if kind.name == type_name), None)
    return _BY_LABEL.get(label or "") or _BY_TYPE.get(type_name.lower(), "other")


def normal(name: str) -> str:
    """Without case, punctuation, the accents of Latin letters or a leading "the"."""
    is_plain = name.isascii() and name.replace(" ", "").isalpha()
    folded = name.lower().split() if is_plain else words(_unaccented(name).replace("&", " and "))
    found = [_LEGAL_FORMS.get(word, word) for word in folded]
    return " ".join(found[1:] if len(found) > 1 and found[0] == "the" else found) or name.strip()


def _unaccented(name: str) -> str:
    name = unicodedata.normalize("NFC", name)
    letters = (unicodedata.normalize("NFD", letter)[0] for letter in name)
    return "".join(plain if plain.isascii() else letter for plain, letter in zip(letters, name, strict=True))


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
    return {" ".join(form) for form in forms if 0 < len(form) < len(parts) and numbered <= set(form)}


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
