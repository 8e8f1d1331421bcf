"""What `forget` does around its retractions: it finds a claim's sources, and says what is left."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from factmill.agents.core import clock
from factmill.schemas import Claim, Receipt, Retraction, Topic
from factmill.schemas.curation import Curation, FragmentRef
from factmill.schemas.errors import NoReply, NotFound
from factmill.schemas.requests import NO_CONVERSATION
from factmill.schemas.spelling import quoted
from factmill.streams.client.receipts import Forgotten, Turn
from factmill.streams.client.session import Session
from factmill.streams.messages.current import Current
from factmill.streams.stores.changes import speaker_label
from factmill.streams.stores.contract import Store
from factmill.streams.stores.items import Item, Scope
from factmill.streams.stores.terms import label, terms_of

if TYPE_CHECKING:
    from factmill.streams.client.lasting_session import LastingSession

T = TypeVar("T")
Retract = Callable[[Topic, Retraction], Awaitable[Receipt]]

# A retraction overtakes queued work, so it is not kept waiting for longer than this by the look at what it erases.
_LOOK_SECONDS = 10
_MOST_TURNS = 1_000_000
# The forgotten turns whose words are looked for in others, and the most turns that a reply names.
_MOST_COMPARED = 200
_MOST_NAMED = 20
_TOPICS_WITH_TEXT = (Topic.EXTRACTIONS, Topic.CLAIMS, Topic.DOCUMENT_IR)


@dataclass
class _Words:
    """The terms of forgotten turns, and of the values that they stated."""

    turns: list[set[str]] = field(default_factory=list)
    values: list[set[str]] = field(default_factory=list)
    # The documents of blocks that were forgotten alone.
    documents: set[str] = field(default_factory=set)
    sources: set[FragmentRef] = field(default_factory=set)

    def note(self, store: Store, retraction: Retraction, group_id: str) -> None:
        labels = (frozenset({speaker_label(retraction.speaker_id)}),) if retraction.speaker_id else ()
        turns = [
            turn
            for turn in store.latest(Scope(group_id, "turn", labels), _MOST_TURNS)
            if retraction.id in (None, turn.record["fragment_id"])
            and retraction.conversation_id in (None, turn.record["conversation_id"] or NO_CONVERSATION)
        ][:_MOST_COMPARED]
        if retraction.id:
            self.documents |= {turn.record["document"]["doc_id"] for turn in turns if turn.record["document"]}
        if turns:
            sources = (frozenset(label("turn", turn.key) for turn in turns),)
            claims = store.latest(Scope(group_id, "claim", sources), _MOST_TURNS)
            self.sources |= {
                FragmentRef(**{name: turn.record[name] for name in FragmentRef.model_fields}) for turn in turns
            }
            self.turns += [set(terms_of(turn.record["content"])) for turn in turns]
            self.values += [set(terms_of(claim.record["object"])) for claim in claims]

    def still_held_in(self, store: Store, group_id: str) -> list[Turn]:
        """The turns that have a whole value, or most of a forgotten turn's words."""
        if not (wanted := sorted(set().union(*self.turns))):
            return []
        nearest = store.by_words(Scope(group_id, "turn"), wanted, _MOST_COMPARED)
        found = store.get(nearest)
        held = (found[key] for key in nearest if key in found and self._are_in(found[key]))
        turns = (Turn(id=turn.record["fragment_id"], **turn.record) for turn in held)
        return [*(Turn(id=name) for name in sorted(self.documents)), *self._corrections(store, group_id), *turns][
            :_MOST_NAMED
        ]

    def _corrections(self, store: Store, group_id: str) -> Iterator[Turn]:
        for item in store.latest(Scope(group_id, "curation"), _MOST_TURNS):
            curation = Curation.model_validate(item.record["extra"]["curation"])
            if curation.action == "correct" and curation.claim and self.sources.intersection(curation.claim.fragments):
                yield Turn(id=item.record["fragment_id"], conversation_id=item.record["conversation_id"])

    def _are_in(self, turn: Item) -> bool:
        terms = set(terms_of(turn.record["content"]))
        has_value = any(value and value <= terms for value in self.values)
        return has_value or any(len(words & terms) > max(1, len(words) / 2) for words in self.turns)


