"""Shares out the mentions of one name among its bearers: Ann's brother Alex and Bea's husband Alex, Hùng and Hưng.

Mentions that carry the same clues are one *variant*. The outcome depends only on the variants and on when each was
first said. The earliest bearer keeps the name's own key, so an entity keeps its id when a namesake turns up.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from msgspec import to_builtins

from factmill.agents.claims.books.tables import Stored
from factmill.agents.claims.identity import names
from factmill.agents.claims.identity.descriptions import SPEAKER, Description, Person, agree
from factmill.agents.claims.identity.records import EVER, Bearer, NameUse
from factmill.schemas import digest


class Clues(Stored):
    accents: str = ""
    descriptions: list[Description] = []
    # Only a partial name has one, and only its descriptions tell bearers apart: a full name is clue enough.
    speaker: Person | None = None

    @classmethod
    def of(cls, use: NameUse) -> "Clues":
        accents = "" if use.external_id else names.with_accents(use.spelling)
        return cls(accents=accents, descriptions=list(use.descriptions), speaker=use.speaker)

    @property
    def key(self) -> str:
        """Short, since it only tells apart the variants of one name, and is stored with every mention."""
        return digest(to_builtins(self))[:12]


class Route(Stored):
    """Mentions go to the name record `key` if they were said before `until`, and else to `later`."""

    key: str
    until: str = EVER
    later: str = ""

    def at(self, rank: str) -> str:
        return self.key if rank < self.until else self.later


class Variant(Stored):
    clues: Clues
    first: str
    count: int = 0
    route: Route | None = None


@dataclass(frozen=True, slots=True)
class FullerName:
    """A fuller name that the shared one could be short for."""

    first: str
    descriptions: list[Description]


@dataclass(eq=False, slots=True)
class _Candidate:
    key: str
    first: str
    accents: str = ""
    descriptions: dict[Description, None] = field(default_factory=dict)
    # When it was first described as anything but a speaker.
    described: str = EVER


def share_out(
    base: str, variants: Mapping[str, Variant], fuller: list[FullerName]
) -> tuple[dict[str, Route], dict[str, Bearer]]:
    """The route of each variant, and what is known of each bearer."""
    sharing = _Sharing(base)
    ordered = sorted(variants.items(), key=lambda entry: (entry[1].first, entry[0]))
    routes = {key: route for key, variant in ordered if (route := sharing.identify(key, variant))}
    doubt = sharing.doubt_from(fuller)
    routes |= {key: sharing.guess(variant.clues, doubt) for key, variant in ordered if key not in routes}
    bearers = sharing.bearers()
    if shared := [one for _, variant in ordered if not variant.clues.speaker for one in variant.clues.descriptions]:
        own = bearers.setdefault(base, Bearer())
        own.descriptions = list(dict.fromkeys([*own.descriptions, *shared]))
    return routes, bearers


class _Sharing:
    def __init__(self, base: str) -> None:
        self._base = base
        self._unsure = digest("unsure", base)
        self._candidates: list[_Candidate] = []
        # These two spare comparing every pair when a thousand speakers each have a friend called Alex.
        self._by_owner: dict[str, list[_Candidate]] = defaultdict(list)
        self._by_speaker: dict[Person, list[_Candidate]] = defaultdict(list)

    def identify(self, key: str, variant: Variant) -> Route | None:
        """The route of a variant that says who is meant."""
        clues = variant.clues
        if not (clues.speaker and clues.descriptions):
            if clues.accents and not any(_fits(clues, one) for one in self._candidates):
                self._add(key, variant)
            return None
        agreeing = [one for one in self._likely(clues) if _fits(clues, one)]
        agreeing = [one for one in agreeing if agree(clues.descriptions, one.descriptions)]
        if len(agreeing) > 1:
            return Route(key=self._unsure)
        undescribed = (one for one in self._by_owner["undescribed"] if not one.descriptions and _fits(clues, one))
        candidate = next(iter(agreeing), None) or next(undescribed, None) or self._add(key, variant)
        candidate.accents = candidate.accents or clues.accents
        for description in clues.descriptions:
            candidate.descriptions[description] = None
            self._by_owner[description.owner.name if description.owner else ""].append(candidate)
        if clues.descriptions != [SPEAKER]:
            candidate.described = min(candidate.described, variant.first)
            if candidate not in self._by_speaker[clues.speaker]:
                self._by_speaker[clues.speaker].append(candidate)
        return Route(key=candidate.key)

    def _add(self, key: str, variant: Variant) -> _Candidate:
        own = digest("namesake", self._base, key) if self._candidates else self._base
        self._candidates.append(candidate := _Candidate(own, variant.first, variant.clues.accents))
        if not (variant.clues.speaker and variant.clues.descriptions):
            self._by_owner["undescribed"].append(candidate)
        return candidate

    def _likely(self, clues: Clues) -> list[_Candidate]:
        owners = [one.owner.name for one in clues.descriptions if one.owner]
        if len(owners) < len(clues.descriptions):
            return self._candidates
        return list(dict.fromkeys(one for owner in (*owners, "") for one in self._by_owner[owner]))

    def doubt_from(self, fuller: list[FullerName]) -> str:
        """From when a bare mention could as well mean someone with a fuller name."""
        described = [one for one in self._candidates if one.described != EVER]
        if not described:
            return EVER
        earliest = min(one.described for one in described)
        # A later full name that nothing describes is more likely the same person's than a stranger's.
        rivals = (name for name in fuller if name.descriptions or name.first < earliest)
        known = [description for one in described for description in one.descriptions]
        return min((name.first for name in rivals if not agree(name.descriptions, known)), default=EVER)

    def guess(self, clues: Clues, doubt: str) -> Route:
        """The route of a variant that does not say who is meant."""
        fitting = [one for one in self._candidates if _fits(clues, one)] if clues.accents else self._candidates
        if not fitting:
            return Route(key=self._base)
        told = [one for one in self._by_speaker.get(clues.speaker, ()) if _fits(clues, one)] if clues.speaker else []
        speakers = [one for one in self._by_owner[""] if SPEAKER in one.descriptions and _fits(clues, one)][:1]
        # People mean those whom they have described themselves, or else the one who takes part.
        likely = sorted(dict.fromkeys([*told, *speakers]), key=lambda one: one.first) or fitting
        until = min(doubt if likely[0].described != EVER else EVER, likely[1].first if len(likely) > 1 else EVER)
        return Route(key=likely[0].key, until=until, later="" if until == EVER else self._unsure)

    def bearers(self) -> dict[str, Bearer]:
        described = [one for one in self._candidates if one.descriptions]
        found = {
            one.key: Bearer(descriptions=list(one.descriptions), has_namesakes=len(described) > 1) for one in described
        }
        if len(self._candidates) > 1 or any(one.described != EVER for one in described):
            found[self._unsure] = Bearer(unsure_from=min(one.first for one in self._candidates))
        return found


def _fits(clues: Clues, candidate: _Candidate) -> bool:
    return names.accents_agree(clues.accents, candidate.accents)
