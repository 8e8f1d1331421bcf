import codecs
from typing import Literal

from pydantic import Field, field_validator

from factmill.agents.temporal.options import DateOptions
from factmill.agents.text.redaction import RedactionOptions
from factmill.schemas.fields import Identifier, Timestamp, ZoneName


class FileOptions(DateOptions, RedactionOptions):
    """How `run` and `send` read files. `date_order` serves their timestamps too."""

    file_encoding: str | None = Field(
        None, description="Of input files with no byte-order mark, such as `cp1251`; default from their bytes"
    )
    file_group: Identifier | None = Field(None, description="The `group_id` of a file's records that name none")
    file_user: Identifier | None = Field(None, description="Who wrote a file's notes, and its turns by `user`")
    file_timezone: ZoneName | None = Field(None, description="The `timezone` of a file's records that name none")
    file_date: Timestamp | None = Field(
        None, description="When a recording began, and the `timestamp` of a file's records that have none"
    )
    file_text: Literal["auto", "notes", "transcript"] = Field(
        "auto", description="Whether a name that starts a line of plain text is its speaker"
    )

    @field_validator("file_encoding")
    @classmethod
    def _is_for_text(cls, name: str | None) -> str | None:
        if name is None:
            return None
        try:
            "a".encode(name)
        except (LookupError, ValueError):
            raise ValueError("must name an encoding, such as utf-8, cp1252 or shift_jis") from None
        return codecs.lookup(name).name
