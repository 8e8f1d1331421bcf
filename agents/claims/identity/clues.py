"""Reads what a fragment says about who its names are, whichever extractor found them."""

from collections.abc import Mapping, Sequence

from factmill.agents.claims import names
from factmill.agents.claims.identity import descriptions
from factmill.agents.claims.identity.descriptions import Description, Person
from factmill.agents.claims.identity.records import HAS_STUDENTS, NameUse
from factmill.agents.claims.identity.statements import Occurrence
from factmill.agents.claims.words import WORD, fold
from factmill.schemas import digest

_MOST_DESCRIPTIONS = 4
_MOST_NAMESAKES = 8


def folded(text: str) -> tuple[str, ...]:
    return tuple(map(fold, WORD.findall(text)))


def find_occurrences(text: str, known: Mapping[tuple[str, ...], NameUse]) -> list[Occurrence[NameUse]]:
    """Where the text writes each name. The longest name wins."""
    matches = list(WORD.finditer(text)) if known else []
    words = tuple(fold(match[0]) for match in matches)
    lengths = sorted({len(name) for name in known if name}, reverse=True)
    found, at = [], 0
    while at < len(words):
        length = next((n for n in lengths if at + n <= len(words) and words[at : at + n] in known), 0)
        if length:
            found.append(
                Occurrence(matches[at].start(), matches[at + length - 1].end(), known[words[at : at + length]])
            )
        at += length or 1
    return found


def describe(mention: NameUse, found: Sequence[Description]) -> None:
    mention.descriptions = list(dict.fromkeys([*mention.descriptions, *found]))[:_MOST_DESCRIPTIONS]


def tell_apart(text: str, occurrences: list[Occurrence[NameUse]], speaker: Person) -> list[NameUse]:
    """Gives each person the descriptions in the text, and returns the namesakes that those reveal.

    In "my brother Alex met your husband Alex", the second occurrence is changed to point at a new mention.
    """
    bearers: dict[str, list[NameUse]] = {}
    for at, (start, end, mention) in enumerate(occurrences):
        if mention.kind != "person" or descriptions.SPEAKER in mention.descriptions:
            continue
        is_partial = mention.speaker is not None
        found = descriptions.around(text, start, end, speaker, is_partial=is_partial)
        known = bearers.setdefault(mention.key, [mention])
        # A bare name means whoever was described last.
        meant = known[-1]
        if found and is_partial:
            fitting = (one for one in known if not one.descriptions or descriptions.agree(one.descriptions, found))
            meant = next(fitting, None) or (_namesake(mention, found) if len(known) < _MOST_NAMESAKES else meant)
            bearers[mention.key] = [*(one for one in known if one is not meant), meant]
        describe(meant, found)
        occurrences[at] = Occurrence(start, end, meant)
    return [one for known in bearers.values() for one in known if one.base and one.key not in bearers]


def _namesake(mention: NameUse, found: Sequence[Description]) -> NameUse:
    key = digest("namesake", mention.key, [one.model_dump() for one in found])
    fields = mention.model_dump(include={"type", "kind", "spelling", "speaker"})
    return NameUse(key=key, base=mention.base or mention.key, **fields)


def links(relation: str, person: NameUse) -> list[str]:
    """What a person's relation says of an organisation. Equal for "Oskar works at" and "Oskar Ilves works at"."""
    own = digest("link", relation, names.given_name(person.spelling))[:16]
    return [own, HAS_STUDENTS] if relation.upper().startswith("STUD") else [own]
