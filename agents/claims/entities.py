"""Entities, derived from the names that fragments mention.

A name joins a fuller one for as long as only one could be meant. That is reckoned in the time when things were said,
so the order of arrival does not matter, and a second Oskar does not undo what was said before anyone knew of him.
"""

from collections.abc import Iterator
from itertools import islice

from pydantic import BaseModel

from factmill.agents.claims import names
from factmill.agents.claims.work_queue import Phase, WorkQueue
from factmill.agents.core.contract import Step
from factmill.agents.core.state import KEY_END, Table
from factmill.schemas import Entity, Topic, digest

_MOST_KEPT = 32
_MOST_ALIASES = 100
_PAGE = 500
# Later than every rank.
_EVER = "~"


class NameUse(BaseModel):
    """One fragment's use of a name."""

    key: str
    type: str
    kind: names.Kind
    spelling: str
    aliases: list[str] = []
    # The keys of names that the fragment shows to be someone else's.
    apart: list[str] = []


def name_key(type_name: str, normal_name: str) -> str:
    return digest("name", type_name, normal_name)


class Meaning(BaseModel):
    """A name stands for the entity `root`, called `shown`, in what was said from `since` up to `until`."""

    root: str
    shown: str
    since: str = ""
    until: str = _EVER


class Name(BaseModel):
    type: str
    kind: names.Kind
    # How many mentions give each, so that one goes with the last fragment that gave it.
    spellings: dict[str, int] = {}
    aliases: dict[str, int] = {}
    apart: dict[str, int] = {}
    # The rank of its earliest mention, and the keys of its short forms, as `_FULLER` has them.
    first: str = ""
    shorts: list[str] = []
    shown: str = ""
    joins: Meaning | None = None
    # A digest of the entity that was last published under this name's id.
    published: str | None = None


_NAMES = Table("name", Name)
# name/rank/fragment, with the spelling.
_MENTIONS = Table("mention", str)
# short name/rank of the fuller name's first mention/fuller name.
_FULLER = Table("fuller", bool)


