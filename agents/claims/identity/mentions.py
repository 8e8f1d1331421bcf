"""Stores each mention, and keeps it on the name record of the bearer whom it means."""

from itertools import islice

from factmill.agents.claims.books.tables import CompactTable, Stored
from factmill.agents.claims.books.work_queue import Phase, WorkQueue
from factmill.agents.claims.identity import properties
from factmill.agents.claims.identity.entity_rules import EntityRules
from factmill.agents.claims.identity.namesakes import Clues, FullerName, Route, Variant, share_out
from factmill.agents.claims.identity.records import (
    BEARERS,
    EVER,
    FULLER,
    LABELS,
    LINKS,
    MENTIONS,
    NAMES,
    Bearer,
    Name,
    NameUse,
    keys_under,
)
from factmill.agents.core.state import State, Table
from factmill.schemas import digest

# Marks the work items that are about all the bearers of a name.
SHARED = "shared:"

_MOST_KEPT = 32
_MOST_FULLER = 20
_PAGE = 200


class _Use(Stored):
    mention: NameUse
    variant: str
    # The name record that it is counted on.
    bearer: str | None = None


# See `_use_key`. Version 1 stored none, and its mentions stay where they are.
_USES = CompactTable("name-use", _Use)
# shared name/variant.
_VARIANTS = CompactTable("name-variant", Variant)
# The keys of the records in `BEARERS` that a shared name has. Most names have none, and need no sharing out.
_BEARER_KEYS = Table("name-bearers", list[str])
# the mention's key/rank, where its bearer has another key.
_MOVED = Table("name-moved", str)


