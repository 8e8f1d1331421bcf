"""A search's arguments, checked."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PlainValidator, TypeAdapter, ValidationError

from factmill.schemas import RecordError
from factmill.schemas.fields import Identifier
from factmill.schemas.fragments import Scalar
from factmill.schemas.timestamps import YEARS
from factmill.streams.stores.changes import speaker_label, storable_text
from factmill.streams.stores.items import Kind, Scope
from factmill.streams.stores.terms import label
from factmill.streams.stores.validity import day_of, to_ms

_MOST_GROUPS = 100
_FORMS = "must be a date such as 2025-03-31, or a time such as 2025-03-31T09:00:00Z"


def _moment(value: object, time_of_day: time) -> datetime:
    """A date means `time_of_day` on it. A time with no zone is in UTC."""
    if isinstance(value, str):
        text = value.strip().upper()
        try:
            value = date.fromisoformat(text) if len(text) <= len("2025-03-31") else datetime.fromisoformat(text)
        except ValueError:
            raise ValueError(_FORMS) from None
    if isinstance(value, datetime):
        if value.utcoffset() and value.date() in (date.min, date.max):
            raise ValueError("is at the end of the calendar, where a time can have no offset")
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, date):
        return datetime.combine(value, time_of_day, UTC)
    raise ValueError(_FORMS)


def _on_the_calendar(moment: datetime) -> datetime:
    if moment.year not in YEARS:
        raise ValueError(f"must be in the years {YEARS[0]} to {YEARS[-1]}")
    return moment


Start = Annotated[datetime, BeforeValidator(lambda value: _moment(value, time.min))]
End = Annotated[datetime, BeforeValidator(lambda value: _moment(value, time.max))]
Name = Annotated[Identifier, AfterValidator(storable_text)]
_NAME = TypeAdapter[str](Name)


def _groups(given: object) -> tuple[str, ...]:
    groups = list(given) if isinstance(given, list | tuple | set | frozenset) else [given]
    if not 0 < len(groups) <= _MOST_GROUPS:
        raise ValueError(f"must name from 1 to {_MOST_GROUPS} groups")
    return tuple(dict.fromkeys(map(_NAME.validate_python, groups)))


class Query(BaseModel, frozen=True):
    query: Annotated[str, BeforeValidator(lambda value: storable_text(value) if isinstance(value, str) else value)]
    groups: Annotated[tuple[str, ...], PlainValidator(_groups)] = Field(alias="group_id")
    now: Annotated[End, AfterValidator(_on_the_calendar)] | None = None
    on: Start | None = None
    known_at: End | None = None
    entity: Name | None = None
    namespace: Name | None = None
    speaker: Name | None = None
    source: Name | None = None
    conversation_id: Name | None = None
    metadata: Annotated[dict[str, Scalar], BeforeValidator(lambda value: {} if value is None else value)] = Field(
        {}, max_length=100
    )
    since: Start | None = None
    until: End | None = None
    tokens: int = Field(500, ge=0, le=1_000_000)
    limit: int = Field(10, ge=0, le=1000)

    @classmethod
    def of(cls, **given: Any) -> Self:
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            raise RecordError.invalid(error) from None

    def scope(self, group_id: str, kind: Kind, more: Iterable[frozenset[str]]) -> Scope:
        single = [
            self.namespace and label("namespace", self.namespace.strip("/")),
            self.speaker and speaker_label(self.speaker),
            self.source and label("source", self.source),
        ]
        labels = [frozenset([one]) for one in single if one]
        return Scope(
            group_id,
            kind,
            labels=(*labels, *more),
            said_from=to_ms(self.since) if self.since else None,
            said_until=to_ms(self.until) if self.until else None,
            known_at=to_ms(self.known_at) if self.known_at else None,
            day=day_of(self.on) if self.on else None,
        )
