"""What is stored of names. A *name* record gathers mentions; an entity is a name and all the names that join it."""

from collections.abc import Iterator
from typing import Any

from factmill.agents.claims.books.tables import CompactTable, Stored
from factmill.agents.claims.identity import names
from factmill.agents.claims.identity.descriptions import Description, Person
from factmill.agents.core.state import State, Table
from factmill.schemas import digest

# Later than every rank.
EVER = "~"
# The link that an organisation has when someone studies there.
HAS_STUDENTS = "students"


class NameUse(Stored):
    """One fragment's use of a name."""

    key: str
    type: str
    kind: names.Kind
    spelling: str
    aliases: list[str] = []
    # The keys of names that the fragment shows to be someone else's, and of those it says are this entity's.
    apart: list[str] = []
    same: list[str] = []
    # For the second of two namesakes in one fragment, the key of the name that they share.
    base: str | None = None
    descriptions: list[Description] = []
    # Who said it, for a name that many people share.
    speaker: Person | None = None
    # For an organisation, a digest of each relation that a person has to it.
    links: list[str] = []
    external_id: str | None = None
    # The producer gave this spelling with the id, so it outranks those from conversation.
    is_official: bool = False
    properties: dict[str, Any] = {}
    # A correction says exactly which entity it means.
    entity_id: str | None = None

    def for_removal(self) -> "NameUse":
        """Enough to find the stored use again, which has the rest."""
        return NameUse(key=self.key, type=self.type, kind=self.kind, spelling=self.spelling, base=self.base)


class Meaning(Stored):
    """A name stands for the entity `root`, called `shown`, in what was said from `since` up to `until`."""

    root: str
    shown: str
    since: str = ""
    until: str = EVER

    def covers(self, rank: str) -> bool:
        return self.since <= rank < self.until


class Bearer(Stored):
    """What tells one bearer of a name from the others."""

    descriptions: list[Description] = []
    has_namesakes: bool = False
    # Set on the record that gathers the mentions which fit several bearers: when the first of those was described.
    unsure_from: str | None = None


class Name(Stored):
    type: str
    kind: names.Kind
    # How many mentions give each, so that one goes with the last fragment that gave it.
    spellings: dict[str, int] = {}
    aliases: dict[str, int] = {}
    apart: dict[str, int] = {}
    same: dict[str, int] = {}
    # The rank of its earliest mention, and the keys that `FULLER` lists it under.
    first: str = ""
    shorts: list[str] = []
    shown: str = ""
    joins: Meaning | None = None
    # A digest of the entity that was last published under this name's id.
    published: str | None = None

    # For a namesake, the key of the name that it shares.
    base: str | None = None
    # For mentions that a curator split off, a digest of that curation.
    split: str | None = None
    external_id: str | None = None
    # What `LABELS` lists it under. Version 1 stored none.
    labels: list[str] = []
    # How many of its mentions were stored since version 1, which recorded no links or descriptions.
    new_mentions: int = 0
    # How many mentions give each property, by a digest of the property's name.
    properties: dict[str, int] = {}

    @property
    def has_old_mentions(self) -> bool:
        return sum(self.spellings.values()) > self.new_mentions


NAMES = CompactTable("name", Name)
BEARERS = CompactTable("bearer", Bearer)
# name/rank/fragment, with the spelling. A mention that came from another key has that key before the fragment.
MENTIONS = Table("mention", str)
# short name/rank of the fuller name's first mention/fuller name.
FULLER = Table("fuller", bool)
# label/name: finds a name by its entity id, by its spelling alone, or by the keys it looks under in `FULLER`.
LABELS = Table("name-label", bool)
# root/name, for each name that joins the root.
MEMBERS = Table("name-member", bool)
# name/link, with the number of mentions that give it.
LINKS = Table("name-link", int)


def name_key(type_name: str, normal_name: str) -> str:
    return digest("name", type_name, normal_name)


def placeholders(type_name: str, external_id: str | None) -> set[str]:
    """What stands in for the name of an entity that a record gives only the id of."""
    return {external_id, f"{type_name} {external_id}"} if external_id else set()


def entity_id(group_id: str, key: str) -> str:
    return digest("entity", group_id, key)


def keys_under(table: Table[bool], state: State, prefix: str) -> Iterator[str]:
    return (entry.rpartition("/")[2] for entry, _ in table.scan(state, f"{prefix}/"))


def mentions_of(state: State, key: str, after: str = "") -> Iterator[str]:
    """`rank/fragment` of each mention, in order."""
    return (entry[len(key) + 1 :] for entry, _ in MENTIONS.scan(state, f"{key}/", after=f"{key}/{after}"))