class Mentions:
    def __init__(self, state: State, queue: WorkQueue, rules: EntityRules) -> None:
        self._state = state
        self._queue = queue
        self._rules = rules

    def bearer(self, key: str, rank: str) -> str:
        return _MOVED.get(self._state, f"{key}/{rank}") or key

    def add(self, mention: NameUse, rank: str, fragment: str) -> None:
        base, clues = mention.base or mention.key, Clues.of(mention)
        use = _Use(mention=mention, variant=clues.key)
        variant = _VARIANTS.get(self._state, f"{base}/{use.variant}") or Variant(clues=clues, first=EVER)
        if rank < variant.first:
            variant.first = rank
            if clues.accents or clues.descriptions or _BEARER_KEYS.get(self._state, base):
                self._queue.add(Phase.NAME, SHARED + base)
            else:
                variant.route = Route(key=base)
        variant.count += 1
        _VARIANTS.put(self._state, f"{base}/{use.variant}", variant)
        # Until its variant has a route it counts on its own key, so that it can be resolved at once.
        self._move(use, variant.route.at(rank) if variant.route else mention.key, rank, fragment)
        if variant.route is None:
            self._queue.add(Phase.MENTIONS, SHARED + base, rank)
        _USES.put(self._state, _use_key(mention, rank, fragment), use)

    def remove(self, mention: NameUse, rank: str, fragment: str) -> None:
        base = mention.base or mention.key
        if (use := _USES.get(self._state, entry := _use_key(mention, rank, fragment))) is None:
            self._count(mention.key, mention, rank, fragment, -1, is_new=False)
            return
        _USES.delete(self._state, entry)
        _MOVED.delete(self._state, f"{mention.key}/{rank}")
        if use.bearer:
            self._count(use.bearer, use.mention, rank, fragment, -1)
        if (variant := _VARIANTS.get(self._state, f"{base}/{use.variant}")) is None:
            return
        variant.count -= 1
        if rank == variant.first:
            if _BEARER_KEYS.get(self._state, base):
                self._queue.add(Phase.NAME, SHARED + base)
            later = _USES.scan(self._state, f"{base}/", after=f"{base}/{rank}") if variant.count else ()
            variant.first = next((key.split("/")[1] for key, one in later if one.variant == use.variant), EVER)
        if variant.count:
            _VARIANTS.put(self._state, f"{base}/{use.variant}", variant)
        else:
            _VARIANTS.delete(self._state, f"{base}/{use.variant}")

    def share_out(self, base: str) -> None:
        """Decides which bearers a name has, and which of them each variant means."""
        state = self._state
        variants = {key.partition("/")[2]: variant for key, variant in _VARIANTS.scan(state, f"{base}/")}
        is_described = any(one.clues.speaker and one.clues.descriptions for one in variants.values())
        routes, bearers = share_out(base, variants, self._fuller(base) if is_described else [])
        for key, variant in variants.items():
            if variant.route != routes[key]:
                variant.route = routes[key]
                _VARIANTS.put(state, f"{base}/{key}", variant)
                self._queue.add(Phase.MENTIONS, SHARED + base, variant.first)
        before = _BEARER_KEYS.get(state, base) or []
        for key in sorted({*before, *bearers}):
            if BEARERS.get(state, key) != bearers.get(key):
                self._describe(key, bearers.get(key))
        if not bearers:
            _BEARER_KEYS.delete(state, base)
        elif before != list(bearers):
            _BEARER_KEYS.put(state, base, list(bearers))

    def _describe(self, key: str, bearer: Bearer | None) -> None:
        if bearer:
            BEARERS.put(self._state, key, bearer)
        else:
            BEARERS.delete(self._state, key)
        self._queue.add(Phase.NAME, key)
        self.review_shorts(NAMES.get(self._state, key))

    def _fuller(self, base: str) -> list[FullerName]:
        found = []
        for entry, _ in islice(FULLER.scan(self._state, f"{base}/"), _MOST_FULLER):
            _, first, key = entry.split("/")
            found.append(FullerName(first, (BEARERS.get(self._state, key) or Bearer()).descriptions))
        return found

    def review_shorts(self, name: Name | None) -> None:
        """Queues the names that could be short for this one."""
        for short in name.shorts if name else ():
            if _BEARER_KEYS.get(self._state, short):
                self._queue.add(Phase.NAME, SHARED + short)
            for key in (short, *keys_under(LABELS, self._state, short)):
                if NAMES.has(self._state, key):
                    self._queue.add(Phase.NAME, key)

    def reroute(self, base: str, cursor: str) -> None:
        """Moves a page of a name's mentions to the bearers whom they now mean."""
        page = list(islice(_USES.scan(self._state, f"{base}/", after=f"{base}/{cursor}"), _PAGE))
        for entry, use in page:
            _, rank, fragment, _ = entry.split("/")
            variant = _VARIANTS.get(self._state, f"{base}/{use.variant}")
            if variant and variant.route and self._move(use, variant.route.at(rank), rank, fragment):
                _USES.put(self._state, entry, use)
                self._queue.add(Phase.PLACE, fragment)
        if len(page) == _PAGE:
            self._queue.add(Phase.MENTIONS, SHARED + base, page[-1][0].partition("/")[2])

    def _move(self, use: _Use, bearer: str, rank: str, fragment: str) -> bool:
        mention = use.mention
        if split := self._rules.split_of(fragment, mention):
            bearer = digest("split", split, mention.base or mention.key)
        elif mention.entity_id:
            bearer = next(keys_under(LABELS, self._state, mention.entity_id), bearer)
        if bearer == use.bearer:
            return False
        if use.bearer:
            self._count(use.bearer, mention, rank, fragment, -1)
        use.bearer = bearer
        self._count(bearer, mention, rank, fragment, 1, split=split)
        if bearer == mention.key:
            _MOVED.delete(self._state, f"{mention.key}/{rank}")
        else:
            _MOVED.put(self._state, f"{mention.key}/{rank}", bearer)
        return True

    def _count(
        self,
        key: str,
        mention: NameUse,
        rank: str,
        fragment: str,
        change: int,
        *,
        is_new: bool = True,
        split: str | None = None,
    ) -> None:
        """Adds a mention to a name record (1) or takes it away (-1)."""
        state, base = self._state, mention.base or mention.key
        entry = f"{key}/{rank}/{fragment}" if key == mention.key else f"{key}/{rank}/{mention.key}/{fragment}"
        name = NAMES.get(state, key)
        if change > 0:
            MENTIONS.put(state, entry, mention.spelling)
            name = name or Name(type=mention.type, kind=mention.kind, base=None if key == base else base, split=split)
        else:
            MENTIONS.delete(state, entry)
            if name is None:
                return
        was = name.has_old_mentions, name.external_id
        name.new_mentions += change * is_new
        if change > 0 and not split:
            name.external_id = name.external_id or mention.external_id
        if change > 0 and mention.is_official:
            name.type, name.kind = mention.type, mention.kind
        changed = _count_texts(name, mention, change) or was != (name.has_old_mentions, name.external_id)
        if changed or rank <= name.first or mention.is_official or not name.labels:
            self._queue.add(Phase.NAME, key)
        if properties.count(state, key, name, mention, f"{rank}/{fragment}", change):
            self._queue.add(Phase.ENTITY, name.joins.root if name.joins else key)
            self._queue.add(Phase.ENTITY, key)
        if self._count_links(key, mention, change):
            self._queue.add(Phase.NAME, key)
            self.review_shorts(name)
        NAMES.put(state, key, name)
        if name.joins and (name.joins.since or name.joins.until != EVER):
            # Whether it is an alias, an entity of its own or both depends on when it is used.
            self._queue.add(Phase.ENTITY, key)
            self._queue.add(Phase.ENTITY, name.joins.root)

    def _count_links(self, key: str, mention: NameUse, change: int) -> bool:
        changed = False
        for link in mention.links:
            before = LINKS.get(self._state, f"{key}/{link}") or 0
            if before + change > 0:
                LINKS.put(self._state, f"{key}/{link}", before + change)
            else:
                LINKS.delete(self._state, f"{key}/{link}")
            changed |= 0 in (before, before + change)
        return changed


def _use_key(mention: NameUse, rank: str, fragment: str) -> str:
    """shared name/rank/fragment/the mention's key, unless that is the shared name's."""
    base = mention.base or mention.key
    return f"{base}/{rank}/{fragment}/{'' if mention.key == base else mention.key}"


def _count_texts(name: Name, mention: NameUse, change: int) -> bool:
    """Says whether anything came or went. Past the cap a count runs low, so a text goes early, never late."""
    changed = False
    for counts, texts in (
        (name.spellings, [mention.spelling]),
        (name.aliases, mention.aliases),
        (name.apart, mention.apart),
        (name.same, mention.same),
    ):
        for text in texts:
            was = text in counts
            if (count := counts.get(text, 0) + change) <= 0:
                counts.pop(text, None)
            elif was or len(counts) < _MOST_KEPT:
                counts[text] = count
            changed |= was != (text in counts)
    return changed
