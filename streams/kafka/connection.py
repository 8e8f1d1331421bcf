"""The one place that says how to reach the brokers."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import Any

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer
from aiokafka.errors import (
    GroupAuthorizationFailedError,
    KafkaError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
)

from factmill.schemas import SetupError, Topic
from factmill.streams.config.settings import Settings
from factmill.streams.kafka.admin import track_only_what_is_used
from factmill.streams.kafka.fetching import Consumer
from factmill.streams.kafka.oauth import token_provider

# A broker serves one request of a connection at a time, so a long poll delays the next fetch by this much.
_FETCH_WAIT_MS = 100
BATCH_BYTES = 256 * 1024
_CLOSING_SECONDS = 2
# A record that unpacks to less is read whole, so that its dead letter can name its id and speaker.
_LEAST_RECORD_LIMIT = 16_000_000

DENIED = (GroupAuthorizationFailedError, TopicAuthorizationFailedError, TransactionalIdAuthorizationFailed)


class Unreachable(SetupError):
    """No broker let us in, or answered. For a worker that is already running, that passes."""


def denied(error: Exception) -> SetupError:
    return SetupError(f"Kafka denied access ({error!r}). Grant the ACLs that docs/clusters.md lists.")


def connection_options(settings: Settings) -> dict[str, Any]:
    options: dict[str, Any] = {
        "bootstrap_servers": [server.strip().removeprefix("kafka://") for server in settings.broker.split(",")],
        "client_id": "factmill",
        "security_protocol": settings.security_protocol,
    }
    if settings.security_protocol.endswith("SSL"):
        options["ssl_context"] = _tls_context(settings)
    if _uses_oauth(settings):
        options |= {"sasl_mechanism": settings.sasl_mechanism, "sasl_oauth_token_provider": token_provider(settings)}
    elif settings.security_protocol.startswith("SASL"):
        if not settings.sasl_username or not settings.sasl_password:
            raise SetupError(f"{settings.security_protocol} needs FACTMILL_SASL_USERNAME and FACTMILL_SASL_PASSWORD.")
        options["sasl_mechanism"] = settings.sasl_mechanism
        options["sasl_plain_username"] = settings.sasl_username
        options["sasl_plain_password"] = settings.sasl_password.get_secret_value()
    return options


def _uses_oauth(settings: Settings) -> bool:
    return settings.security_protocol.startswith("SASL") and settings.sasl_mechanism == "OAUTHBEARER"


def _tls_context(settings: Settings) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=settings.ssl_ca_file)
        if settings.ssl_cert_file:
            context.load_cert_chain(settings.ssl_cert_file, settings.ssl_key_file)
    except OSError as error:
        raise SetupError(f"The files in FACTMILL_SSL_* cannot be loaded: {error}") from None
    return context


def new_consumer(settings: Settings, **options: Any) -> AIOKafkaConsumer:
    """Reads committed records only, and never commits or resets an offset by itself."""
    defaults = {
        "isolation_level": "read_committed",
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
        "fetch_max_wait_ms": _FETCH_WAIT_MS,
    }
    consumer = Consumer(partial(_record_limit, settings), **connection_options(settings) | defaults | options)
    track_only_what_is_used(consumer._client)
    return consumer


def _record_limit(settings: Settings, name: str) -> int | None:
    """Only producers' records may be cut. Whatever a worker wrote must be read whole."""
    with suppress(ValueError):
        if name.startswith(settings.prefix) and Topic(name.removeprefix(settings.prefix)).is_input:
            return max(settings.max_message_bytes, _LEAST_RECORD_LIMIT)
    return None


def new_producer(settings: Settings, **options: Any) -> AIOKafkaProducer:
    defaults = {
        "enable_idempotence": True,
        "max_request_size": settings.max_message_bytes,
        "max_batch_size": min(BATCH_BYTES, settings.max_message_bytes),
    }
    producer = AIOKafkaProducer(**connection_options(settings) | defaults | options)
    track_only_what_is_used(producer.client)
    return producer


async def connect(client: Any, settings: Settings) -> None:
    """Starts an aiokafka client, or raises SetupError and leaves nothing open."""
    try:
        await client.start()
    except (KafkaError, OSError) as error:
        await disconnect(client)
        cause = (_uses_oauth(settings) and token_provider(settings).problem) or error
        raise Unreachable(
            f"Kafka at {settings.broker} cannot be reached with {settings.security_protocol} ({cause}). "
            "Start one with `factmill broker`, or check FACTMILL_BROKER and the TLS and SASL settings."
        ) from None


async def disconnect(client: Any) -> None:
    """In a task of its own: a consumer whose broker is away raises CancelledError from `stop`, and stays open."""
    closing = asyncio.ensure_future(client.stop() if hasattr(client, "stop") else client.close())
    await asyncio.wait([closing])
    if closing.cancelled() and isinstance(client, AIOKafkaConsumer):
        await client._client.close()
    else:
        closing.result()


@asynccontextmanager
async def connected(client: Any, settings: Settings) -> AsyncIterator[Any]:
    await connect(client, settings)
    try:
        yield client
    finally:
        await disconnect(client)


async def abandon(producer: AIOKafkaProducer, *, grace: float = 0) -> None:
    """Closes a producer even if the brokers are away. Its unsent records get `grace` seconds, and then are dropped."""
    closing = asyncio.ensure_future(producer.stop())
    closing.add_done_callback(ignore_outcome)
    if grace:
        await asyncio.wait([closing], timeout=grace)
    # With no broker, `stop` waits for ever to flush, and then for requests that only a second cancel ends.
    for _ in range(3):
        if (await asyncio.wait([closing], timeout=_CLOSING_SECONDS / 3))[0]:
            return
        if sending := producer._sender.sender_task:
            sending.cancel()
    closing.cancel()
    await producer.client.close()


def ignore_outcome(future: asyncio.Future[Any]) -> None:
    if not future.cancelled():
        future.exception()
