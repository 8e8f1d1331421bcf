"""What an extraction tells of who its names are."""

from collections.abc import Sequence

from msgspec import structs

from factmill.agents.claims.books.tables import Frozen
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
    key = digest("namesake", mention.key, [_with_defaults(one) for one in found])
    base = mention.base or mention.key
    return NameUse(
        key, mention.type, mention.kind, mention.spelling, base=base, descriptions=list(found), speaker=mention.speaker
    )


def _with_defaults(value: object) -> object:
    """As stored keys were made from it."""
    if isinstance(value, Frozen):
        return {name: _with_defaults(each) for name, each in structs.asdict(value).items()}
    return value


def links(relation: str, person: NameUse) -> list[str]:
    """What a person's relation says of an organisation. Equal for "Oskar works at" and "Oskar Ilves works at"."""
    own = digest("link", relation, names.given_name(person.spelling))[:16]
    return [own, HAS_STUDENTS] if relation.upper().startswith("STUD") else [own]
