"""Which statements of an untrusted role need a person to confirm them."""

from collections.abc import Sequence

from factmill.agents.claims import names
from factmill.agents.claims.contributions import Contribution
from factmill.agents.claims.entities import NameUse
from factmill.agents.claims.words import ARTICLES, vocabulary, words

_PERSONAL = vocabulary("you your yours yourself he she him his her user")


def is_about_a_person(statement: Contribution, involved: Sequence[NameUse], speaker: str) -> bool:
    """False for what the speaker says of itself, such as an assistant's own actions, and for facts about things."""
    own = names.normal(speaker)
    others = [one for one in involved if own not in map(names.normal, (one.spelling, *one.aliases))]
    subject_is_speaker = any(one.key == statement.subject_name for one in involved if one not in others)
    if subject_is_speaker and not statement.relation:
        return False
    if any(one.kind == "person" or names.is_role(one.spelling) for one in others):
        return True
    if statement.relation:
        return False
    said = words(statement.text)
    # A name that the model did not list as an entity may well be a person's.
    is_unknown_name = not involved and statement.subject.istitle() and ARTICLES.isdisjoint(said[:1])
    return is_unknown_name or not _PERSONAL.isdisjoint(said)
