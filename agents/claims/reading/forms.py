"""A sentence as folded words, in which names stand for entities. Claims of one form merge without a judge."""

from collections.abc import Mapping, Sequence

from factmill.agents.claims.books.words import WORD, stored_form, words
from factmill.schemas import Ontology, RelationType

# From a name's folded words to its key.
Names = Mapping[tuple[str, ...], str]


def terms(text: str, known: Names) -> list[str]:
    """A name is `@` and its key. The longest name wins."""
    matches = [match[0] for match in WORD.finditer(text)]
    folded = tuple(map(stored_form, matches))
    lengths = sorted({len(name) for name in known if name}, reverse=True)
    found: list[str] = []
    at = 0
    while at < len(folded):
        length = next((n for n in lengths if at + n <= len(folded) and folded[at : at + n] in known), 0)
        found += [f"@{known[folded[at : at + length]]}"] if length else (one.lstrip("@") for one in words(matches[at]))
        at += length or 1
    return found


def names_in(found: Sequence[str]) -> list[str]:
    return [term[1:] for term in found if term[:1] == "@"]


class Phrasebook:
    """Recognises a claim that is only the name or the phrase of one of the ontology's relations."""

    def __init__(self, ontology: Ontology) -> None:
        self._relations: dict[tuple[str, ...], RelationType] = {}
        for relation in ontology.relation_types:
            self._relations.setdefault(tuple(words(relation.name)), relation)
            if relation.phrase and relation.phrase.startswith("{from}"):
                self._relations.setdefault(tuple(words(relation.sentence("", ""))), relation)

    def stated(self, found: Sequence[str]) -> tuple[str, RelationType, str] | None:
        """The relation, between the keys of its two names."""
        ends, kind = names_in([*found[:1], *found[-1:]]), self._relations.get(tuple(found[1:-1]))
        return (ends[0], kind, ends[1]) if kind and len(ends) == 2 else None
