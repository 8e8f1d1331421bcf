"""Keeps the items that their fragment supports, and says why it refuses the others."""

from collections.abc import Iterable, Sequence

from factmill.agents.extraction.accepted import Accepted
from factmill.agents.extraction.offers import OfferedEntity, OfferedFact, OfferedName
from factmill.agents.extraction.passages import Passage, lenders
from factmill.agents.extraction.reply import Offered, read_reply
from factmill.agents.extraction.rules import ListedNames, Rules
from factmill.agents.llm import Missing
from factmill.agents.temporal.options import DateOptions
from factmill.schemas import Findings, Ontology

# Part of the fingerprint. Raise it with any change to the checks that changes a result.
VERSION = 3

_UNANSWERED = Missing("a message has no answer; give empty lists if it states nothing")


class Grounding:
    """`keep_hints` leaves aliases and `temporal_info` as the model gave them, for a caller that checks them."""

    def __init__(
        self, ontology: Ontology, dates: DateOptions, keep_hints: bool = False, *, checks_ends: bool = True
    ) -> None:
        self._rules = Rules(ontology, dates, keep_hints, checks_ends)

    def read(self, reply: str, passages: Sequence[Passage], *, is_cut_off: bool = False) -> list[Findings | Missing]:
        """The findings of each passage that the reply answers for. Raises ValueError if it answers for none."""
        parsed = read_reply(reply, passages, is_cut_off=is_cut_off)
        names = ListedNames((one.item for one in parsed.offered if isinstance(one.item, OfferedEntity)), self._rules)
        batch = [Accepted(self._rules, passage, names, lenders(passage, passages)) for passage in passages]
        answered = [one for position, one in enumerate(batch) if position not in parsed.unanswered]
        # Entities come last: one that the text does not name stands on the statements that use it.
        for offer in sorted(parsed.offered, key=lambda offer: offer.kind == "entity"):
            credited = [batch[position] for position in offer.credited]
            refusals = _offer_to(credited, offer) if credited else _offer_to_likeliest(answered, offer)
            if refusals and isinstance(offer.item, OfferedFact) and _is_taken_later(offer, batch, answered):
                continue
            for accepted, reason in refusals:
                # Models list the names of the whole conversation. Those of other turns are out of place, not invented.
                if not (isinstance(offer.item, OfferedName) and any(one.knows(offer.item.name) for one in batch)):
                    accepted.reject(offer, reason, batch)
        return [one.finish() if one in answered else _UNANSWERED for one in batch]


def _is_taken_later(offer: Offered, batch: Sequence[Accepted], answered: Sequence[Accepted]) -> bool:
    """Small models file facts under too early a number. One that is refused there may belong to a later passage."""
    first, *later = batch[min(offer.credited, default=len(batch) - 1) :]
    best = max((one for one in later if one in answered), key=lambda one: one.overlap(offer), default=first)
    return best.overlap(offer) > max(first.overlap(offer), 1) and not best.take(offer)


def _offer_to(candidates: Iterable[Accepted], offer: Offered) -> list[tuple[Accepted, str]]:
    """Those that refuse the item, each with its reason."""
    return [(one, reason) for one in candidates if (reason := one.take(offer))]


def _offer_to_likeliest(candidates: Sequence[Accepted], offer: Offered) -> list[tuple[Accepted, str]]:
    """For an item that names no fragment. Refusals count only if every passage refuses it."""
    ranks: dict[int, list[Accepted]] = {}
    for one in candidates:
        ranks.setdefault(one.overlap(offer), []).append(one)
    refusals, is_taken = [], False
    for rank in sorted(ranks, reverse=True):
        refusals.append(_offer_to(ranks[rank], offer))
        is_taken |= len(refusals[-1]) < len(ranks[rank])
        # A statement belongs where most of its words are, and a name wherever it is used.
        if is_taken and offer.kind != "entity":
            break
    return [] if is_taken else refusals[0]
