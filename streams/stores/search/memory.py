"""The store as one search sees it: its groups alone, without rejected words, and as it was known at the time asked."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from datetime import UTC, datetime, timezone
from functools import cached_property

from factmill.schemas import Claim, Entity, ProvenanceEntry
from factmill.streams.stores import history
from factmill.streams.stores.changes import turn_key
from factmill.streams.stores.contract import Store
from factmill.streams.stores.indexing import conversation_label, metadata_label, zone_of
from factmill.streams.stores.items import Item, Kind, Scope
from factmill.streams.stores.migration import is_migrated
from factmill.streams.stores.search.entities import find_entities
from factmill.streams.stores.search.query import Query
from factmill.streams.stores.search.rejections import Rejections
from factmill.streams.stores.terms import label
from factmill.streams.stores.validity import Tense, day_of, tense_at, to_ms, validity

# Metadata is a turn's. If it is on no more turns than this, the index finds their claims.
_MOST_TURNS_NAMED = 400
_CLAIMS_OF_A_TURN = 20
_LONGEST_SUCCESSION = 20


def source_key(group_id: str, entry: ProvenanceEntry) -> str:
    return turn_key(group_id, entry.conversation_id, entry.fragment_id)


class Memory:
    def __init__(self, store: Store, query: Query, now: datetime) -> None:
        self.store = store
        self.query = query
        self.now = min(now, query.known_at or now).astimezone(now.tzinfo)
        self.items: dict[str, Item] = {}
        self.entities: list[Entity] = []
        self._rejections = {group: Rejections(store, group) for group in query.groups}
        self._asked: set[str] = set()
        self._claims: dict[str, Claim | None] = {}
        self._tenses: dict[str, Tense] = {}
        self._sources: dict[str, list[str]] = {}
        self._citing: dict[str, list[str]] = {}
        self._metadata = {metadata_label(*pair) for pair in query.metadata.items()}
        self._scopes: dict[tuple[str, Kind], Scope] = {}
        for group in query.groups:
            self._add_scopes(group)

    @cached_property
    def day(self) -> int:
        """The day that is asked about."""
        return day_of(self.query.on or self.now.date())

    def scopes(self, *kinds: Kind) -> list[Scope]:
        """What the index can do of the query's filters. `admits` has the last word."""
        return [self._scopes[group, kind] for group in self.query.groups for kind in kinds]

    def load(self, keys: Iterable[str]) -> None:
        if missing := set(keys) - self._asked:
            self._asked |= missing
            self.keep(self.store.get(missing).values())

    def keep(self, items: Iterable[Item]) -> list[str]:
        keys, new = [], defaultdict(list)
        for item in items:
            if item.group_id in self._rejections:
                keys.append(item.key)
                if item.key not in self.items:
                    new[item.group_id].append(item)
        for group, own in new.items():
            self.items |= {item.key: item for item in self._rejections[group].applied(own)}
        self._asked.update(keys)
        return keys

    def admitted(self, keys: Collection[str]) -> list[str]:
        """Those that the store has, and that pass the query's filters."""
        self.load(keys)
        keys = [
            key for key in keys if (item := self.items.get(key)) and self._scopes[item.group_id, item.kind].admits(item)
        ]
        if self._metadata:
            self.load(source for key in keys if key.startswith("claim:") for source in self.sources(key))
        return [key for key in keys if (self._admits_claim if key.startswith("claim:") else self._admits_turn)(key)]

    def claim(self, key: str) -> Claim:
        if (claim := self._known(key)) is None:
            raise KeyError(key)
        return claim

    def tense(self, key: str) -> Tense:
        if key not in self._tenses:
            claim = self.claim(key)
            self._tenses[key] = validity(claim).tense(self.day) if self.query.on else tense_at(claim, self.now)
        return self._tenses[key]

    def is_over(self, key: str) -> bool:
        return self.tense(key) == "past"

    def sources(self, key: str) -> list[str]:
        """The keys of a claim's turns, the oldest first."""
        if key not in self._sources:
            claim = self._known(key)
            self._sources[key] = [source_key(claim.group_id, entry) for entry in claim.provenance] if claim else []
        return self._sources[key]

    def zone(self, turn: str) -> timezone:
        return zone_of(self.items[turn].record) if turn in self.items else UTC

    def citing(self, turns: Collection[str]) -> dict[str, list[str]]:
        """Each turn's claims, whatever the filters say, since any claim can show that a turn is out of date."""
        unknown = [key for key in turns if key not in self._citing]
        self._citing |= {key: [] for key in unknown}
        for claims in self.scopes("claim"):
            own = [key for key in unknown if self.items[key].group_id == claims.group_id]
            for part in (own[at : at + _MOST_TURNS_NAMED] for at in range(0, len(own), _MOST_TURNS_NAMED)):
                labels = frozenset(label("turn", key) for key in part)
                scope = Scope(claims.group_id, "claim", (labels,), known_at=claims.known_at)
                for key in self.keep(self.store.latest(scope, _CLAIMS_OF_A_TURN * len(part))):
                    for source in set(part).intersection(self.sources(key)):
                        self._citing[source].append(key)
        return {key: self._citing[key] for key in turns}

    def successor(self, key: str) -> str | None:
        """The last of the claims that replaced this one, each in its turn, that the filters allow."""
        found = None
        for _ in range(_LONGEST_SUCCESSION):
            later = self.claim(found or key).superseded_by
            if not later or f"claim:{later}" == key or not self.admitted([f"claim:{later}"]):
                break
            found = f"claim:{later}"
            if self.tense(found) != "past":
                break
        return found

    def _add_scopes(self, group: str) -> None:
        query, labels = self.query, []
        if query.entity:
            entities, names = find_entities(self.store, group, query.entity)
            self.entities += entities
            labels.append(names)
        if query.conversation_id and is_migrated(self.store):
            labels.append(frozenset([conversation_label(query.conversation_id)]))
        of_turns = [*labels, *(frozenset([one]) for one in self._metadata)]
        if self._metadata:
            tagged = Scope(group, "turn", tuple(of_turns[len(labels) :]))
            if len(turns := self.store.latest(tagged, _MOST_TURNS_NAMED + 1)) <= _MOST_TURNS_NAMED:
                labels.append(frozenset(label("turn", turn.key) for turn in turns))
        self._scopes[group, "claim"] = query.scope(group, "claim", labels)
        self._scopes[group, "turn"] = query.scope(group, "turn", of_turns)
        self._scopes[group, "passage"] = query.scope(group, "passage", of_turns)

    def _admits_turn(self, key: str) -> bool:
        record = self.items[key].record
        if self.query.entity and "hidden" in record and not self._names_an_entity(self.items[key]):
            return False
        return self.query.conversation_id in (None, record["conversation_id"])

    def _names_an_entity(self, turn: Item) -> bool:
        """Its labels come from all its words, the rejected ones too."""
        names = [str(self.query.entity), *(name for one in self.entities for name in (one.name, *one.aliases))]
        said = f"{turn.record['speaker']} {turn.record['content']}".casefold()
        return any(name.casefold() in said for name in names)

    def _admits_claim(self, key: str) -> bool:
        claim, query = self._known(key), self.query
        if claim is None or (query.on and self.tense(key) in ("past", "future")):
            return False
        if query.conversation_id and all(entry.conversation_id != query.conversation_id for entry in claim.provenance):
            return False
        if self._metadata:
            turns = filter(None, map(self.items.get, self.sources(key)))
            if not any(self._metadata <= turn.labels for turn in turns):
                return False
        # The index knows only the first and the last time that it was said.
        since, until = query.since, query.until
        return not (since or until) or any(
            (since or e.said_at) <= e.said_at <= (until or e.said_at) for e in claim.provenance
        )

    def _known(self, key: str) -> Claim | None:
        if key not in self._claims:
            record, known_at = self.items[key].record, self.query.known_at
            claim = Claim.model_validate(record)
            self._claims[key] = history.as_known_at(claim, record["history"], to_ms(known_at)) if known_at else claim
        return self._claims[key]
