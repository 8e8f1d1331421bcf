"""Decides which other name a name stands for.

A name joins a fuller one for as long as only one could be meant. That is reckoned in the time when things were said,
so the order of arrival does not matter, and a second Oskar does not undo what was said before anyone knew of him.
Names join only upwards in the order of `_fullness`, so joins never form a loop.
"""

import heapq
from collections.abc import Iterator
from itertools import islice

from msgspec.structs import replace

from factmill.agents.claims.identity import names
from factmill.agents.claims.identity.descriptions import SPEAKER, agree
from factmill.agents.claims.identity.entity_rules import EntityRules
from factmill.agents.claims.identity.records import (
    BEARERS,
    FULLER,
    HAS_STUDENTS,
    LINKS,
    NAMES,
    Bearer,
    Meaning,
    Name,
    keys_under,
    name_key,
)
from factmill.agents.core.state import State
from factmill.schemas import digest

_MOST_LINKS = 200
_MOST_ALIKE = 50
_MOST_FULLER = 100


def spelling_key(name: Name, spelling: str) -> str:
    """Equal for spellings that differ only in spacing or a legal suffix, and for the names that one split took out."""
    return name.split or digest("loose", name.type, names.loose(spelling, name.kind))


def short_keys(key: str, name: Name) -> list[str]:
    """The keys under which the names that could stand for this one look for it."""
    if name.split:
        return [name.split]
    proper = [alias for alias in name.aliases if names.is_proper(alias)]
    spellings = [spelling for spelling in name.spellings if not names.is_role(spelling)]
    forms = {form for spelling in spellings for form in names.short_forms(spelling, name.kind)}
    forms |= set(filter(None, (names.acronym(spelling, name.kind) for spelling in spellings)))
    forms |= {names.normal(text) for text in (*proper, *spellings)}
    keys = {name_key(name.type, form) for form in forms} - {key, name.base or key}
    if name.external_id or not names.is_partial(name.shown, name.kind):
        keys |= {spelling_key(name, spelling) for spelling in spellings}
    return sorted(keys | name.same.keys())


class Joins:
    def __init__(self, state: State, rules: EntityRules) -> None:
        self._state = state
        self._rules = rules

    def meaning(self, key: str, name: Name) -> Meaning | None:
        if root := self._rules.merged_into(key, name):
            return Meaning(root=root[0], shown=root[1].shown)
        if _has_own_key(key, name) or self._rules.stands_alone(key, name):
            return None
        if alike := self._fullest_spelling(key, name):
            return _through(*alike)
        return None if name.split else self._fuller_name(key, name)

    def _fullest_spelling(self, key: str, name: Name) -> tuple[str, Name] | None:
        keys = islice(keys_under(FULLER, self._state, spelling_key(name, name.shown)), _MOST_ALIKE)
        named = [(one, other) for one in keys if (other := self._joinable(key, name, one)) and not other.external_id]
        return max(named, key=lambda entry: _fullness(*entry), default=None)

    def _joinable(self, key: str, name: Name, other_key: str) -> Name | None:
        other = NAMES.view(self._state, other_key)
        if other is None or other_key in name.apart or (name.base or key) == (other.base or other_key):
            return None
        is_fuller = _fullness(other_key, other) > _fullness(key, name)
        is_free = not self._rules.is_split_off(other)
        return other if is_fuller and is_free and names.accents_agree(name.shown, other.shown) else None

    def _fuller_name(self, key: str, name: Name) -> Meaning | None:
        bearer = BEARERS.get(self._state, key) or Bearer()
        fitting: list[tuple[str, Name]] = []
        rival_from = bearer.unsure_from
        for rank, fuller_key in self._listed(key, name):
            fuller = self._joinable(key, name, fuller_key)
            if fuller is None or not self._could_mean(key, name, bearer, fuller_key, fuller):
                continue
            if not all(_are_one(fuller_key, fuller, *other) for other in fitting):
                rival_from = min(rank, rival_from or rank)
                break
            fitting.append((fuller_key, fuller))
        if not fitting:
            return None
        meaning = _through(*fitting[0])
        if rival_from:
            # Before either was known, either could have been meant.
            meaning.since, meaning.until = max(meaning.since, fitting[0][1].first), min(meaning.until, rival_from)
        return meaning if meaning.since < meaning.until else None

    def _listed(self, key: str, name: Name) -> Iterator[tuple[str, str]]:
        """The rank and key of each name that lists this one as a short form, earliest first."""

        def under(short: str) -> Iterator[tuple[str, str]]:
            for entry, _ in FULLER.scan(self._state, f"{short}/"):
                _, rank, fuller = entry.split("/")
                yield rank, fuller

        return islice(heapq.merge(under(name.base or key), under(spelling_key(name, name.shown))), _MOST_FULLER)

    def _could_mean(self, key: str, name: Name, bearer: Bearer, fuller_key: str, fuller: Name) -> bool:
        is_stated = (name.base or key) in fuller.same
        is_acronym = names.normal(name.shown) == names.acronym(fuller.shown, fuller.kind)
        if is_acronym and not (is_stated or any(spelling.isupper() for spelling in name.spellings)):
            return False
        if name.kind == "organization":
            return is_stated or self._is_short_for(key, name, fuller_key, fuller)
        described = [one for one in bearer.descriptions if one != SPEAKER]
        if not (described and names.is_partial(name.shown, name.kind)):
            return True
        theirs = (BEARERS.get(self._state, fuller_key) or Bearer()).descriptions
        return agree(described, theirs) or (is_stated and not theirs and not bearer.has_namesakes)

    def _is_short_for(self, key: str, name: Name, fuller_key: str, fuller: Name) -> bool:
        """Whether an organisation's first words stand for it, as "Norvik" may and "Oxford" does not."""
        if name.has_old_mentions or names.normal(name.shown).endswith(" s"):
            return True
        if any(spelling_key(fuller, text) == spelling_key(name, name.shown) for text in fuller.spellings):
            return True
        links = [entry.partition("/")[2] for entry, _ in islice(LINKS.scan(self._state, f"{key}/"), _MOST_LINKS)]
        if any(LINKS.get(self._state, f"{fuller_key}/{link}") for link in links if link != HAS_STUDENTS):
            return True
        if LINKS.get(self._state, f"{key}/{HAS_STUDENTS}") and not names.is_school(fuller.shown):
            return False
        # People shorten a name once they have given it in full.
        return fuller.first <= name.first and names.is_distinctive(name.shown)


def _has_own_key(key: str, name: Name) -> bool:
    """Whether an id or a conversation, and not its spelling, says who it is."""
    if name.split or name.base:
        return False
    return bool(name.external_id) or all(name_key(name.type, names.normal(one)) != key for one in name.spellings)


def _fullness(key: str, name: Name) -> tuple[bool, int, str]:
    plain = names.normal(name.shown)
    return _has_own_key(key, name), len(plain), plain


def _through(key: str, name: Name) -> Meaning:
    """What joining this name comes to, given what it joins itself."""
    return replace(name.joins) if name.joins and name.joins.covers(name.first) else Meaning(root=key, shown=name.shown)


def _are_one(key: str, name: Name, other_key: str, other: Name) -> bool:
    return _through(key, name).root == _through(other_key, other).root
