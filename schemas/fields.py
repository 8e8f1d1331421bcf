"""The field rules that every input shares, whether it came from a file or from Kafka."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache, lru_cache
from itertools import islice
from typing import Annotated, Any, Self, get_args
from uuid import UUID
from zoneinfo import ZoneInfo, available_timezones

from pydantic import (
    AfterValidator,
    AliasChoices,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    StringConstraints,
    model_validator,
)
from pydantic.fields import FieldInfo

from factmill.schemas.limits import HALF_A_CHARACTER, LONGEST_IDENTIFIER, MOST_DIGITS, SURROGATE
from factmill.schemas.spelling import canonical, nearest, quoted
from factmill.schemas.timestamps import YEARS, parse_timestamp

_VISIBLE = re.compile(r"[^\s\x00-\x1f\u200b\ufeff]")
# Beyond this a float no longer holds every whole number, so its last digits may not be the id's.
_EXACT_FLOATS = 2**53
_MOST_WARNINGS = 20


def as_identifier(value: object) -> str:
    """The one spelling of a name or an id. Raises ValueError."""
    if isinstance(value, str):
        # Fixed-width exports pad with NULs.
        text = value.rstrip("\0").strip()
    elif isinstance(value, int) and not isinstance(value, bool) and abs(value) < 10**MOST_DIGITS:
        return str(value)
    elif isinstance(value, float) and value.is_integer() and abs(value) < _EXACT_FLOATS:
        return str(int(value))
    elif isinstance(value, UUID):
        return str(value)
    else:
        raise ValueError("must be text or a whole number")
    if len(text) <= LONGEST_IDENTIFIER and not text.isascii():
        text = unicodedata.normalize("NFC", text)
    if len(text) > LONGEST_IDENTIFIER:
        raise ValueError(f"has {len(text):,} characters and the limit is {LONGEST_IDENTIFIER:,}")
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    return _readable(text)


def as_keyword(value: object) -> object:
    """For a field that is one of a few lower-case words."""
    return value.strip().lower() if isinstance(value, str) else value


def _readable(text: str) -> str:
    if not _VISIBLE.search(text):
        raise ValueError("must not be blank")
    if not text.isascii() and SURROGATE.search(text):
        raise ValueError(HALF_A_CHARACTER)
    return text


@cache
def _zones() -> dict[str, str]:
    # `localtime` would make a result depend on the worker that gave it.
    return {name.lower(): name for name in available_timezones() - {"localtime"}} | {"z": "UTC"}


def _known_zone(name: str) -> str:
    if known := _zones().get(name.strip().lower().replace(" ", "_")):
        return known
    raise ValueError(f"{quoted(name, 40)} is not an IANA time zone such as Europe/Tallinn")


def _timestamp(value: object) -> datetime:
    return parse_timestamp(value)


Identifier = Annotated[
    str, StringConstraints(min_length=1, max_length=LONGEST_IDENTIFIER), BeforeValidator(as_identifier)
]
# Never trimmed or normalised, because evidence counts its code points.
Text = Annotated[str, AfterValidator(_readable)]
ZoneName = Annotated[str, AfterValidator(_known_zone)]
Timestamp = Annotated[datetime, BeforeValidator(_timestamp, json_schema_input_type=datetime | float)]


@dataclass(frozen=True, slots=True)
class Shape:
    """What reading a model's fields needs to know of them."""

    names: frozenset[str]
    # Each field's name, by the fold of that name and of its aliases.
    spellings: dict[str, str]
    optional: frozenset[str]
    times: tuple[str, ...]


@cache
def shape_of(model: type[BaseModel]) -> Shape:
    fields = model.model_fields
    aliases = {canonical(alias): name for name, field in fields.items() for alias in _aliases(field)}
    return Shape(
        names=frozenset(fields),
        spellings=aliases | {canonical(name): name for name in fields},
        optional=frozenset(name for name, field in fields.items() if not field.is_required()),
        times=tuple(
            name
            for name, field in fields.items()
            if field.annotation is datetime or Timestamp in get_args(field.annotation)
        ),
    )


def _aliases(field: FieldInfo) -> Iterator[str]:
    alias = field.validation_alias
    choices = alias.choices if isinstance(alias, AliasChoices) else [alias]
    return (choice for choice in choices if isinstance(choice, str))


def respell(model: type[BaseModel], given: dict[Any, Any]) -> dict[Any, Any]:
    """The same values under the model's own names, less the nulls that stand for "not given".

    Raises ValueError if two keys name one field and disagree.
    """
    shape = shape_of(model)
    if given.keys() <= shape.names and None not in given.values():
        return given
    fields: dict[Any, Any] = {}
    keys: dict[str, str] = {}
    for key, value in given.items():
        name = shape.spellings.get(canonical(key)) if isinstance(key, str) else None
        if name is None:
            fields[key] = value
        elif value is None:
            if name not in shape.optional:
                fields.setdefault(name, None)
        elif name in keys and (fields[name] != value or type(fields[name]) is not type(value)):
            raise ValueError(f"{name}: is given twice with different values, as {quoted(keys[name])} and {quoted(key)}")
        else:
            fields[name], keys[name] = value, key
    return fields


class Input(BaseModel):
    """Something that a producer wrote. Fields that we do not know are kept."""

    model_config = ConfigDict(extra="allow", validate_by_name=True, allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _read_any_spelling(cls, given: Any) -> Any:
        return respell(cls, given) if isinstance(given, dict) else given

    @model_validator(mode="after")
    def _place_times_in_zone(self) -> Self:
        """Each time is in the writer's zone: `timezone`, else its own offset, else UTC."""
        values = self.__dict__
        for name in shape_of(type(self)).times:
            if (moment := values[name]) is not None:
                values[name] = _in_zone(moment, values.get("timezone"))
                if values[name].year not in YEARS:
                    raise ValueError(f"{name}: must be in the years {YEARS[0]} to {YEARS[-1]}")
        return self

    def unknown_field_warnings(self) -> list[str]:
        """One for each unknown field, those of an `input` envelope included."""
        unknown = self.model_extra or {}
        warnings = [_unknown_field(type(self), name[:80]) for name in islice(unknown, _MOST_WARNINGS)]
        if len(unknown) > _MOST_WARNINGS:
            warnings.append(f"{len(unknown) - _MOST_WARNINGS:,} more unknown fields")
        nested = self.__dict__.get("input")
        return warnings + nested.unknown_field_warnings() if isinstance(nested, Input) else warnings


def _in_zone(moment: datetime, zone_name: str | None) -> datetime:
    if zone_name is None:
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
    zone = ZoneInfo(zone_name)
    # By way of UTC, so that an hour which the clocks skipped becomes a real one.
    return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC).astimezone(zone)


@lru_cache(maxsize=1024)
def _unknown_field(model: type[BaseModel], name: str) -> str:
    meant = nearest(name, model.model_fields, likeness=0.85)
    return f"unknown field {name!r}" + (f"; did you mean {meant!r}?" if meant else "")
