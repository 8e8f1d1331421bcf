"""What a call can raise, besides RecordError for a record refused before sending and SetupError for Kafka."""

from collections.abc import Iterator
from contextlib import contextmanager

from aiokafka.errors import KafkaError, MessageSizeTooLargeError

from factmill.schemas import DeadLetter, ErrorCode, FactmillError, Origin, RecordError, SetupError


class DeadLettered(RecordError):
    """The pipeline could not process the record. Its `letter` can be redriven."""

    def __init__(self, letter: DeadLetter) -> None:
        error = letter.error
        super().__init__(error.error_code, error.message, details=error.details, attempts=letter.attempts)
        self.letter = letter


class NoReply(FactmillError, TimeoutError):
    """The time ran out. The record is not withdrawn, and may still take effect.

    `origin` says where it lies, or is None if Kafka had not confirmed it.
    """

    def __init__(self, message: str, origin: Origin | None = None) -> None:
        super().__init__(message)
        self.origin = origin


@contextmanager
def kafka_errors() -> Iterator[None]:
    """Keeps aiokafka's exceptions out of the client's contract."""
    try:
        yield
    except MessageSizeTooLargeError as error:
        raise RecordError(ErrorCode.TOO_LARGE, "the record is larger than its topic allows") from error
    except KafkaError as error:
        raise SetupError(f"Kafka refused a request: {error!r}") from error
