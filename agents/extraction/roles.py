"""Finds who is whose relative or manager in English text: "my brother Alex", "Piet is Hanna's boss".

Small models give a relative's facts to the speaker and turn such pairs round, and the entailment model does not
notice. These few patterns do.
"""

import re
from dataclasses import dataclass

from factmill.agents.extraction.quotes import words_of

# For each role, the relation of the default ontology that it states, and whether that starts from the role's holder.
_STATED = {
    ("MARRIED_TO", True): "wife husband spouse hubby",
    ("SIBLING_OF", True): "brother sister sibling twin",
    ("PARENT_OF", True): "mother father mum mom dad parent stepmother stepfather",
    ("PARENT_OF", False): "son daughter child kid baby stepson stepdaughter",
    ("REPORTS_TO", False): "manager boss supervisor lead",
    ("KNOWS", True): (
        "friend colleague coworker neighbour neighbor roommate flatmate classmate teammate partner girlfriend "
        "boyfriend fiancé fiancée fiance fiancee cousin aunt uncle niece nephew grandmother grandfather grandma "
        "grandpa grandson granddaughter doctor dentist therapist teacher coach mentor landlord landlady accountant "
        "lawyer client assistant"
    ),
}
_RELATIONS = {noun: relation for relation, nouns in _STATED.items() for noun in nouns.split()}
# Whoever is my sister has me for a sibling, but whoever is my boss does not have me for a boss.
_MUTUAL = ("MARRIED_TO", "SIBLING_OF", "KNOWS")

_CAPITALISED = r"(?!(?:I|My|Our|The|And|But|So|Well|Yes|No|He|She|It|This|That|Who)\b)[A-ZÀ-ÖØ-ÞĀ-Ž][\w-]{1,40}"
NAME = rf"\b{_CAPITALISED}(?: {_CAPITALISED}){{0,3}}"
_OWNER = rf"(?P<owner>\b(?i:my|our)|{NAME}(?=['’]s|(?<=s)['’] ))(?:['’]s?)?"
_ADJECTIVES = (
    r"(?:(?:new|old|older|oldest|elder|eldest|younger|youngest|big|little|baby|twin|best|good|close|dear|lovely|"
    r"direct|line|team|current) ){0,3}"
)
_ROLE = rf"{_ADJECTIVES}(?P<role>{'|'.join(_RELATIONS)})\b(?![-'’]| in law)"
_IS = r"(?:is|was|became|becomes|has become|has been|will be|took over as)(?: now| still| also)?"
_PATTERNS = [
    re.compile(rf"(?P<holder>{NAME})(?:,| {_IS}) {_OWNER} {_ROLE}(?!,? {NAME})"),
    re.compile(rf"(?P<holder>{NAME}) {_IS} (?:an? |the )?{_ROLE} of (?P<owner>{NAME})"),
    re.compile(rf"{_OWNER} {_ROLE}(?:(?:,| is(?: called| now)?)? (?P<holder>{NAME})(?![\w'’]))?"),
]


@dataclass(frozen=True, slots=True)
class Role:
    """`holder` is the `noun` of `owner`. The holder is empty when the text gives no name."""

    owner: str
    noun: str
    holder: str
    # Where the text says so.
    start: int
    end: int
    # "My sister Zoe" takes the role for granted, where "Zoe is my sister" states it.
    is_presupposed: bool

    @property
    def relation(self) -> str:
        return _RELATIONS[self.noun][0]

    @property
    def is_mutual(self) -> bool:
        return self.relation in _MUTUAL

    @property
    def ends(self) -> tuple[str, str]:
        """Its relation's start and end."""
        return (self.holder, self.owner) if _RELATIONS[self.noun][1] else (self.owner, self.holder)

    def links(self, one: str, other: str) -> bool:
        """Whether these are its owner and its holder, in either order."""
        pairs = ((one, other), (other, one))
        return any(same_person(owner, self.owner) and same_person(holder, self.holder) for owner, holder in pairs)


def find_roles(text: str, speaker: str) -> list[Role]:
    """`speaker` is the owner where the text says "my" or "our"."""
    if _RELATIONS.keys().isdisjoint(words_of(text)):
        return []
    roles: dict[int, Role] = {}
    for pattern in _PATTERNS:
        for found in pattern.finditer(text):
            owner = speaker if found["owner"].lower() in ("my", "our") else found["owner"]
            is_presupposed = not re.search(rf" {_IS} ", found[0])
            role = Role(owner, found["role"], found["holder"] or "", *found.span(), is_presupposed)
            # In "Thanks Bea, my sister is well", the name before the comma is who is spoken to.
            is_addressed = text.startswith(",", found.end("holder")) and found.start("holder") < found.start("role")
            if not is_addressed or text.startswith(",", found.end()):
                roles.setdefault(found.start("role"), role)
    return list(roles.values())


def is_role_noun(word: str) -> bool:
    return word in _RELATIONS


def same_person(one: str, other: str) -> bool:
    """Whether one name is the other or a short form of it."""
    first, second = set(one.casefold().split()), set(other.casefold().split())
    return bool(first and second) and (first <= second or second <= first)
