"""Descriptions that tell namesakes apart, such as "my brother" or "our accountant". The patterns are English."""

import re
import tomllib
from collections.abc import Iterable
from importlib.resources import files

from pydantic import BaseModel

from factmill.agents.claims import names
from factmill.agents.claims.words import vocabulary
from factmill.schemas import digest

_TABLES = tomllib.loads(files(__package__).joinpath("roles.toml").read_text(encoding="utf-8"))
_ROLES = {word: word for word in _TABLES["single"]["words"].split()} | {
    word: role for role, listed in (_TABLES["family"] | _TABLES["other"]).items() for word in listed.split()
}
_FAMILY = frozenset(_TABLES["family"])
_BY_RELATION = {
    **dict.fromkeys(("SIBLING_OF", "BROTHER_OF", "SISTER_OF"), ("sibling", "sibling")),
    **dict.fromkeys(("MARRIED_TO", "SPOUSE_OF", "PARTNER_OF"), ("partner", "partner")),
    **dict.fromkeys(("PARENT_OF", "MOTHER_OF", "FATHER_OF"), ("parent", "child")),
    **dict.fromkeys(("CHILD_OF", "SON_OF", "DAUGHTER_OF"), ("child", "parent")),
}

_OWNER = r"(?P<owner>(?i:my|our|your|his|her|their|the|an?)|[^\W\d_]+['’]s)"
_NO_MODIFIER = r"(?!(?i:my|our|your|his|her|their|the|an?|to|of|for|with|at|in|on|is|was|that|who)\b)"
# Nouns with these endings are nearly all people.
_ROLE = rf"(?i:{'|'.join(_ROLES)})|[a-z]{{3,}}(?:ist|ician|mate|man|woman|keeper|worker|maker)(?<!list)"
_PHRASE = rf"\b{_OWNER} (?P<words>(?:{_NO_MODIFIER}[\w-]+ ){{0,3}}?(?P<role>{_ROLE}))(?![\w'’-])"
# Between commas at the start of a sentence, any noun describes the name: "Our new hire, Chris, lives in Leeds."
_ANY_PHRASE = rf"{_OWNER} (?P<words>(?:{_NO_MODIFIER}[\w-]+ ){{0,3}}(?P<role>[\w-]+))"
_ANY_BEFORE = re.compile(rf"(?:^|(?<=[.!?] )){_ANY_PHRASE}, $")
_ANY_AFTER = re.compile(rf", {_ANY_PHRASE}, (?=[a-z])")
_SENTENCE_START = re.compile(r"(?:^|[.!?\n] ?)$")
_FORMS_OF_ADDRESS = vocabulary("god gosh goodness word dear love darling pleasure bad apologies congratulations")
_BEFORE = re.compile(_PHRASE + r"(?:(?P<comma>,) | \(| [-–—] |: | (?:called|named) |['’]s name is | is called | )$")
_APPOSITIVE = re.compile(r"(?:, (?:who is |who['’]s )?| \(| [-–—] | (?=the ))" + _PHRASE)
_PREDICATE = re.compile(r"(?: is|['’]s) " + _PHRASE)
_FROM = re.compile(r" from (?:the )?(work|school|uni|college|office|gym|church|bank|accounts|accounting|sales|HR|IT)\b")
_LISTED = re.compile(r",? (?:and|or) (?:I\b|me\b|my |our |the |[A-Z])")
_ANYWHERE = re.compile(_PHRASE)
_REACH = 100


class Person(BaseModel, frozen=True):
    """A speaker, or someone whom a description names. Both fields are digests."""

    name: str
    id: str = ""

    @classmethod
    def called(cls, name: str) -> "Person":
        return cls(name=digest(names.given_name(name)))

    def matches(self, other: "Person") -> bool:
        return self.id == other.id if self.id and other.id else self.name == other.name


class Description(BaseModel, frozen=True):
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


def around(text: str, start: int, end: int, speaker: Person, *, is_partial: bool) -> list[Description]:
    """The descriptions that stand next to the name at `text[start:end]`."""
    found = []
    before = _BEFORE.search(text, max(0, start - _REACH), start)
    # "My sister, Anna and I" is a list.
    if before and not (before["comma"] and _LISTED.match(text, end)):
        found.append(_read(before, speaker))
    if (after := _APPOSITIVE.match(text, end, end + _REACH)) and not _LISTED.match(text, after.end()):
        is_closed = not re.match(r" [A-Z]", text[after.end() : after.end() + 2])
        # In "Thanks Anna, my sister loved it" a new clause follows the name.
        if is_closed and (" the " in after[0][:5] or _ends_phrase(text, after.end())):
            found.append(_read(after, speaker))
    elif said := _PREDICATE.match(text, end, end + _REACH):
        # "Alex is my best friend" may well be said of a brother, so only family tells who is meant.
        description = _read(said, speaker)
        if not is_partial or (said["owner"].lower() == "my" and description.role in _FAMILY):
            found.append(description)
    elif opening := _opening_phrase(text, start, end):
        found = found or [_read(opening, speaker)]
    elif place := _FROM.match(text, end):
        role = "colleague" if place[1] in ("work", "office") else place[1]
        found.append(Description(role=role, owner=speaker))
    return found


def _opening_phrase(text: str, start: int, end: int) -> re.Match[str] | None:
    found = None
    if _SENTENCE_START.search(text, max(0, start - 2), start):
        found = _ANY_AFTER.match(text, end, end + _REACH)
    elif re.match(r", (?!is that\b)(?:[a-z]+s|[a-z]+ed|will)\b", text[end : end + 30]):
        found = _ANY_BEFORE.search(text, max(0, start - _REACH), start)
    return found if found and found["role"].lower() not in _FORMS_OF_ADDRESS else None


def _ends_phrase(text: str, at: int) -> bool:
    return bool(re.match(r"\s*(?:$|[,.;!?)–—-])| (?:at|from|in|of|for|who) ", text[at : at + 8]))


def from_context(context: str, speaker: Person) -> list[Description]:
    """Reads an extractor's `disambiguating_context`, such as "Ann's brother"."""
    found = _ANYWHERE.search(context[:_REACH])
    if found is None and (reverse := re.match(r"(?:the )?([\w-]+) of ([^\W\d_]+)", context)):
        found = _ANYWHERE.search(f"{reverse[2]}'s {reverse[1]}")
    # Without an owner it is a model's summary, which differs from turn to turn.
    return [_read(found, speaker)] if found and found["owner"].lower() not in ("a", "an", "the") else []


def from_relation(relation: str, speaker: Person, *, is_subject: bool) -> list[Description]:
    """What one end of a family relation is to the speaker, who is its other end."""
    roles = _BY_RELATION.get(relation.upper())
    return [Description(role=roles[not is_subject], owner=speaker)] if roles else []


def _read(phrase: re.Match[str], speaker: Person) -> Description:
    role, owner = _ROLES.get(phrase["role"].lower(), phrase["role"].lower()), phrase["owner"].lower()
    if role == "partner" and re.search(r"\b(?:ex|former)\b", phrase["words"]):
        role = "ex"
    if owner in ("our", "the", "a", "an"):
        return Description(role=role)
    if owner in ("your", "his", "her", "their"):
        return Description(role=role, not_of=speaker)
    named = speaker if owner == "my" or names.is_role(owner[:-2]) else Person.called(owner[:-2])
    return Description(role=role, owner=speaker if named.name == speaker.name else named)
