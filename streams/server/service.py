"""What all of a server's requests share: the keys, one client, and the watch for outages."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Self

import structlog

from factmill.schemas import SetupError
from factmill.schemas.errors import NoReply, StoreUnavailable
from factmill.streams.client import Client
from factmill.streams.client.session import Session
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.connection import ignore_outcome
from factmill.streams.runtime.cancelling import cancel_and_wait
from factmill.streams.server.errors import KAFKA_IS_AWAY, ApiError
from factmill.streams.server.keys import Key, Keyring
from factmill.streams.server.sharing import SharedLook
from factmill.streams.server.view import SharedView

log = structlog.get_logger()

USUAL_WAIT_SECONDS = 120
LONGEST_WAIT_SECONDS = 600
_READ_SECONDS = 10
# Kafka's silence is counted in ticks of the event loop, so that a stall of this process is not taken for one.
_TICK_SECONDS, _SILENT_TICKS = 0.1, 30
_WATCH_SECONDS = 1


class Service:
    def __init__(self, client: Client, session: Session, view: SharedView) -> None:
        self.client = client
        self.view = view
        self.keyring = Keyring(session.cluster)
        self._refresh = SharedLook(self._refresh_keys)
        self._models = asyncio.create_task(view.load_models())
        # The deadlines of the reads that are under way.
        self._reads: set[asyncio.Timeout] = set()
        self._asking: asyncio.Task[int] | None = None

    @classmethod
    @asynccontextmanager
    async def open(cls, settings: Settings) -> AsyncIterator[Self]:
        """Raises SetupError if Kafka cannot be reached. The store may come later."""
        async with AsyncExitStack() as stack:
            # Each request has a deadline of its own, which comes first.
            client = await stack.enter_async_context(Client(settings, timeout=2 * LONGEST_WAIT_SECONDS))
            if not isinstance(session := client._session, Session):
                raise SetupError("The store is one that `factmill run` keeps. A server needs one that a sink keeps.")
            service = cls(client, session, session.use(SharedView(session.cluster)))
            stack.push_async_callback(service._close)
            await service.keyring.open()
            yield service

    async def key_of(self, secret: str) -> Key | None:
        """Asks Kafka for news of the keys each time, so that a revocation holds at once on every server."""
        await self._refresh()
        return self.keyring.find(secret)

    async def check(self) -> None:
        """Raises ApiError unless Kafka and the store both answer."""
        await self._refresh()
        async with self._answered():
            await self.view.has_store()

    async def warn_if_storeless(self) -> None:
        with suppress(StoreUnavailable):
            if not await self.view.has_store():
                log.warning(
                    "no sink has made the store, so groups are read from the topics and held in memory until one has",
                    fix="run `factmill sink` with the same STORE",
                )

    @asynccontextmanager
    async def reading(self, *, searches: bool = False) -> AsyncIterator[None]:
        """A read may queue for as long as others are being answered. Only a store that answers none is away."""
        if searches and not self._models.done():
            await asyncio.wait([self._models], timeout=USUAL_WAIT_SECONDS)
        async with self._answered() as deadline:
            self._reads.add(deadline)
            try:
                yield
            finally:
                self._reads.discard(deadline)
        later = asyncio.get_running_loop().time() + _READ_SECONDS
        for other in self._reads:
            if not other.expired():
                other.reschedule(later)

    @asynccontextmanager
    async def _answered(self) -> AsyncIterator[asyncio.Timeout]:
        try:
            async with asyncio.timeout(_READ_SECONDS) as deadline:
                yield deadline
        except TimeoutError:
            raise ApiError("UNAVAILABLE", f"The store did not answer within {_READ_SECONDS} s.") from None
        except Exception as error:
            raise ApiError.of(error) from None

    @asynccontextmanager
    async def writing(self, group_id: str, seconds: float = USUAL_WAIT_SECONDS) -> AsyncIterator[None]:
        """For a write that is waited for. It is not begun while the store is away, and ends when that shows it."""
        async with self._answered():
            await self.view.has_store()
        async with self.sending(seconds):
            try:
                yield
            except SetupError:
                raise
            except Exception:
                # The rest of a batch stands.
                await self.view.catch_up(group_id)
                raise
            await self.view.catch_up(group_id)

    @asynccontextmanager
    async def sending(self, seconds: float = USUAL_WAIT_SECONDS) -> AsyncIterator[None]:
        """Gives up as soon as Kafka is away. Its client would wait for it without end."""

        async def watch() -> None:
            with suppress(Exception):
                while True:
                    await asyncio.sleep(_WATCH_SECONDS)
                    await self._refresh()
            if not deadline.expired():
                deadline.reschedule(0)

        unsure = "It may still take effect. Sending it again with the same Idempotency-Key is safe."
        deadline, watching = asyncio.timeout(seconds), asyncio.create_task(watch())
        try:
            async with deadline:
                yield
        except (TimeoutError, NoReply):
            if watching.done():
                raise ApiError("UNAVAILABLE", f"{KAFKA_IS_AWAY} {unsure}") from None
            raise ApiError("TIMEOUT", f"It was not done within {seconds:g} s. Is a worker running? {unsure}") from None
        except SetupError as error:
            raise ApiError("UNAVAILABLE", f"{ApiError.of(error)} {unsure}") from None
        except Exception as error:
            raise ApiError.of(error) from None
        finally:
            watching.cancel()

    async def _refresh_keys(self) -> None:
        if self._asking and not self._asking.done():
            # The question that went unanswered is still out, and shows when Kafka is back.
            raise ApiError("UNAVAILABLE", KAFKA_IS_AWAY)
        self._asking = asking = asyncio.create_task(self.keyring.end())
        asking.add_done_callback(ignore_outcome)
        for _ in range(_SILENT_TICKS):
            if (await asyncio.wait([asking], timeout=_TICK_SECONDS))[0]:
                with suppress(TimeoutError):
                    return await asyncio.wait_for(self.keyring.refresh(asking.result()), _READ_SECONDS)
                break
        log.warning("Kafka does not answer, so every request is refused until it does")
        raise ApiError("UNAVAILABLE", KAFKA_IS_AWAY)

    async def _close(self) -> None:
        await self._refresh.close()
        await cancel_and_wait([self._models, *([self._asking] if self._asking else [])])
