"""Entities, derived from the names that fragments mention.

Each mention is counted on one name record (`identity.mentions`), and a name may join another (`identity.joins`). A name
that joins none is published as an entity, with the spellings and properties of those that join it.
"""

from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from factmill.agents.claims.books.work_queue import Phase, WorkQueue
from factmill.agents.claims.identity import names, properties
from factmill.agents.claims.identity.entity_rules import EntityRules
from factmill.agents.claims.identity.joins import Joins, short_keys, spelling_key
from factmill.agents.claims.identity.mentions import SHARED, Mentions
from factmill.agents.claims.identity.records import (
    EVER,
    FULLER,
    LABELS,
    MEMBERS,
    MENTIONS,
    NAMES,
    Name,
    NameUse,
    entity_id,
    keys_under,
    mentions_of,
    name_key,
    placeholders,
)
from factmill.agents.core.contract import Step
from factmill.agents.core.state import KEY_END
from factmill.schemas import Entity, Topic, digest
from factmill.schemas.curation import Curation

__all__ = ["Entities", "NameUse", "name_key"]

_MOST_ALIASES = 100
_PAGE = 500


class Entities:
    def __init__(self, step: Step, queue: WorkQueue) -> None:
        self._step = step
        self._state = step.state
        self._queue = queue
        self._rules = EntityRules(step.state, step.delivery.group_id, queue)
        self._mentions = Mentions(step.state, queue, self._rules)
        self._joins = Joins(step.state, self._rules)

    def add(self, mention: NameUse, rank: str, fragment: str) -> None:
        self._mentions.add(mention, rank, fragment)

    def remove(self, mention: NameUse, rank: str, fragment: str) -> None:
        self._mentions.remove(mention, rank, fragment)

    def curate(self, fragment: str, curation: Curation | None, rank: str) -> None:
        """Puts a merge or a split in force. None undoes the one that the fragment carried."""
        for base in self._rules.replace(fragment, curation, rank):
            self._queue.add(Phase.MENTIONS, SHARED + base)

    def orphaned_curations(self) -> Iterator[str]:
        return self._rules.orphaned()

    def resolve(self, key: str, rank: str) -> tuple[str, str]:
        """The id and the name of the entity that a name meant at that point."""
        key = self._mentions.bearer(key, rank)
        name = NAMES.view(self._state, key)
        if name is None:
            raise KeyError("a contribution uses a name that is not stored")
        if name.joins and name.joins.covers(rank):
            return self._id(name.joins.root), name.joins.shown
        return self._id(key), name.shown

    def follow(self, identifier: str, rank: str) -> str:
        """The id of the entity that one with this id was part of at that point."""
        for key in keys_under(LABELS, self._state, identifier):
            if name := NAMES.get(self._state, key):
                return self._id(name.joins.root if name.joins and name.joins.covers(rank) else key)
        return identifier

    def requeue_entity(self, key: str, rank: str) -> None:
        """Has every fragment placed again that mentions the entity which a name meant at that point."""
        key = self._mentions.bearer(key, rank)
        if name := NAMES.get(self._state, key):
            root = name.joins.root if name.joins else key
            for member in (key, root, *keys_under(MEMBERS, self._state, root)):
                self._queue.add(Phase.MENTIONS, member)

    def _id(self, key: str) -> str:
        return self._state.keyed(entity_id(self._step.delivery.group_id, key))

    def review(self, key: str) -> None:
        """Decides what a name is called and whom it stands for, and queues whatever depends on that."""
        if key.startswith(SHARED):
            self._mentions.share_out(key.removeprefix(SHARED))
            return
        state = self._state
        if (old := NAMES.get(state, key)) is None:
            return
        name = replace(old, first="", shorts=[], shown="", joins=None, labels=[])
        if earliest := next(MENTIONS.scan(state, f"{key}/"), None):
            name.first = earliest[0].split("/")[1]
            spellings = name.spellings.keys() - placeholders(name.type, name.external_id) or {earliest[1]}
            name.shown = properties.official_name(state, key, name) or min(spellings, key=names.preference)
            name.shorts = short_keys(key, name)
            name.labels = self._labels(key, name)
        self._index(key, old, name)
        name.joins = self._joins.meaning(key, name) if name.first else None
        NAMES.put(state, key, name)
        self._queue.add(Phase.ENTITY, key)
        if old.joins:
            MEMBERS.delete(state, f"{old.joins.root}/{key}")
            self._queue.add(Phase.ENTITY, old.joins.root)
        if name.joins:
            MEMBERS.put(state, f"{name.joins.root}/{key}", True)
            self._queue.add(Phase.ENTITY, name.joins.root)
        if (old.shown, old.joins) != (name.shown, name.joins) and old.first:
            self._queue.add(Phase.MENTIONS, key, _changed_from(old, name))
            for member in keys_under(MEMBERS, state, key):
                self._queue.add(Phase.NAME, member)
        if _as_others_see(old) != _as_others_see(name):
            self._mentions.review_shorts(replace(name, shorts=sorted({*old.shorts, *name.shorts})))

    def _labels(self, key: str, name: Name) -> list[str]:
        spelt = {names.spelling_digest(spelling) for spelling in name.spellings}
        shared = [name.base] if name.base else []
        # A curation from a pipeline whose ids are not keyed has the plain one.
        ids = self._id(key), entity_id(self._step.delivery.group_id, key)
        return sorted({*ids, spelling_key(name, name.shown), *spelt, *shared})

    def _index(self, key: str, old: Name, name: Name) -> None:
        state = self._state
        if (old.first, old.shorts) != (name.first, name.shorts):
            for short in old.shorts:
                FULLER.delete(state, f"{short}/{old.first}/{key}")
            for short in name.shorts:
                FULLER.put(state, f"{short}/{name.first}/{key}", True)
        for label in sorted({*old.labels} ^ {*name.labels}):
            if label in name.labels:
                LABELS.put(state, f"{label}/{key}", True)
            else:
                LABELS.delete(state, f"{label}/{key}")
            self._rules.review_merges_of(label)

    def requeue_users(self, key: str, cursor: str) -> None:
        """Has the fragments that use a name placed again."""
        if key.startswith(SHARED):
            self._mentions.reroute(key.removeprefix(SHARED), cursor)
            return
        page = list(islice(mentions_of(self._state, key, cursor), _PAGE))
        for entry in page:
            self._queue.add(Phase.PLACE, entry.rpartition("/")[2])
        if len(page) == _PAGE:
            self._queue.add(Phase.MENTIONS, key, page[-1])

    def publish(self, key: str) -> None:
        if (name := NAMES.get(self._state, key)) is None:
            return
        entity = self._entity(key, name)
        fingerprint = _fingerprint(entity) if entity else None
        if fingerprint != name.published:
            self._step.publish(Topic.ENTITIES, self._id(key), entity)
            name.published = fingerprint
            NAMES.put(self._state, key, name)
        if not name.first:
            NAMES.delete(self._state, key)

    def _entity(self, key: str, name: Name) -> Entity | None:
        if not name.first:
            return None
        entity = Entity(id=self._id(key), group_id=self._step.delivery.group_id, name=name.shown, type=name.type)
        joins = name.joins
        if joins and joins.since <= name.first and not self._is_used(key, joins.until, KEY_END):
            entity.merged_into = self._id(joins.root)
            # A name that was an alias from the start has no record for readers to redirect.
            return entity if name.published else None
        members = {key: name}
        self._gather(key, name, members)
        spellings = {text for member in members.values() for text in (*member.spellings, *member.aliases)}
        kept = (
            text
            for text in spellings - {name.shown, name.external_id}
            if text in name.spellings or not self._rules.is_taken(text)
        )
        entity.aliases = sorted(kept)[:_MOST_ALIASES]
        entity.external_id = next(filter(None, (member.external_id for member in members.values())), None)
        entity.properties = properties.latest(self._state, members.items())
        return entity

    def _gather(self, root: str, name: Name, members: dict[str, Name]) -> None:
        # Version 1 kept no list of members; they are found through their fuller names.
        listed = keys_under(MEMBERS, self._state, root) if len(members) == 1 else ()
        for key in (*listed, *name.shorts):
            member = None if key in members else NAMES.get(self._state, key)
            joins = member.joins if member else None
            if member and joins and joins.root == root and self._is_used(key, joins.since, joins.until):
                members[key] = member
                self._gather(root, member, members)

    def _is_used(self, key: str, since: str, until: str) -> bool:
        return since != EVER and next(mentions_of(self._state, key, since), KEY_END) < until


def _as_others_see(name: Name) -> tuple[object, ...]:
    """All that the names which could join it depend on."""
    return name.first, name.shown, name.shorts, name.joins, name.labels


def _fingerprint(entity: Entity) -> str:
    """Version 1's digest, for an entity that has only its fields."""
    added = (entity.external_id, entity.properties) if entity.external_id or entity.properties else ()
    return digest(entity.name, entity.aliases, entity.merged_into, *added)


def _changed_from(old: Name, new: Name) -> str:
    """The rank before which every mention means what it did."""
    a, b = old.joins, new.joins
    if a and b and (old.shown, a.root, a.shown, a.since) == (new.shown, b.root, b.shown, b.since):
        return min(a.until, b.until)
    return ""
