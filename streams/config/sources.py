"""Gathers the settings from flags, the environment and `factmill.toml`. No error here repeats a value.

Not with pydantic-settings, which passes over a misspelt variable such as a budget, and prints a misplaced key's secret.
"""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic import SecretStr, ValidationError

from factmill.schemas import SetupError
from factmill.schemas.spelling import by_canonical, canonical, nearest, quoted
from factmill.streams.config.settings import Settings

_PREFIX = "FACTMILL_"
# The thin clients read these, in the same shell as the commands.
_OF_CLIENTS = ("FACTMILL_URL", "FACTMILL_KEY")
_FILE = Path("factmill.toml")
# Kubernetes sets these in every pod for a Service whose name starts with "factmill".
_SERVICE_LINK = re.compile(r"_SERVICE_(?:HOST|PORT)(?:_|$)|_PORT_\d+_(?:TCP|UDP)")
# The nearest name would mislead someone who still gives one of these.
_REMOVED = {
    **dict.fromkeys(("claim_candidates", "claim_similarity", "context_turns", "poll_interval"), "remove it"),
    **{f"ask_{name}": f"list {name} in ask_for" for name in ("properties", "entity_context", "confidence_hint")},
    "tier_guidance": "list tier_guidance in ask_for",
    "chunk_tokens": "give chunk_size, at four characters a token",
}


@dataclass(frozen=True, slots=True)
class _Given:
    name: str
    value: Any = field(repr=False)
    # As the user would look for it: "FACTMILL_MODEL in the environment".
    where: str
    is_variable: bool = False


def load_settings(**flags: Any) -> Settings:
    """A flag that is None was not given. Raises SetupError, saying where each wrong name or value came from."""
    in_flags = [
        _Given(name, value, f"{quoted(name)} in the flags") for name, value in flags.items() if value is not None
    ]
    problems: list[str] = []
    chosen: dict[str, _Given] = {}
    for source in (_in_file(), _in_environment(problems), in_flags):
        chosen |= _by_setting(source, problems)
    values = {}
    for name, given in chosen.items():
        try:
            values[name] = _tidy(name, given)
        except ValueError as error:
            problems.append(f"{given.where}: {error}.")
    try:
        settings = Settings.model_validate(values)
    except ValidationError as error:
        problems += _describe(error, chosen)
    if problems:
        raise SetupError(f"Invalid settings: {' '.join(dict.fromkeys(problems))}")
    return settings


def _in_file() -> Iterator[_Given]:
    if not _FILE.exists():
        return
    # It loads a YAML parser, which most commands have no need of.
    from factmill.agents.text.written_file import read_written

    file = read_written(_FILE, "TOML")
    for key, value in file.value.items():
        is_heading = canonical(key) == "factmill" and isinstance(value, dict)
        for name, given in value.items() if is_heading else [(key, value)]:
            yield _Given(_without_prefix(name), given, f"{quoted(name)} in {file.place_of(name)}")


def _in_environment(problems: list[str]) -> Iterator[_Given]:
    for variable, value in sorted(os.environ.items()):
        start, _, name = variable.upper().partition("_")
        if not value.strip() or not name or _SERVICE_LINK.search(variable) or _is_service_address(variable, value):
            continue
        where = f"{variable[:80]} in the environment"
        if f"{start}_" == _PREFIX and variable not in _OF_CLIENTS:
            yield _Given(name, value, where, is_variable=True)
        elif name.lower() in Settings.model_fields and nearest(start, ["factmill"], likeness=0.85):
            problems.append(f"{where} is not a setting; did you mean {_PREFIX}{name}?")


def _is_service_address(variable: str, value: str) -> bool:
    return variable.endswith("_PORT") and value.startswith(("tcp://", "udp://"))


def _without_prefix(name: str) -> str:
    return name[len(_PREFIX) :] if name.upper().startswith(_PREFIX) else name


