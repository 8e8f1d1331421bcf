"""Structured logs on standard error. They carry topics, offsets and codes, never users' text."""

import logging
import sys
import traceback

import structlog

# These log every retry, and below WARNING whole records. factmill reports the failures that matter itself.
_LIBRARIES = ("aiokafka", "faust", "mode", "factmill.streams.kafka.faust_app", "asyncio", "httpx", "aiohttp")


def configure_logging(level: str = "info", form: str = "auto") -> None:
    as_text = form == "text" or (form == "auto" and sys.stderr.isatty())
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso", utc=True),
            structlog.dev.ConsoleRenderer(colors=sys.stderr.isatty())
            if as_text
            else structlog.processors.JSONRenderer(),
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        # Looked up for each line, so that a progress bar can take over the stream.
        logger_factory=lambda *_: structlog.PrintLogger(sys.stderr),
    )
    for name in _LIBRARIES:
        logging.getLogger(name).setLevel(logging.WARNING if level == "debug" else logging.CRITICAL + 1)


def whereabouts(error: BaseException) -> str:
    """An exception's type and the lines it came through. Its message is left out: it may quote a record."""
    frames = traceback.extract_tb(error.__traceback__)[-4:]
    places = (f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in frames)
    return f"{type(error).__name__} at {' > '.join(places)}"
