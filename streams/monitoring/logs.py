"""Structured logs on standard error. They carry topics, offsets and codes, never users' text."""

import logging
import sys

import structlog

# These log every retry, and below WARNING whole records. factmill reports the failures that matter itself.
_LIBRARIES = ("aiokafka", "faust", "mode", "factmill.streams.runners.faust_app", "asyncio", "httpx", "aiohttp")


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