def _by_setting(source: Iterable[_Given], problems: list[str]) -> dict[str, _Given]:
    names = by_canonical(Settings.model_fields)
    found: dict[str, _Given] = {}
    for given in source:
        if (name := names.get(canonical(_without_prefix(given.name)))) is None:
            problems.append(_unknown(given))
        elif found.setdefault(name, given).value is not given.value and found[name].value != given.value:
            problems.append(f"{found[name].where} and {given.where} give one setting two values.")
    return found


def _unknown(given: _Given) -> str:
    if isinstance(given.value, dict):
        return f"{given.where} is a section; settings go at the top of the file, with no heading."
    names, word = list(Settings.model_fields), canonical(given.name)
    if removed := by_canonical(_REMOVED).get(word):
        return f"{given.where} is no longer a setting; {_REMOVED[removed]}."
    # As in OPENAI_API_KEY or BROKER_URL.
    within = [name for name in names if canonical(name) in word or (len(word) > 2 and word in canonical(name))]
    meant = nearest(given.name, names, likeness=0.8) or nearest(
        given.name, within or names, likeness=0 if within else 0.6
    )
    if meant is None:
        return f"{given.where} is not a setting."
    return f"{given.where} is not a setting; did you mean {_PREFIX + meant.upper() if given.is_variable else meant}?"


def _kinds(annotation: Any) -> list[Any]:
    """The types and literal values that a setting's annotation is made of."""
    parts = get_args(annotation)
    if get_origin(annotation) is Literal:
        return list(parts)
    return [kind for part in parts for kind in _kinds(part)] if parts else [annotation]


def _tidy(name: str, given: _Given) -> Any:
    """A value as the setting's type spells it. Raises ValueError for what pydantic would let through."""
    value, kinds = given.value, _kinds(Settings.model_fields[name].annotation)
    if isinstance(value, bool):
        if bool not in kinds and not any(isinstance(kind, bool) for kind in kinds):
            raise ValueError("cannot be true or false")
        return value
    if isinstance(value, int) and (str in kinds or SecretStr in kinds):
        value = str(value)
    if isinstance(value, list) and name in ("broker", "agents") and all(isinstance(item, str) for item in value):
        value = ",".join(value)
    if isinstance(value, str):
        if SecretStr in kinds:
            # A password may hold spaces and quotes; a line end comes from the file that it was read from.
            return value.strip("\r\n")
        value = _tidy_text(name, value, kinds, may_be_quoted=given.is_variable)
    if float in kinds and str not in kinds and str(value).lower().lstrip("+-") in ("nan", "inf", "infinity"):
        raise ValueError("must be a finite number")
    if Path in kinds and isinstance(value, str | Path):
        return Path(os.path.expanduser(value))
    return value


def _tidy_text(name: str, text: str, kinds: list[Any], *, may_be_quoted: bool) -> str:
    text = text.strip()
    # Docker's --env-file and Windows' `set` keep the quotes.
    if may_be_quoted and len(text) > 1 and text[0] == text[-1] and text[0] in "\"'":
        text = text[1:-1]
    if "\0" in text:
        raise ValueError("must not hold a NUL character")
    if int in kinds and re.fullmatch(r"\d{1,3}\.000", text):
        raise ValueError("must be a whole number, with no point")
    if name == "model":
        provider, colon, model = text.partition(":")
        return provider.strip().lower() + colon + model.strip()
    return next((kind for kind in kinds if isinstance(kind, str) and canonical(kind) == canonical(text)), text)


def _describe(error: ValidationError, chosen: dict[str, _Given]) -> Iterator[str]:
    for problem in error.errors(include_url=False, include_input=False):
        name = str(problem["loc"][0]) if problem["loc"] else ""
        reason = problem["msg"].removeprefix("Value error, ").replace("Input should", "must").rstrip(".")
        if problem["type"] == "string_pattern_mismatch" and name.endswith("prefix"):
            reason = "may hold only letters, digits, dots, hyphens and underscores, 200 at most"
        yield f"{chosen[name].where}: {reason}." if name in chosen else f"{reason[:1].upper()}{reason[1:]}."
