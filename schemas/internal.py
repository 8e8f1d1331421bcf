"""The formats of the internal topics. They are stored, so each carries a version."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel

from factmill.schemas.base import SCHEMA_VERSION, Origin
from factmill.schemas.dead_letters import OriginalRecord
from factmill.schemas.errors import ErrorInfo
from factmill.schemas.extraction import Extraction
from factmill.schemas.requests import Retraction

ENVELOPE_VERSION = 2


class Envelope(BaseModel, frozen=True):
    """Travels in a header beside a record's untouched value."""

    version: int
    origin: Origin
    # The producer's key and headers, kept for a dead letter.
    sent: OriginalRecord = OriginalRecord()
    # Tells apart the records that one input gave rise to, such as a document's blocks.
    part: str | None = None
    # Names the replay or redrive that sent this record again.
    replay: str | None = None
    # Ignore the recorded result.
    fresh: bool = False
    # `corrected` carries an operator's payload; `moved` tells a letter that its correction is in another group.
    redrive: Literal["same", "corrected", "moved"] | None = None
    # Sent by the agent to itself, because a turn that it was read with has been forgotten.
    reread: bool = False
    # Part of a replay or a bulk load, which gives way to live records. It names the work topic that it is bound for.
    bulk_for: str | None = None
    # A copy of a retraction, whose receipt is owed by another copy.
    quiet: bool = False
    # On a retraction, how many records the stage before erased. A document may have had no fragments to count.
    erased: int = 0
    # On a retraction that a record's `expires_at` has caused: that time.
    expired_at: AwareDatetime | None = None
    # Why intake could not forward the record. The value then holds only the fields that say whose it was.
    refusal: ErrorInfo | None = None


class SetAside(BaseModel):
    """An operator's order to end an unfinished record in a dead letter. `topic` is the full name."""

    schema_version: int = SCHEMA_VERSION
    topic: str
    partition: int
    offset: int


class Outcome(BaseModel):
    """What the extraction agent tells the claims agent.

    - `extraction`: apply this revision, which may be a repeat or have the status `RETRACTED`.
    - `duplicate`: send the fragment's recorded receipt again.
    - `skipped`: a later record had revised or retracted the fragment.
    - `retraction`: every fragment that it names has now been withdrawn.
    """

    schema_version: int = SCHEMA_VERSION
    kind: Literal["extraction", "duplicate", "skipped", "retraction"]
    fragment_id: str | None = None
    conversation_id: str | None = None
    extraction: Extraction | None = None
    retraction: Retraction | None = None
    retracted: int = 0
