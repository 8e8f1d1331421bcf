"""Reads an ontology from a JSON, YAML or TOML file."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path

import yaml
from pydantic import ValidationError

from factmill.schemas import Ontology, SetupError, default_ontology
from factmill.schemas.errors import describe_problems

_PARSERS: dict[str, Callable[[str], object]] = {
    ".json": json.loads,
    ".toml": tomllib.loads,
    ".yaml": yaml.safe_load,
    ".yml": yaml.safe_load,
}


def load_ontology(path: Path | None) -> Ontology:
    if path is None:
        return default_ontology()
    if (parse := _PARSERS.get(path.suffix.lower())) is None:
        raise SetupError(f"The ontology {path} must be a .json, .yaml or .toml file.")
    try:
        return Ontology.model_validate(parse(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        raise SetupError(f"The ontology {path} is invalid: {'; '.join(describe_problems(error))}") from None
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise SetupError(f"The ontology {path} cannot be read: {error}") from None
