"""What a call can raise, besides RecordError for a record refused before sending and SetupError for Kafka."""

from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka.errors import KafkaError, MessageSizeTooLargeError

from factmill.schemas import ErrorCode, RecordError, SetupError
from factmill.schemas.errors import DeadLettered, NoReply

__all__ = ["DeadLettered", "NoReply", "kafka_errors"]


@contextmanager
def kafka_errors() -> Iterator[None]:
    """Keeps aiokafka's exceptions out of the client's contract."""
    try:
        yield
    except MessageSizeTooLargeError as error:
        raise RecordError(ErrorCode.TOO_LARGE, "the record is larger than its topic allows") from error
    except KafkaError as error:
        raise SetupError(f"Kafka refused a request: {error!r}") from error
