"""What a retraction can name a record by, and the cut-offs that retractions leave. Digests only."""

from itertools import product
from typing import Self

from pydantic import BaseModel

from factmill.agents.core.state import State, Table
from factmill.schemas import Address, Origin, Retraction, digest
from factmill.schemas.requests import NO_CONVERSATION

_CUT_OFFS = Table("cut-off", Origin)
# Present once a group has a cut-off, which spares most groups the dozen look-ups of `is_cut_off`.
_ANY = "any"
_KEPT_IDS = 50
_NO_CONVERSATION = digest(NO_CONVERSATION)


class Labels(BaseModel, frozen=True):
    ids: tuple[str, ...] = ()
    conversation: str | None = None
    speakers: tuple[str, ...] = ()

    @classmethod
    def of(cls, address: Address, *more_ids: str) -> Self:
        return cls(
            ids=tuple(digest(name) for name in dict.fromkeys((*more_ids, *address.ids))),
            conversation=digest(address.conversation_id) if address.conversation_id else None,
            speakers=tuple(digest(name) for name in address.speakers),
        )

    def with_ids(self, other: "Labels") -> Self:
        """A duplicate may bring another `request_id`. The first ids and the latest are kept."""
        ids = tuple(dict.fromkeys(self.ids + other.ids))
        return self.model_copy(update={"ids": ids[:_KEPT_IDS] + ids[_KEPT_IDS:][-_KEPT_IDS:]})

    def with_speaker(self, name: str) -> Self:
        return self.model_copy(update={"speakers": tuple(dict.fromkeys((*self.speakers, digest(name))))})

    def selectors(self) -> set[str]:
        """Every selector that matches this record."""
        choices = product((*self.ids, ""), (self.conversation or _NO_CONVERSATION, ""), (*self.speakers, ""))
        return {"-".join(choice) for choice in choices}


def selector(retraction: Retraction) -> str:
    names = (retraction.id, retraction.conversation_id, retraction.speaker_id)
    return "-".join(digest(name) if name else "" for name in names)


def cut_off(state: State, retraction: Retraction, origin: Origin) -> None:
    """From now on, refuse matching records that are no later than `origin`."""
    key = selector(retraction)
    stored = _CUT_OFFS.get(state, key)
    if stored is None or stored.rank < origin.rank:
        _CUT_OFFS.put(state, key, origin)
        _CUT_OFFS.put(state, _ANY, origin)


def has_run(state: State, retraction: Retraction, origin: Origin) -> bool:
    stored = _CUT_OFFS.get(state, selector(retraction))
    return stored is not None and origin.rank <= stored.rank


def cut_offs_of(state: State, labels: Labels, origin: Origin) -> dict[str, Origin]:
    """The retractions that refuse a record, by selector."""
    if _CUT_OFFS.get(state, _ANY) is None:
        return {}
    limits = ((key, _CUT_OFFS.get(state, key)) for key in labels.selectors())
    return {key: limit for key, limit in limits if limit is not None and origin.rank <= limit.rank}


def is_cut_off(state: State, labels: Labels, origin: Origin) -> bool:
    return bool(cut_offs_of(state, labels, origin))
