import codecs

from pydantic import Field, field_validator

from factmill.agents.temporal.options import DateOptions
from factmill.agents.text.redaction import RedactionOptions


class FileOptions(DateOptions, RedactionOptions):
    """How `run` and `send` read files. `date_order` serves their timestamps too."""

    file_encoding: str | None = Field(
        None, description="Of input files with no byte-order mark, such as `cp1251`; default from their bytes"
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