async def forget(
    session: "Session | LastingSession",
    retraction: Retraction,
    kinds: Sequence[Topic],
    retract: Retract,
    seconds: float,
) -> list[Forgotten]:
    """A receipt for each kind. Raises RecordError if the retraction's id names nothing."""
    group_id, words = str(retraction.group_id), _Words()

    async def withdraw(one: Retraction, topics: Sequence[Topic]) -> list[Receipt]:
        if not one.all:
            with suppress(TimeoutError):
                async with asyncio.timeout(min(seconds, _LOOK_SECONDS)):
                    await session.read(group_id, partial(words.note, retraction=one, group_id=group_id))
        # Order holds only within a topic, so each needs a retraction of its own to catch what is still on its way.
        outcomes = await asyncio.gather(*(retract(topic, one) for topic in topics), return_exceptions=True)
        if failure := next((outcome for outcome in outcomes if isinstance(outcome, BaseException)), None):
            raise failure
        return [outcome for outcome in outcomes if isinstance(outcome, Receipt)]

    async def within_time(look: Awaitable[T]) -> T:
        with suppress(TimeoutError):
            return await asyncio.wait_for(look, seconds)
        raise NoReply(
            f"The records that it names are forgotten, but the store did not show what is left within {seconds:g} s. "
            "See the log of `factmill sink`."
        )

    receipts = dict(zip(kinds, await withdraw(retraction, kinds), strict=True))
    if retraction.id and not any(receipt.retracted for receipt in receipts.values()):
        done: list[Retraction] = []
        # A claim shows only its latest sources, so it is read again until none is left.
        while Topic.FRAGMENTS in kinds and (
            sources := await within_time(session.read(group_id, partial(_sources, claim=retraction, but=done)))
        ):
            for source in sources:
                [receipt] = await withdraw(source, [Topic.FRAGMENTS])
                receipts[Topic.FRAGMENTS].retracted += receipt.retracted
            done += sources
        if not done:
            raise NotFound(f"id: the group {quoted(group_id)} has no record or claim {quoted(retraction.id)}")
    stay = await session.seconds_until_gone()
    left: dict[str, object] = {"gone_by": None if stay is None else clock.now() + timedelta(seconds=stay)}
    # This also takes the text out of a store whose sink is away.
    left["still_held_in"] = await within_time(session.read(group_id, partial(words.still_held_in, group_id=group_id)))
    if retraction.all:
        left["groups_left"] = await within_time(_groups_below(session, group_id))
    return [Forgotten.model_validate(dict(receipt) | left) for receipt in receipts.values()]


def _sources(store: Store, claim: Retraction, but: Sequence[Retraction]) -> list[Retraction]:
    """A retraction for each turn that states the claim, among those that the other names given allow."""
    item = store.get([key := f"claim:{claim.id}"]).get(key)
    if item is None or item.group_id != claim.group_id:
        return []
    sources: list[Retraction] = []
    for said in Claim.model_validate(item.record).provenance:
        names = {"id": said.fragment_id, "conversation_id": said.conversation_id or NO_CONVERSATION}
        source = claim.model_copy(update=names)
        if claim.conversation_id in (None, said.conversation_id) and source not in (*but, *sources):
            sources.append(source)
    return sources


async def _groups_below(session: "Session | LastingSession", group_id: str) -> list[str]:
    """A record with the namespace `acme/notes` and no group is in the group of that name, and not in `acme`."""
    start, current = f"{group_id}/", Current()
    if (stored := await session.groups(start)) is not None:
        return stored
    sign = json.dumps(start, ensure_ascii=False).encode()[:-1]
    async for published in session.published(*_TOPICS_WITH_TEXT):
        if published.record.value is None or sign in published.record.value:
            current.add(published)
    groups = {published.value["group_id"] for topic in _TOPICS_WITH_TEXT for published in current.records(topic)}
    return sorted(group for group in groups if group.startswith(start))
