import json
import re
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, Field, field_validator

from factmill.agents.text.redaction.patterns import compile_linear

CLASSES = ("secrets", "email", "phone", "iban")
_SPELLINGS = {spelling: name for name in CLASSES for spelling in (name.removesuffix("s"), name.removesuffix("s") + "s")}
_OFF = {"off", "none"}


class RedactionOptions(BaseModel):
    redact: tuple[str, ...] = Field(
        ("secrets",),
        description="What to mask besides secrets, separated by commas: `email`, `phone`, `iban`; `off` keeps secrets",
    )
    redact_patterns: tuple[str, ...] = Field(
        (), description="Also mask what these regular expressions match: one, or a list in JSON or TOML"
    )
    redact_region: str | None = Field(
        None, description="The country of phone numbers that are written with no country code, such as `GB`"
    )

    @field_validator("redact", mode="before")
    @classmethod
    def _known_classes(cls, given: Any) -> Any:
        """Secrets are kept only on request: by `off`, or by an empty list."""
        names = re.split(r"[,\s]+", given) if isinstance(given, str) else given
        if not isinstance(names, list | tuple | set | frozenset):
            return given
        asked = {str(name).strip().lower() for name in names} - {""}
        if asked - _OFF - _SPELLINGS.keys():
            raise ValueError(f"must be off, or any of {', '.join(CLASSES)}, separated by commas")
        chosen = {_SPELLINGS[name] for name in asked - _OFF}
        if names and asked.isdisjoint(_OFF):
            chosen.add("secrets")
        elif chosen and "secrets" not in chosen:
            chosen.add("off")
        return tuple(sorted(chosen))

    @field_validator("redact_patterns", mode="before")
    @classmethod
    def _one_or_a_list(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given or ()
        if not re.match(r'\[\s*(?:"|\]$)', given):
            return (given,) if given else ()
        with suppress(ValueError):
            return json.loads(given)
        # Read as one pattern, a broken list would be a character class that masks most letters.
        raise ValueError("starts as a JSON list but is not one; in JSON a backslash is written twice")

    @field_validator("redact_patterns")
    @classmethod
    def _compile(cls, patterns: tuple[str, ...]) -> tuple[str, ...]:
        for number, pattern in enumerate(patterns, 1):
            try:
                compile_linear(pattern)
            except ValueError as error:
                hint = "RE2 syntax has no lookaround or backreference"
                raise ValueError(f"pattern {number} is not valid: {error} ({hint})") from None
        return patterns

    @field_validator("redact_region")
    @classmethod
    def _known_region(cls, region: str | None) -> str | None:
        if region is None:
            return None
        from phonenumbers import SUPPORTED_REGIONS

        if region.upper() not in SUPPORTED_REGIONS:
            raise ValueError("must be a two-letter country code, such as GB or US")
        return region.upper()
