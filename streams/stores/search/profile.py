"""What an assistant should know of a user before any question. It is read from the store, and no model is run."""

from collections.abc import Iterable
from dataclasses import replace

from factmill.streams.stores.items import Scope
from factmill.streams.stores.search.hits import claim_hit
from factmill.streams.stores.search.lines import CHARACTERS_IN_A_TOKEN, fact_line
from factmill.streams.stores.search.memory import Memory
from factmill.streams.stores.search.results import Hit, Profile
from factmill.streams.stores.themes import HEALTH, IDENTITY, PROJECTS, Theme, claims_about

_HEADINGS = _INSTRUCTIONS, _PINNED, _LASTING, _ONGOING = (
    "Standing instructions:",
    "Pinned:",
    "Lasting facts:",
    "Projects and plans:",
)
# Lasting facts other than those of health leave this share of the room to projects and plans, if there are any.
_SHARE_OF_ONGOING = 0.3
_PASSING_TYPES = ("Event", "Observation", "Outcome", "Instruction")
_LEAST_READ, _MOST_READ = 60, 1000


def profile(memory: Memory) -> Profile:
    claims, page = _Claims(memory), _Page(memory)
    room = memory.query.tokens * CHARACTERS_IN_A_TOKEN
    page.fill(_INSTRUCTIONS, claims.labelled("profile_instruction"), room)
    page.fill(_PINNED, claims.labelled("profile_pinned"), room)
    page.fill(_LASTING, claims.about(HEALTH), room)
    projects = claims.about(PROJECTS)
    plans = [hit for hit in claims.labelled("profile_plan", "planned") if hit.claim]
    ongoing = _in_turn(projects, sorted(plans, key=_soonest))
    others = [*claims.about(IDENTITY), *claims.labelled("profile_property"), *claims.latest()]
    lasting = sorted((hit for hit in others if _lasts(hit) and hit not in projects), key=_is_of_another)
    page.fill(_LASTING, lasting, round(room * (1 - _SHARE_OF_ONGOING)))
    page.fill(_ONGOING, ongoing, room)
    page.fill(_LASTING, lasting, room)
    return page.result()


class _Claims:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._depth = min(max(_LEAST_READ, memory.query.tokens // 8), _MOST_READ)

    def labelled(self, label: str, *states: str) -> list[Hit]:
        scopes = (replace(one, labels=(*one.labels, frozenset([label]))) for one in self._memory.scopes("claim"))
        return self._newest(scopes, *states)

    def latest(self) -> list[Hit]:
        return self._newest(self._memory.scopes("claim"))

    def about(self, theme: Theme) -> list[Hit]:
        near: dict[str, float] = {}
        for scope in self._memory.scopes("claim"):
            near |= claims_about(self._memory.store, scope, theme, self._depth)
        hits = self._hits(sorted(near, key=lambda key: (-near[key], key)))
        return [hit for hit in hits if hit.claim and hit.claim.claim_type not in ("Event", "Outcome")]

    def _newest(self, scopes: Iterable[Scope], *states: str) -> list[Hit]:
        """Those that were said most often, and of those the newest, come first."""
        items = [item for scope in scopes for item in self._memory.store.latest(scope, self._depth)]
        items.sort(key=lambda item: (-item.record["source_count"], -item.said_until, item.key))
        return self._hits(self._memory.keep(items), *states)

    def _hits(self, keys: list[str], *states: str) -> list[Hit]:
        memory = self._memory
        keys = memory.admitted(keys)
        memory.load(source for key in keys for source in memory.sources(key)[-1:])
        return [hit for key in keys if (hit := claim_hit(memory, key)).state in (states or ("current", "negated"))]


class _Page:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._sections: dict[str, dict[str, Hit]] = {heading: {} for heading in _HEADINGS}
        # The last line needs no line break.
        self._size = -1

    def fill(self, heading: str, hits: Iterable[Hit], room: int) -> None:
        section = self._sections[heading]
        for hit in hits:
            line = fact_line(hit, self._memory)
            size = self._size + len(line) + 1 + (0 if section else len(heading) + 1)
            if size <= room and not any(line in lines for lines in self._sections.values()):
                section[line], self._size = hit, size

    def result(self) -> Profile:
        sections = {heading: lines for heading, lines in self._sections.items() if lines}
        return Profile(
            context="\n".join(line for heading, lines in sections.items() for line in (heading, *lines)),
            hits=[hit for lines in sections.values() for hit in lines.values()],
        )


def _lasts(hit: Hit) -> bool:
    claim = hit.claim
    return claim is not None and claim.tier != "ephemeral" and claim.claim_type not in _PASSING_TYPES


def _is_of_another(hit: Hit) -> bool:
    """Whether it does not name the one who said it."""
    entries = hit.claim.provenance if hit.claim else []
    return not any((entry.speaker or "user").casefold() in hit.text.casefold() for entry in entries)


def _soonest(hit: Hit) -> float:
    return hit.claim.valid_at.timestamp() if hit.claim and hit.claim.valid_at else float("inf")


def _in_turn(first: list[Hit], second: list[Hit]) -> list[Hit]:
    return [hit for _, hit in sorted([*enumerate(first), *enumerate(second)], key=lambda pair: pair[0])]
