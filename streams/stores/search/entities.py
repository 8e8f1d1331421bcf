"""Finds entities by name, and their neighbours."""

import re
from collections import defaultdict
from collections.abc import Iterable

from factmill.schemas import Claim, Entity
from factmill.streams.stores.changes import name_label
from factmill.streams.stores.contract import Store
from factmill.streams.stores.items import Item, Scope
from factmill.streams.stores.search.results import Neighbour
from factmill.streams.stores.terms import label, terms_of

_NAME_WORD = re.compile(r"\w+(?:[-.&]\w+)*")
_MOST_WORDS = 48
_MOST_NAMESAKES = 20
_MOST_NEIGHBOURS = 100
_LONGEST_MERGE_CHAIN = 10


def find_entities(store: Store, group_id: str, name: str) -> tuple[list[Entity], frozenset[str]]:
    """The entities with this name, alias, id or external id, and the labels of whatever involves them.

    If there is none, "Marta" means those whose names have that word.
    """
    items = _labelled(store, group_id, [name_label(name), label("id", name)])
    if not items and (terms := set(terms_of(name)[:8])):
        near = store.get(store.by_words(Scope(group_id, "entity"), terms, _MOST_NAMESAKES))
        items = [item for item in near.values() if terms <= item.terms.keys()]
    found = {entity.id: entity for item in items for entity in [_survivor(store, _entity(item))]}
    merged = [_entity(item) for item in _labelled(store, group_id, [label("merged", one) for one in found])]
    labels = {name_label(name)}
    for entity in (*found.values(), *merged):
        labels |= {label("entity", entity.id), *map(name_label, [entity.name, *entity.aliases[:20]])}
    return sorted(found.values(), key=lambda entity: (entity.name, entity.id)), frozenset(labels)


def other_names(store: Store, groups: Iterable[str], text: str) -> dict[str, set[str]]:
    """For each term of a name in the text, the terms of that entity's other names."""
    words = _NAME_WORD.findall(text)[:_MOST_WORDS]
    runs = {" ".join(words[at : at + size]) for at in range(len(words)) for size in (1, 2, 3)}
    named = {name_label(run): terms for run in runs if (terms := terms_of(run))}
    others: dict[str, set[str]] = defaultdict(set)
    for item in (item for group in groups for item in _labelled(store, group, list(named))):
        entity = _survivor(store, _entity(item))
        known = {term for name in (entity.name, *entity.aliases[:20]) for term in terms_of(name)}
        for term in (term for one in named.keys() & item.labels for term in named[one]):
            others[term] |= known.difference(*(named[one] for one in named.keys() & item.labels))
    return others


def neighbours_of(store: Store, entities: list[Entity], claims: Iterable[Claim]) -> list[Neighbour]:
    """The best connected first."""
    own, shared = {entity.id for entity in entities}, defaultdict(list)
    for claim in claims:
        involved = {one for one in (claim.subject_id, claim.object_id, *claim.entity_ids) if one}
        for other in involved - own if involved & own else ():
            shared[f"entity:{other}"].append(claim.id)
    found = [Neighbour(entity=_entity(item), claim_ids=shared[key]) for key, item in store.get(shared).items()]
    return sorted(found, key=lambda one: (-len(one.claim_ids), one.entity.name))[:_MOST_NEIGHBOURS]


def _labelled(store: Store, group_id: str, labels: list[str]) -> list[Item]:
    return store.latest(Scope(group_id, "entity", (frozenset(labels),)), _MOST_NAMESAKES) if labels else []


def _entity(item: Item) -> Entity:
    return Entity.model_validate(item.record)


def _survivor(store: Store, entity: Entity) -> Entity:
    for _ in range(_LONGEST_MERGE_CHAIN):
        if not entity.merged_into or not (found := store.get([f"entity:{entity.merged_into}"])):
            break
        [entity] = map(_entity, found.values())
    return entity
