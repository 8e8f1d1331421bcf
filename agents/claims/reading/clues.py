"""What an extraction tells of who its names are."""

from collections.abc import Sequence

from factmill.agents.claims.books.words import WORD, stored_form
from factmill.agents.claims.identity import names
from factmill.agents.claims.identity.descriptions import Description
from factmill.agents.claims.identity.records import HAS_STUDENTS, NameUse
from factmill.schemas import digest

_MOST_DESCRIPTIONS = 4


def folded(text: str) -> tuple[str, ...]:
    return tuple(map(stored_form, WORD.findall(text)))


def describe(mention: NameUse, found: Sequence[Description]) -> None:
    mention.descriptions = list(dict.fromkeys([*mention.descriptions, *found]))[:_MOST_DESCRIPTIONS]


def namesake(mention: NameUse, found: Sequence[Description]) -> NameUse:
    """The second Alex of "my brother Alex met your husband Alex"."""
    key = digest("namesake", mention.key, [one.model_dump() for one in found])
    fields = mention.model_dump(include={"type", "kind", "spelling", "speaker"})
    return NameUse(key=key, base=mention.base or mention.key, descriptions=list(found), **fields)


def links(relation: str, person: NameUse) -> list[str]:
    """What a person's relation says of an organisation. Equal for "Oskar works at" and "Oskar Ilves works at"."""
    own = digest("link", relation, names.given_name(person.spelling))[:16]
    return [own, HAS_STUDENTS] if relation.upper().startswith("STUD") else [own]
