"""The asynchronous client."""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from pydantic import BaseModel, ValidationError

from factmill.agents.core.records import Headers
from factmill.schemas import (
    DEFAULT_GROUP,
    ClaimSummary,
    DocumentRequest,
    ErrorCode,
    FactAnswer,
    FactRequest,
    Fragment,
    LinkRequest,
    Message,
    Origin,
    Receipt,
    RecordError,
    Retraction,
    SetupError,
    Tier,
    Topic,
)
from factmill.schemas.topics import INPUTS
from factmill.streams.client.adding import named, summed_up
from factmill.streams.client.browsing import BrowsingCalls
from factmill.streams.client.curating import CurationCalls
from factmill.streams.client.errors import kafka_errors
from factmill.streams.client.receipts import Added, Forgotten
from factmill.streams.client.session import Session, prepare
from factmill.streams.client.subscription import Subscription
from factmill.streams.messages.types import INPUT_TYPES

if TYPE_CHECKING:
    from factmill.streams.stores import Profile, SearchResult

ModelT = TypeVar("ModelT", bound=BaseModel)
MessageT = TypeVar("MessageT", bound=Message)

Fields = Mapping[str, Any]
OneOrMore: TypeAlias = ModelT | Fields | Iterable[ModelT | Fields]


class Client(BrowsingCalls, CurationCalls):
    """Use it with `async with`. Any number of tasks of one event loop may share it.

    Keyword arguments are settings, such as `broker` and `prefix`. They override `settings`, or, when that is
    not given, the `FACTMILL_*` variables and `factmill.toml`. `timeout` is each call's default, in seconds.
    """

    async def send_fragments(
        self, fragments: OneOrMore[Fragment], *, headers: Headers = (), timeout: float | None = None
    ) -> list[Origin]:
        """Returns where each lies, once Kafka has them all. If one is invalid, none is sent."""
        return await self._send_all(Topic.FRAGMENTS, fragments, headers, timeout)

    async def send_facts(
        self, requests: OneOrMore[FactRequest], *, headers: Headers = (), timeout: float | None = None
    ) -> list[Origin]:
        """As `send_fragments`. The answers come on `fact-dates`."""
        return await self._send_all(Topic.FACTS, requests, headers, timeout)

    async def send_documents(
        self, documents: OneOrMore[DocumentRequest], *, headers: Headers = (), timeout: float | None = None
    ) -> list[Origin]:
        """As `send_fragments`. Each comes out on `document-ir`, and its blocks go on to extraction."""
        return await self._send_all(Topic.DOCUMENTS, documents, headers, timeout)

    async def send_links(
        self, requests: OneOrMore[LinkRequest], *, headers: Headers = (), timeout: float | None = None
    ) -> list[Origin]:
        """As `send_fragments`. The answers come on `relationships`."""
        return await self._send_all(Topic.LINKS, requests, headers, timeout)

    async def add(
        self,
        fragments: OneOrMore[Fragment],
        *,
        wait: bool = True,
        idempotency_key: str | None = None,
        headers: Headers = (),
        timeout: float | None = None,
    ) -> Added:
        """Sends fragments in order, and returns their ids and, with `wait`, their receipts.

        If one is invalid, none is sent. If one fails later, the others stand, and DeadLettered's details name both.
        A call that is made again with its `idempotency_key` doubles nothing.
        """
        session, seconds, checked = self._session, self._seconds(timeout), _all_checked(Fragment, fragments)
        # Masking a large batch takes seconds.
        masked = partial(prepare, headers=headers, redactor=self._redactor, settings=self.settings)
        ids, records = await asyncio.to_thread(named, checked, idempotency_key, masked, self.settings.max_text_length)
        if wait:
            return summed_up(ids, await session.ask(Topic.FRAGMENTS, records, Receipt, headers, seconds))
        await session.send(Topic.FRAGMENTS, records, headers, seconds)
        return Added(ids=ids, receipts=[])

    async def extract(
        self,
        /,
        text: str,
        namespace: str | None = None,
        tier: Tier = "persistent",
        source_id: str | None = None,
        existing_context: Sequence[ClaimSummary | Fields | str] | None = None,
        *,
        headers: Headers = (),
        timeout: float | None = None,
        **fields: Any,
    ) -> Receipt:
        """Sends one fragment, and returns when its claims are published.

        `fields` are its other fields, such as `group_id`, `id`, `speaker` and `timestamp`.
        Raises DeadLettered or NoReply.
        """
        given = {"content": text, "namespace": namespace, "tier": tier, "source_id": source_id}
        fragment = _checked(Fragment, fields | given | {"existing_context": existing_context or []})
        return await self._ask(Topic.FRAGMENTS, fragment, Receipt, headers, timeout)

    async def resolve_dates(
        self,
        /,
        edge_fact: str,
        current_episode: str,
        reference_timestamp: datetime | str,
        previous_episodes: Sequence[str] = (),
        *,
        group_id: str | None = None,
        timezone: str | None = None,
        headers: Headers = (),
        timeout: float | None = None,
        **fields: Any,
    ) -> FactAnswer:
        """When a fact began and ended, going by the episode that states it. The answer's status is always `OK`.

        `fields` are the request's other fields, such as `request_id`. Raises DeadLettered or NoReply.
        """
        asked = {
            "group_id": _group(group_id, fields.get("user_id")),
            "edge_fact": edge_fact,
            "current_episode": current_episode,
            "previous_episodes": previous_episodes,
            "reference_timestamp": reference_timestamp,
            "timezone": timezone,
        }
        request = _checked(FactRequest, fields | {"input": asked})
        return await self._ask(Topic.FACTS, request, FactAnswer, headers, timeout)

    async def forget(
        self,
        group_id: str | None = None,
        *,
        user_id: str | None = None,
        id: str | None = None,
        conversation_id: str | None = None,
        speaker_id: str | None = None,
        all: bool = False,
        kinds: Iterable[Topic | str] | None = None,
        headers: Headers = (),
        timeout: float | None = None,
    ) -> list[Forgotten]:
        """Withdraws the group's records that match every name given, and returns a receipt for each of `kinds`.

        `id` may be a claim's, which withdraws the turns that state it. One that names nothing raises RecordError.
        `kinds` are input topics, by default all. Narrow them when an `id` is in use on several.
        """
        from factmill.streams.client.forgetting import forget

        if not (group_id or user_id):
            raise RecordError(ErrorCode.INVALID_ARGUMENT, "group_id: say whose memory this is")
        names = {"id": id, "conversation_id": conversation_id, "speaker_id": speaker_id, "all": all}
        retraction = _checked(Retraction, {"group_id": _group(group_id, user_id), "user_id": user_id, **names})
        chosen = list(
            await self._input_topics() if kinds is None else dict.fromkeys([kinds] if isinstance(kinds, str) else kinds)
        )
        if not chosen or any(kind not in INPUTS and not getattr(kind, "is_input", False) for kind in chosen):
            raise RecordError(ErrorCode.INVALID_ARGUMENT, f"kinds: choose among {', '.join(INPUTS)}")
        ask = partial(self._ask, reply_type=Receipt, headers=headers, timeout=timeout)
        with kafka_errors():
            return await forget(
                self._session, retraction, [Topic(kind) for kind in chosen], ask, self._seconds(timeout)
            )

    async def search(
        self,
        /,
        query: str = "",
        group_id: str | Sequence[str] | None = None,
        *,
        user_id: str | None = None,
        now: datetime | date | str | None = None,
        on: date | str | None = None,
        known_at: datetime | date | str | None = None,
        entity: str | None = None,
        namespace: str | None = None,
        speaker: str | None = None,
        source: str | None = None,
        conversation_id: str | None = None,
        metadata: Mapping[str, str | int | float | bool] | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        tokens: int = 500,
        limit: int = 10,
        timeout: float | None = None,
    ) -> "SearchResult":
        """Searches the claims and turns of one group or several, and sees what this client's finished calls did.

        `on` asks what was true on that day, and `known_at` what was believed at that time. `since` and `until` go by
        when things were said. As for a fragment, `group_id` defaults to `namespace`, `user_id`, or `default`.
        """
        given = {name: value for name, value in locals().items() if name not in ("self", "timeout", "user_id")}
        # Imported here, so that a program that only sends never loads NumPy.
        from factmill.streams.stores.search.query import Query
        from factmill.streams.stores.search.searcher import Searcher

        asked = Query.of(**given | {"group_id": _group(namespace or None, user_id) if group_id is None else group_id})
        return await self._read(asked.groups, lambda store: Searcher(connection=store).answer(asked), timeout)

    async def profile(
        self,
        /,
        group_id: str | Sequence[str] | None = None,
        *,
        user_id: str | None = None,
        speaker: str | None = None,
        now: datetime | date | str | None = None,
        tokens: int = 500,
        timeout: float | None = None,
    ) -> "Profile":
        """What an assistant should know of the user before any question, as `context`."""
        from factmill.streams.stores.search.query import Query
        from factmill.streams.stores.search.searcher import Searcher

        groups = _group(user_id) if group_id is None else group_id
        asked = Query.of(query="", group_id=groups, speaker=speaker, now=now, tokens=tokens)
        return await self._read(asked.groups, lambda store: Searcher(connection=store).describe(asked), timeout)

    def subscribe(
        self, *types: type[MessageT], consumer_group: str | None = None, from_start: bool = True, follow: bool = True
    ) -> Subscription[MessageT]:
        """The committed records of the topics that carry these types, such as `Claim` and `Entity`.

        A `consumer_group` resumes where it stopped, and shares the partitions among its members.
        Without `follow`, it ends at what the topics held when it was opened.
        """
        if not isinstance(session := self._session, Session):
            raise SetupError("The store is one that `factmill run` keeps, so there are no topics to subscribe to.")
        return Subscription(
            session.cluster,
            types,
            session.subscriptions,
            consumer_group=consumer_group,
            from_start=from_start,
            follow=follow,
        )

    async def _input_topics(self) -> Sequence[Topic]:
        """With those of added agents."""
        session = self._session
        return (await session.cluster.topology()).inputs if isinstance(session, Session) else INPUTS

    async def _send_all(
        self, topic: Topic, records: OneOrMore[Any], headers: Headers, timeout: float | None
    ) -> list[Origin]:
        checked = _all_checked(INPUT_TYPES[topic], records)
        prepared = [prepare(record, headers, self._redactor, self.settings) for record in checked]
        return await self._session.send(topic, prepared, headers, self._seconds(timeout))


def _group(*names: str | None) -> str:
    """The first that is given. A blank one is an error later on, and never the shared default."""
    return next((name for name in names if name is not None), DEFAULT_GROUP)


def _all_checked(model: type[ModelT], records: OneOrMore[Any]) -> list[ModelT]:
    return [_checked(model, one) for one in ([records] if isinstance(records, BaseModel | Mapping | str) else records)]


def _checked(model: type[ModelT], given: object) -> ModelT:
    try:
        checked = model.model_validate(dict(given) if isinstance(given, Mapping) else given)
    except ValidationError as error:
        raise RecordError.invalid(error) from None
    if isinstance(checked, Fragment):
        checked.expiry()
    return checked
