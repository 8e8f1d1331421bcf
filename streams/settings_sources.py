"""Gathers the settings from flags, the environment and `factmill.toml`."""

import os
import tomllib
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from factmill.schemas import SetupError
from factmill.schemas.errors import describe_problems
from factmill.streams.settings import Settings

_PREFIX = "FACTMILL_"
_FILE = Path("factmill.toml")


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given. Raises SetupError."""
    in_file = tomllib.loads(_FILE.read_text(encoding="utf-8-sig")) if _FILE.exists() else {}
    in_environment = {
        name.removeprefix(_PREFIX): value for name, value in os.environ.items() if name.startswith(_PREFIX) and value
    }
    values = {
        name.lower(): value
        for source in (in_file, in_environment, flags)
        for name, value in source.items()
        if value is not None
    }
    try:
        return Settings.model_validate(values)
    except ValidationError as error:
        raise SetupError(f"Invalid settings: {'; '.join(describe_problems(error))}") from None
