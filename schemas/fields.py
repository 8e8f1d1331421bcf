"""The field rules that every input shares, whether it came from a file or from Kafka."""

from datetime import datetime
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, StringConstraints


def _number_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int) and not isinstance(value, bool) else value


def _not_blank(text: str) -> str:
    if not text or text.isspace():
        raise ValueError("must not be blank")
    return text


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError("is not an IANA time zone such as Europe/Tallinn") from None
    return name


Identifier = Annotated[str, StringConstraints(min_length=1, max_length=1024), BeforeValidator(_number_as_text)]
Text = Annotated[str, AfterValidator(_not_blank)]
ZoneName = Annotated[str, AfterValidator(_known_zone)]
Timestamp = datetime


class Input(BaseModel):
    """Something that a producer wrote. Fields that we do not know are kept."""

    model_config = ConfigDict(extra="allow", validate_by_name=True, allow_inf_nan=False)

    def unknown_field_warnings(self) -> list[str]:
        return [f"unknown field {name[:80]!r}" for name in self.model_extra or ()]
