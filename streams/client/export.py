"""What `export` returns."""

from pydantic import BaseModel

from factmill.schemas import Entity, Rejection, UtcTime
from factmill.streams.curation import CurationRecord
from factmill.streams.stores.browsing import ClaimDetail
from factmill.streams.stores.export import StoredFragment


class Export(BaseModel):
    """Everything that the store holds of a group. Each list has the oldest first."""

    group_id: str
    exported_at: UtcTime
    curations: list[CurationRecord]
    fragments: list[StoredFragment]
    claims: list[ClaimDetail]
    entities: list[Entity]
    rejections: list[Rejection]
