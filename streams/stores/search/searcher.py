"""Searches `STORE`. It only reads, and needs no broker."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, date, datetime
from typing import NamedTuple, Self, TypeVar

from factmill.agents.core import clock
from factmill.agents.core.embedding import Embedder
from factmill.schemas import DEFAULT_GROUP
from factmill.schemas.fragments import Scalar
from factmill.streams.config.settings import Settings
from factmill.streams.config.sources import load_settings
from factmill.streams.stores.connection import Connection
from factmill.streams.stores.contract import Store, Vector
from factmill.streams.stores.expired import without_expired
from factmill.streams.stores.indexing import zone_of
from factmill.streams.stores.items import Item, Scope
from factmill.streams.stores.search.answer import NO_ROOM, answer
from factmill.streams.stores.search.candidates import Vectors
from factmill.streams.stores.search.foreign_time import PHRASES, Translation, runs_of_words, translated_time
from factmill.streams.stores.search.intents import QUESTIONS, Intent, intent_of
from factmill.streams.stores.search.memory import Memory
from factmill.streams.stores.search.profile import profile
from factmill.streams.stores.search.query import Query
from factmill.streams.stores.search.question import Question
from factmill.streams.stores.search.ranking import Readers, Weights
from factmill.streams.stores.search.results import Profile, SearchResult

T = TypeVar("T")

# The newest items whose vectors the sink has yet to store are embedded for the search, so it does not miss them.
_MOST_RECENT = 32
_LONGEST_QUERY = 4000
_LONGEST_WITH_AN_INTENT = 80
# With no hit as relevant as this, a broad question is put to the larger model.
_SURE_RELEVANCE = 0.35
# The latest turns tell who speaks in a group, and in which zone.
_LATEST_TURNS = 40


class _Setting(NamedTuple):
    """What must be known before a question can be read."""

    now: datetime
    speakers: set[str]
    has_turns: bool
    embedder: str | None
    unembedded: list[Item]


class Searcher:
    """Use it with `async with`. Without `settings`, it reads the `FACTMILL_*` variables and `factmill.toml`."""

    weights = Weights()

    def __init__(
        self,
        settings: Settings | None = None,
        *,
        embedder: Embedder | None = None,
        connection: Connection | None = None,
    ) -> None:
        self._connection = connection or Connection(settings or load_settings(), create=False, embedder=embedder)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        await self._connection.close()

    async def search(
        self,
        query: str = "",
        group_id: str | Sequence[str] = DEFAULT_GROUP,
        *,
        now: datetime | date | str | None = None,
        on: date | str | None = None,
        known_at: datetime | date | str | None = None,
        entity: str | None = None,
        namespace: str | None = None,
        speaker: str | None = None,
        source: str | None = None,
        conversation_id: str | None = None,
        metadata: Mapping[str, Scalar] | None = None,
        since: datetime | date | str | None = None,
        until: datetime | date | str | None = None,
        tokens: int = 500,
        limit: int = 10,
    ) -> SearchResult:
        """The groups' best `limit` claims and `limit` turns, and a `context` of at most 4 × `tokens` characters.

        `now` is when and, by its offset, where the question is asked. `on` asks what was true on that day, and
        `known_at` what was believed at that time. `since` and `until` go by when things were said. An empty query lists
        the latest.
        """
        return await self.answer(Query.of(**{name: value for name, value in locals().items() if name != "self"}))

    async def profile(
        self,
        group_id: str | Sequence[str] = DEFAULT_GROUP,
        *,
        speaker: str | None = None,
        now: datetime | date | str | None = None,
        tokens: int = 500,
    ) -> Profile:
        """Standing instructions, pinned claims, lasting facts, and then projects and plans, as far as they fit."""
        return await self.describe(Query.of(query="", group_id=group_id, speaker=speaker, now=now, tokens=tokens))

    async def describe(self, query: Query) -> Profile:
        return await self._read(query, lambda store: profile(Memory(store, query, _setting(store, query).now)))

    async def answer(self, query: Query) -> SearchResult:
        connection = self._connection
        now, speakers, has_turns, embedder, unembedded = await self._read(query, lambda store: _setting(store, query))
        question = Question.read(text := query.query[:_LONGEST_QUERY], now, speakers)
        if question.may_have_foreign_time and (translation := await self._foreign_time(text, embedder)):
            question = Question.read(text, now, speakers, translation)
        vectors, rerank = None, None
        if any(map(str.isalnum, question.text)):
            texts = [question.in_first_person, *(item.text for item in unembedded)]
            if made := await connection.embed(texts, like=embedder):
                question = question.asking_for(await self._intent(question, made[0], embedder), now)
                vectors = Vectors(made[0], list(zip(unembedded, made[1:], strict=True)))
            rerank = await connection.reranker()

        async def read_by(readers: Readers) -> SearchResult:
            return await self._read(
                query, lambda store: answer(Memory(store, query, now), question, vectors, readers, self.weights)
            )

        result = await read_by(Readers(rerank))
        is_doubtful = result.note != NO_ROOM and all(hit.relevance < _SURE_RELEVANCE for hit in result.hits)
        if is_doubtful and question.is_broad and vectors and has_turns and (read := await connection.second_opinion()):
            return await read_by(Readers(rerank, read))
        return result

    async def _foreign_time(self, text: str, embedder: str | None) -> Translation | None:
        if not (runs := runs_of_words(text)) or not (vectors := await self._connection.embed(runs, like=embedder)):
            return None
        known = await self._connection.embed_once(PHRASES, like=embedder)
        return translated_time(runs, vectors, known) if known else None

    async def _intent(self, question: Question, vector: Vector, embedder: str | None) -> Intent | None:
        if len(question.text) > _LONGEST_WITH_AN_INTENT or question.identifiers:
            return None
        known = await self._connection.embed_once(QUESTIONS, like=embedder)
        return intent_of(vector, known) if known else None

    async def _read(self, query: Query, call: Callable[[Store], T]) -> T:
        return await self._connection.read(lambda store: call(without_expired(store, query.groups)))


def _setting(store: Store, query: Query) -> _Setting:
    turns = [turn for group in query.groups for turn in store.latest(Scope(group, "turn"), _LATEST_TURNS)]
    last = max((turn for turn in turns if turn.record["role"] == "user"), key=lambda turn: turn.said_from, default=None)
    unembedded = [item for group in query.groups for item in store.unembedded(_MOST_RECENT, group)]
    return _Setting(
        now=query.now or clock.now().astimezone(zone_of(last.record) if last else UTC),
        speakers={turn.record["speaker"] for turn in turns if turn.record["speaker"]},
        has_turns=bool(turns),
        embedder=store.setting("embedder"),
        unembedded=sorted(unembedded, key=lambda item: -item.known_from)[:_MOST_RECENT],
    )
