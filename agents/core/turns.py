"""Something that was said, as a back end reads it."""

from datetime import datetime
from zoneinfo import ZoneInfo

from pydantic import BaseModel

from factmill.schemas import Role


class Turn(BaseModel, frozen=True):
    text: str
    speaker: str | None = None
    role: Role = "user"
    # In the writer's zone. None for an earlier episode whose time we were not told.
    said_at: datetime | None = None
    # JSON keeps only an offset, and daylight saving needs the zone's name.
    timezone: str | None = None

    @property
    def local_time(self) -> datetime | None:
        """The reference for the turn's time phrases."""
        if self.said_at and self.timezone:
            return self.said_at.astimezone(ZoneInfo(self.timezone))
        return self.said_at
