"""Descriptions that tell namesakes apart. An extractor gives one as an owner and a role: "Ann's brother"."""

import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files

from factmill.agents.claims.books.tables import Frozen
from factmill.agents.claims.identity import names
from factmill.schemas import digest

_TABLES = tomllib.loads(files(__package__).joinpath("roles.toml").read_text(encoding="utf-8"))
_ROLES = {word: word for word in _TABLES["single"]["words"].split()} | {
    word: role for role, listed in (_TABLES["family"] | _TABLES["other"]).items() for word in listed.split()
}
_BY_RELATION = {
    **dict.fromkeys(("SIBLING_OF", "BROTHER_OF", "SISTER_OF"), ("sibling", "sibling")),
    **dict.fromkeys(("MARRIED_TO", "SPOUSE_OF", "PARTNER_OF"), ("partner", "partner")),
    **dict.fromkeys(("PARENT_OF", "MOTHER_OF", "FATHER_OF"), ("parent", "child")),
    **dict.fromkeys(("CHILD_OF", "SON_OF", "DAUGHTER_OF"), ("child", "parent")),
}

_DESCRIPTION = re.compile(r"(?:(?P<owner>.+?)['’]s|(?P<pronoun>my|our|your|his|her|their)) (?P<role>.+)", re.IGNORECASE)
_LONGEST = 100


class Person(Frozen, frozen=True):
    """A speaker, or someone whom a description names. Both fields are digests."""

    name: str
    id: str = ""

    @classmethod
    def called(cls, name: str) -> "Person":
        return cls(name=digest(names.given_name(name)))

    def matches(self, other: "Person") -> bool:
        return self.id == other.id if self.id and other.id else self.name == other.name


class Description(Frozen, frozen=True):
    role: str
    # Whose brother or accountant it is; None if that is not said, or is shared.
    owner: Person | None = None
    # "Your brother" names no owner, but it is not the speaker's.
    not_of: Person | None = None

    def agrees(self, other: "Description") -> bool:
        if self.role != other.role:
            # Speakers call each other friends.
            return {self.role, other.role} == {SPEAKER.role, "friend"}
        if self.owner and other.owner:
            return self.owner.matches(other.owner)
        return not any(a.owner and b.not_of and a.owner.matches(b.not_of) for a, b in ((self, other), (other, self)))


# Someone who speaks is not assumed to be the brother or the plumber of the same name.
SPEAKER = Description(role="speaker")


def agree(ours: Iterable[Description], theirs: Iterable[Description]) -> bool:
    listed = list(theirs)
    return any(a.agrees(b) for a in ours for b in listed)


def from_context(context: str, speaker: Person) -> list[Description]:
    """Reads an extractor's `disambiguating_context`. One with no owner is a summary, and differs between turns."""
    if not (found := _DESCRIPTION.fullmatch(context[:_LONGEST].strip(" ."))):
        return []
    said = names.normal(found["role"]).split()
    role = "ex" if "ex" in said else next((_ROLES[word] for word in reversed(said) if word in _ROLES), said[-1])
    pronoun = (found["pronoun"] or "").lower()
    if pronoun not in ("", "my"):
        return [Description(role=role, not_of=None if pronoun == "our" else speaker)]
    named = speaker if pronoun or names.is_role(found["owner"]) else Person.called(found["owner"])
    return [Description(role=role, owner=speaker if named.name == speaker.name else named)]


def from_relation(relation: str, speaker: Person, *, is_subject: bool) -> list[Description]:
    """What one end of a family relation is to the speaker, who is its other end."""
    roles = _BY_RELATION.get(relation.upper())
    return [Description(role=roles[not is_subject], owner=speaker)] if roles else []