class Entities:
    def __init__(self, step: Step, agenda: WorkQueue) -> None:
        self._step = step
        self._state = step.state
        self._queue = agenda

    def add(self, mention: NameUse, rank: str, fragment: str) -> None:
        name = _NAMES.get(self._state, mention.key) or Name(type=mention.type, kind=mention.kind)
        _MENTIONS.put(self._state, f"{mention.key}/{rank}/{fragment}", mention.spelling)
        if self._count(name, mention, 1) or rank < name.first:
            self._queue.add(Phase.NAME, mention.key)
        self._note_use(mention.key, name)

    def remove(self, mention: NameUse, rank: str, fragment: str) -> None:
        _MENTIONS.delete(self._state, f"{mention.key}/{rank}/{fragment}")
        if name := _NAMES.get(self._state, mention.key):
            if self._count(name, mention, -1) or rank == name.first:
                self._queue.add(Phase.NAME, mention.key)
            self._note_use(mention.key, name)

    def _note_use(self, key: str, name: Name) -> None:
        _NAMES.put(self._state, key, name)
        if name.joins and (name.joins.since or name.joins.until != _EVER):
            # Whether it is an alias, an entity of its own or both depends on when it is used.
            self._queue.add(Phase.ENTITY, key)
            self._queue.add(Phase.ENTITY, name.joins.root)

    @staticmethod
    def _count(name: Name, mention: NameUse, change: int) -> bool:
        """Says whether anything came or went. Past the cap a count runs low, so a text goes early, never late."""
        changed = False
        given = (name.spellings, [mention.spelling]), (name.aliases, mention.aliases), (name.apart, mention.apart)
        for counts, texts in given:
            for text in texts:
                was = text in counts
                if (count := counts.get(text, 0) + change) <= 0:
                    counts.pop(text, None)
                elif was or len(counts) < _MOST_KEPT:
                    counts[text] = count
                changed |= was != (text in counts)
        return changed

    def resolve(self, key: str, rank: str) -> tuple[str, str]:
        """The id and the name of the entity that a name meant at that point."""
        name = _NAMES.get(self._state, key)
        if name is None:
            raise KeyError("a contribution uses a name that is not stored")
        if name.joins and name.joins.since <= rank < name.joins.until:
            return self._id(name.joins.root), name.joins.shown
        return self._id(key), name.shown

    def _id(self, key: str) -> str:
        return digest("entity", self._step.delivery.group_id, key)

    def review(self, key: str) -> None:
        if (old := _NAMES.get(self._state, key)) is None:
            return
        name = old.model_copy(update={"first": "", "shorts": [], "shown": "", "joins": None})
        if earliest := next(_MENTIONS.scan(self._state, f"{key}/"), None):
            name.first = earliest[0].split("/")[1]
            name.shown = min(name.spellings or [earliest[1]], key=names.preference)
            name.shorts = _shorts(key, name)
            name.joins = self._meaning(key, name)
        _NAMES.put(self._state, key, name)
        self._queue.add(Phase.ENTITY, key)
        for meaning in filter(None, (old.joins, name.joins)):
            self._queue.add(Phase.ENTITY, meaning.root)
        if (old.first, old.shorts) != (name.first, name.shorts):
            for short in old.shorts:
                _FULLER.delete(self._state, f"{short}/{old.first}/{key}")
            for short in name.shorts:
                _FULLER.put(self._state, f"{short}/{name.first}/{key}", True)
        if (old.shown, old.joins) != (name.shown, name.joins) and old.first:
            self._queue.add(Phase.MENTIONS, key, _changed_from(old, name))
        elif (old.first, old.shorts) == (name.first, name.shorts) and not (old.apart or name.apart):
            return
        for short in sorted({*old.shorts, *name.shorts}):
            if _NAMES.get(self._state, short):
                self._queue.add(Phase.NAME, short)

    def _meaning(self, key: str, name: Name) -> Meaning | None:
        bearers: list[tuple[str, Name]] = []
        rival_from = None
        for entry, _ in _FULLER.scan(self._state, f"{key}/"):
            _, rank, fuller_key = entry.split("/")
            if (fuller := _NAMES.get(self._state, fuller_key)) is None or fuller_key in name.apart:
                continue
            if not all(other_key in fuller.shorts or fuller_key in other.shorts for other_key, other in bearers):
                rival_from = rank
                break
            bearers.append((fuller_key, fuller))
        if not bearers:
            return None
        bearer_key, bearer = bearers[0]
        meaning = Meaning(root=bearer_key, shown=bearer.shown)
        if bearer.joins and bearer.joins.since <= bearer.first < bearer.joins.until:
            meaning = bearer.joins.model_copy()
        if rival_from:
            # Before either was known, either could have been meant.
            meaning.since, meaning.until = max(meaning.since, bearer.first), min(meaning.until, rival_from)
        return meaning if meaning.since < meaning.until else None

    def requeue_users(self, key: str, cursor: str) -> None:
        """Has the fragments that use a name placed again."""
        page = list(islice(self._mentions(key, cursor), _PAGE))
        for entry in page:
            self._queue.add(Phase.PLACE, entry.rpartition("/")[2])
        if len(page) == _PAGE:
            self._queue.add(Phase.MENTIONS, key, page[-1])

    def _mentions(self, key: str, after: str = "") -> Iterator[str]:
        """`rank/fragment` of each mention, in order."""
        return (entry[len(key) + 1 :] for entry, _ in _MENTIONS.scan(self._state, f"{key}/", after=f"{key}/{after}"))

    def publish(self, key: str) -> None:
        if (name := _NAMES.get(self._state, key)) is None:
            return
        entity = self._entity(key, name)
        fingerprint = digest(entity.name, entity.aliases, entity.merged_into) if entity else None
        if fingerprint != name.published:
            self._step.publish(Topic.ENTITIES, self._id(key), entity)
            name.published = fingerprint
            _NAMES.put(self._state, key, name)
        if not name.first:
            _NAMES.delete(self._state, key)

    def _entity(self, key: str, name: Name) -> Entity | None:
        if not name.first:
            return None
        entity = Entity(id=self._id(key), group_id=self._step.delivery.group_id, name=name.shown, type=name.type)
        joins = name.joins
        if joins and joins.since <= name.first and not (joins.until != _EVER and any(self._mentions(key, joins.until))):
            entity.merged_into = self._id(joins.root)
            # A name that was an alias from the start has no record for readers to redirect.
            return entity if name.published else None
        entity.aliases = sorted(self._aliases(key, name, key) - {name.shown})[:_MOST_ALIASES]
        return entity

    def _aliases(self, key: str, name: Name, root: str) -> set[str]:
        found = {*name.spellings, *name.aliases}
        for short_key in name.shorts:
            short = _NAMES.get(self._state, short_key)
            if short and (joins := short.joins) and joins.root == root:
                used = next(self._mentions(short_key, joins.since), KEY_END)
                found |= self._aliases(short_key, short, root) if used < joins.until else set()
        return found


def _shorts(key: str, name: Name) -> list[str]:
    """Each is shorter than the name, or the plain name of a speaker with an id, so none can lead back to it."""
    own = names.normal(name.shown)
    forms = {form for spelling in name.spellings for form in names.short_forms(spelling, name.kind)}
    forms |= {names.normal(alias) for alias in name.aliases if names.is_proper(alias)}
    forms = {form for form in forms if len(form) < len(own)}
    forms |= {names.normal(spelling) for spelling in name.spellings if not names.is_role(spelling)}
    return sorted({name_key(name.type, form) for form in forms} - {key})


def _changed_from(old: Name, new: Name) -> str:
    """The rank before which every mention means what it did."""
    a, b = old.joins, new.joins
    if a and b and (old.shown, a.root, a.shown, a.since) == (new.shown, b.root, b.shown, b.since):
        return min(a.until, b.until)
    return ""
