"""The order in which fragments were said, and who counts as their source."""

import re
from datetime import datetime

from factmill.schemas import Extraction, digest

_SECONDS_BEFORE_1970 = 62_135_683_200
_LAST_NUMBER = re.compile(r"(?<![0-9A-Za-z])[A-Za-z]*([0-9]{1,9})$")


def said_at(extraction: Extraction) -> datetime:
    return extraction.said_at or extraction.origin.time


def is_timed(extraction: Extraction) -> bool:
    """Whether the producer gave the time. Otherwise it is the time of arrival."""
    return int(said_at(extraction).timestamp()) != int(extraction.origin.time.timestamp())


def rank(extraction: Extraction, fragment: str) -> str:
    """Sorts by time. A tie goes by arrival only if the time itself does; else by the number that ends the id."""
    said, origin = int(said_at(extraction).timestamp()) + _SECONDS_BEFORE_1970, extraction.origin
    place = extraction.document.start if extraction.document else 0
    if is_timed(extraction):
        numbered = _LAST_NUMBER.search(extraction.fragment_id)
        return f"{said:010x}{place if extraction.document or not numbered else int(numbered[1]):08x}{fragment[:10]}"
    arrived = round(origin.time.timestamp() * 1000)
    return f"{said:010x}{arrived:012x}{origin.partition:04x}{origin.offset:012x}{place % 16**8:08x}"


def source(extraction: Extraction) -> tuple[str, str]:
    """The source as provenance shows it, and the digest by which sources are counted."""
    given = extraction.source_id or (extraction.document.doc_id if extraction.document else None)
    shown = given or extraction.speaker_id or extraction.speaker or digest(extraction.content)
    return shown, digest(shown) if given else speaker_digest(shown)


def speaker_digest(speaker: str) -> str:
    return digest(" ".join(speaker.casefold().split()))
