"""Which statements of an untrusted role need a person to confirm them."""

from collections.abc import Sequence

from factmill.agents.claims.books.contributions import Contribution
from factmill.agents.claims.identity import names
from factmill.agents.claims.identity.entities import NameUse


def needs_confirming(statement: Contribution, involved: Sequence[NameUse]) -> bool:
    """False for what the speaker says of itself, and for what a tool or a system prompt says of things."""
    source = statement.provenance
    own = names.normal(source.speaker or source.role)
    others = [one for one in involved if own not in map(names.normal, (one.spelling, *one.aliases))]
    if any(one.key == statement.subject_name for one in involved if one not in others) and not statement.relation:
        return False
    # An assistant knows only what it was told, so it would bring back as news whatever it was shown as a memory.
    if source.role == "assistant" or any(one.kind == "person" or names.is_role(one.spelling) for one in others):
        return True
    # A name that the model did not list as an entity may well be a person's.
    subject = statement.subject or statement.text.partition(" ")[0]
    is_unlisted_name = not statement.subject_name and bool(statement.subject) and subject.istitle()
    return not statement.relation and (is_unlisted_name or names.is_role(subject.partition("'")[0]))
