"""What all of a client's calls share: its settings and its session."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any, Self, TypeVar

from pydantic import BaseModel, ValidationError

from factmill.agents.core.records import Headers
from factmill.agents.text.redaction import Redactor
from factmill.schemas import SetupError, Topic
from factmill.schemas.errors import describe_problems
from factmill.streams.client.errors import DeadLettered, NoReply, kafka_errors
from factmill.streams.client.session import ReplyT, Session, prepare
from factmill.streams.config.settings import Settings
from factmill.streams.config.sources import load_settings

if TYPE_CHECKING:
    from factmill.streams.client.lasting_session import LastingSession
    from factmill.streams.stores.connection import Connection

T = TypeVar("T")


class Connected:
    def __init__(self, settings: Settings | None = None, *, timeout: float = 180, **overrides: Any) -> None:
        if settings is None:
            settings = load_settings(**overrides)
        elif overrides:
            try:
                settings = Settings.model_validate(settings.model_dump(exclude_unset=True) | overrides)
            except ValidationError as error:
                raise SetupError(f"Invalid settings: {'; '.join(describe_problems(error))}") from None
        self.settings = settings
        self.timeout = timeout
        self._redactor = Redactor(settings)
        self._entered: Session | LastingSession | None = None

    async def __aenter__(self) -> Self:
        if self._entered:
            raise RuntimeError("This client is already open.")
        if self.settings.store:
            from factmill.streams.lasting.journal import is_lasting

            if is_lasting(self.settings):
                from factmill.streams.client.lasting_session import LastingSession

                self._entered = LastingSession(self.settings, self._redactor)
        self._entered = self._entered or await Session.open(self.settings, self._redactor)
        return self

    async def __aexit__(self, *_: object) -> None:
        session, self._entered = self._session, None
        await session.close()

    @property
    def _session(self) -> "Session | LastingSession":
        if self._entered is None:
            raise RuntimeError("The client is not open. Use it inside `async with Client() as client:`.")
        return self._entered

    async def _ask(
        self, topic: Topic, request: BaseModel, reply_type: type[ReplyT], headers: Headers, timeout: float | None
    ) -> ReplyT:
        prepared = prepare(request, headers, self._redactor, self.settings)
        [reply] = await self._session.ask(topic, [prepared], reply_type, headers, self._seconds(timeout))
        if isinstance(reply, DeadLettered):
            raise reply
        return reply

    async def _read(
        self, groups: Sequence[str], ask: Callable[["Connection"], Awaitable[T]], timeout: float | None
    ) -> T:
        session, seconds = self._session, self._seconds(timeout)
        with suppress(TimeoutError), kafka_errors():
            async with asyncio.timeout(seconds):
                return await ask(await session.connection(groups))
        raise NoReply(f"The store did not catch up and answer within {seconds:g} s. See the log of `factmill sink`.")

    def _seconds(self, timeout: float | None) -> float:
        return self.timeout if timeout is None else timeout
