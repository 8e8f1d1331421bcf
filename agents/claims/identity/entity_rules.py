"""The merges and splits that are in force. Entity resolution consults them before any rule of its own."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice

from pydantic import BaseModel

from factmill.agents.claims.books.work_queue import Phase, WorkQueue
from factmill.agents.claims.identity import names
from factmill.agents.claims.identity.records import (
    LABELS,
    MEMBERS,
    NAMES,
    Name,
    NameUse,
    entity_id,
    keys_under,
)
from factmill.agents.core.state import State, Table
from factmill.schemas.curation import Curation, EntityRef


class _Rule(BaseModel):
    curation: Curation
    rank: str
    # Those of its labels that a name had when it came. Under another model, some may never be found.
    known: list[str] = []

    @property
    def labels(self) -> list[str]:
        """Those of the names that it is about."""
        curation = self.curation
        if curation.action == "split":
            return curation.names
        return [label for end in (curation.entity, curation.into) if end for label in (end.id, end.name)]

    @property
    def names(self) -> list[list[str]]:
        """For each name that it holds digests of, the labels by which that may be known."""
        ends = (self.curation.entity, self.curation.into)
        return [*([end.id, end.name] for end in ends if end), self.curation.names]

    @property
    def listed_under(self) -> list[str]:
        return [source.key for source in self.curation.fragments] or self.labels


# By the fragment that carries the curation.
_RULES = Table("entity-rule", _Rule)
# a name's label, or a fragment that is split off/the curation's fragment.
_INDEX = Table("entity-rule-index", bool)
_COUNT = Table("entity-rules", int)


class EntityRules:
    def __init__(self, state: State, group_id: str, queue: WorkQueue) -> None:
        self._state = state
        self._group_id = group_id
        self._queue = queue

    @cached_property
    def _count(self) -> int:
        """Most groups have no rules, and are spared every look-up."""
        return _COUNT.get(self._state, "") or 0

    def replace(self, fragment: str, curation: Curation | None, rank: str) -> set[str]:
        """Returns the shared names whose mentions must be routed again."""
        state = self._state
        old = _RULES.get(state, fragment) if self._count else None
        new = _Rule(curation=curation, rank=rank) if curation else None
        if old and new and (old.curation, old.rank) == (new.curation, new.rank):
            return set()
        if not (old or new):
            return set()
        for label in old.listed_under if old else ():
            _INDEX.delete(state, f"{label}/{fragment}")
        if new:
            new.known = [label for name in new.names for label in name if self._is_known(label)]
            _RULES.put(state, fragment, new)
            for label in new.listed_under:
                _INDEX.put(state, f"{label}/{fragment}", True)
            self._label_old_names(new)
        else:
            _RULES.delete(state, fragment)
        self._count += bool(new) - bool(old)
        if self._count:
            _COUNT.put(state, "", self._count)
        else:
            _COUNT.delete(state, "")
        bases: set[str] = set()
        for rule in filter(None, (old, new)):
            reviewed = self._review(rule)
            bases.update(reviewed if rule.curation.fragments else ())
        return bases

    def orphaned(self) -> Iterator[str]:
        """The fragments of the rules that are about a name which has left the memory."""
        for fragment, rule in _RULES.scan(self._state) if self._count else ():
            if any(set(name) & set(rule.known) and not any(map(self._is_known, name)) for name in rule.names):
                yield fragment

    def _is_known(self, label: str) -> bool:
        return any(keys_under(LABELS, self._state, label))

    def _label_old_names(self, rule: _Rule) -> None:
        """A name that version 1 stored has no labels until it is reviewed."""
        wanted = set(rule.labels)
        if all(map(self._is_known, wanted)):
            return
        for key, name in NAMES.scan(self._state):
            if not name.labels and wanted & {
                entity_id(self._group_id, key),
                *map(names.spelling_digest, name.spellings),
            }:
                self._queue.add(Phase.NAME, key)

    def _review(self, rule: _Rule) -> set[str]:
        """Queues the names that a rule is about, with those around them. Returns the names that they share."""
        state, bases = self._state, set()
        for key in {key for label in rule.labels for key in keys_under(LABELS, state, label)}:
            if name := NAMES.get(state, key):
                bases.add(name.base or key)
                root = name.joins.root if name.joins else key
                shorts = (other for short in name.shorts for other in (short, *keys_under(LABELS, state, short)))
                for other in (key, root, *keys_under(MEMBERS, state, root), *shorts):
                    self._queue.add(Phase.NAME, other)
        if rule.curation.action == "split" and rule.curation.entity:
            for key in self._find(rule.curation.entity):
                self._queue.add(Phase.ENTITY, key)
        return bases

    def review_merges_of(self, label: str) -> None:
        """A name has come or gone, so a merge that was waiting for it may now apply."""
        for _, rule in self._under([label], "merge"):
            self._review(rule)

    def _under(self, labels: Iterable[str], action: str) -> Iterator[tuple[str, _Rule]]:
        for label in labels if self._count else ():
            for fragment in keys_under(_INDEX, self._state, label):
                if (rule := _RULES.get(self._state, fragment)) and rule.curation.action == action:
                    yield fragment, rule

    def _find(self, reference: EntityRef | None) -> list[str]:
        """The one name that is meant, or none."""
        for label in (reference.id, reference.name) if reference else ():
            if len(keys := list(islice(keys_under(LABELS, self._state, label), 2))) == 1:
                return keys
        return []

    def _target(self, key: str, name: Name) -> tuple[str, Name] | None:
        """Where the latest merge sends a name, unless a later split has taken it out again."""
        split_at = max((rule.rank for _, rule in self._under(name.labels, "split")), default="")
        for _, rule in sorted(self._under(name.labels, "merge"), key=lambda entry: entry[1].rank, reverse=True):
            if rule.rank < split_at or self._find(rule.curation.entity) != [key]:
                continue
            for other_key in self._find(rule.curation.into):
                other = NAMES.get(self._state, other_key)
                if other and other_key != key and not _ids_differ(name, other):
                    return other_key, other
        return None

    def merged_into(self, key: str, name: Name) -> tuple[str, Name] | None:
        """The end of the chain of merges that starts at this name."""
        chain, step = {key: name}, self._target(key, name)
        while step and step[0] not in chain:
            chain[step[0]] = step[1]
            step = self._target(*step)
        keys = list(chain)
        # Two people can merge a pair in opposite directions. Any member of such a loop will do, if all agree.
        root = min(keys[keys.index(step[0]) :]) if step else keys[-1]
        return None if root == key else (root, chain[root])

    def stands_alone(self, key: str, name: Name) -> bool:
        """Whether a curator has made it an entity, by merging into it or by splitting it off."""
        merges = (rule.curation for _, rule in self._under(name.labels, "merge"))
        return self.is_split_off(name) or any(
            self._find(one.into) == [key] and self._find(one.entity) for one in merges
        )

    def is_split_off(self, name: Name) -> bool:
        return not name.external_id and any(self._under(name.labels, "split"))

    def is_taken(self, alias: str) -> bool:
        """Whether the latest curation of this name is a split."""
        if not self._count:
            return False
        label = [names.spelling_digest(alias)]
        split, merge = (max((one.rank for _, one in self._under(label, act)), default="") for act in ("split", "merge"))
        return split > merge

    def split_of(self, fragment: str, mention: NameUse) -> str | None:
        """The latest split that takes this mention out of its entity."""
        splits = [
            (rule.rank, key)
            for key, rule in self._under([fragment], "split")
            if names.spelling_digest(mention.spelling) in rule.curation.names
        ]
        return max(splits)[1] if splits else None


def _ids_differ(a: Name, b: Name) -> bool:
    return bool(a.external_id and b.external_id and a.external_id != b.external_id)
