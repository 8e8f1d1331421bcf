"""Small files that people write by hand, in JSON, YAML or TOML.

Of 62 ways to type and save one ontology, the formats' parsers and pydantic alone refuse 19 and misread 5.
"""

import io
import json
import re
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from factmill.agents.text.encoding import detect_encoding
from factmill.schemas import RecordError, SetupError
from factmill.schemas.decoding import JSON, describe_syntax
from factmill.schemas.limits import check_values
from factmill.schemas.spelling import quoted

_MOST_BYTES = 2_000_000
_SYNTAX_BY_SUFFIX = {".json": "JSON", ".toml": "TOML", ".yaml": "YAML", ".yml": "YAML"}

# What copying from a web page or a chat adds. Lines are emptied, not removed, so that the others keep their numbers.
_FENCE = re.compile(r"\A(\s*)```\w*[ \t]*$(.*)^```\s*\Z", re.MULTILINE | re.DOTALL)
_SPACING = re.compile(r"^[ \t\xa0]*(?:-[ \xa0]+)?(?:[\w-]+[ \xa0]*[=:]\xa0?)?", re.MULTILINE)
_COMMENT_LINE = re.compile(r"^[ \t]*//.*$", re.MULTILINE)
_TOML_LINE = re.compile(
    r"""^[ \t]*(?:\[\[?[\w. -]+\]\]?[ \t\r]*$|["']?[\w -]+["']?=|["'][\w -]+["'] +=)""", re.MULTILINE
)
_TOML_PLACE = re.compile(r"(.*) \(at (?:line (\d+), column \d+|end of document)\)", re.DOTALL)


@dataclass(frozen=True, slots=True)
class WrittenFile:
    path: Path
    text: str
    value: Any

    def place_of(self, word: str) -> str:
        """`file:line` if the word is on one line alone, comments aside; else the file."""
        pattern = re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
        lines = [n for n, line in enumerate(self.text.split("\n"), 1) if pattern.search(line.partition("#")[0])]
        return f"{self.path}:{lines[0]}" if len(lines) == 1 else str(self.path)


def read_written(path: Path, syntax: str | None = None) -> WrittenFile:
    """Raises SetupError with the line and the cause, but never with a value, which may be a secret."""
    text = _text(path)
    syntax = syntax or _syntax_of(path, text)
    try:
        value = {"JSON": _json, "TOML": _toml, "YAML": _yaml}[syntax](text)
    except _BadSyntax as error:
        raise SetupError(f"{path}:{error.line}: the file is not valid {syntax}: {error.cause}.") from None
    except RecordError as error:
        raise SetupError(f"{path}: {error}.") from None
    except RecursionError:
        raise SetupError(f"{path} is nested too deeply.") from None
    except ValueError:
        raise SetupError(f"{path} holds a number or a date that is out of range.") from None
    return WrittenFile(path, text, value)


class _BadSyntax(Exception):
    def __init__(self, line: int, cause: str) -> None:
        self.line = line
        self.cause = cause


def _text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise SetupError(f"{path} cannot be read: {error.strerror}.") from None
    if len(data) > _MOST_BYTES:
        raise SetupError(f"{path} has more than {_MOST_BYTES:,} bytes.")
    encoding = detect_encoding(io.BytesIO(data), str(path)).name
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise SetupError(f"{path}:{line}: the text is not valid {encoding}. Save it as UTF-8.") from None
    text = text.removeprefix("\ufeff").rstrip("\x1a").replace("\r\n", "\n").replace("\r", "\n")
    if fenced := _FENCE.match(text):
        text = fenced[1] + fenced[2]
    return _SPACING.sub(lambda match: match[0].replace("\xa0", " "), text)


def _syntax_of(path: Path, text: str) -> str:
    by_suffix = _SYNTAX_BY_SUFFIX.get(path.suffix.lower())
    lines = (line.strip() for line in text.split("\n"))
    first = next((line for line in lines if line and not line.startswith(("#", "//"))), "")
    if first.startswith("{"):
        return "YAML" if by_suffix == "YAML" else "JSON"
    return "TOML" if _TOML_LINE.match(first) else "YAML" if ":" in first or first == "---" else by_suffix or "YAML"


def _json(text: str) -> Any:
    try:
        value = JSON.decode(_COMMENT_LINE.sub("", text))
    except json.JSONDecodeError as error:
        raise _BadSyntax(error.lineno, describe_syntax(error)) from None
    if isinstance(value, dict):
        check_values(value)
    return value


def _toml(text: str) -> Any:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        found = _TOML_PLACE.fullmatch(str(error))
        line = int(found[2]) if found and found[2] else text.rstrip("\n").count("\n") + 1
        cause = (found[1] if found else "it cannot be parsed").lower()
        raise _BadSyntax(line, f"{cause}; text needs straight quotes, and a Windows path single ones") from None


class _Loader(yaml.SafeLoader):
    """Leaves `NO`, `On` and `1.10` as the words that they are, and refuses a key that is given twice."""

    yaml_implicit_resolvers = {
        start: [(tag, form) for tag, form in resolvers if tag.endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def flatten_mapping(self, node: yaml.MappingNode) -> None:
        seen = set()
        for key, _ in node.value:
            if isinstance(key.value, str):
                if key.value in seen:
                    raise _BadSyntax(key.start_mark.line + 1, f"{quoted(key.value)} is given twice")
                seen.add(key.value)
        super().flatten_mapping(node)
        # Merged keys come first and lose. Dropping them now keeps merges of merges from multiplying.
        node.value = list({k.value if isinstance(k.value, str) else id(k): (k, v) for k, v in node.value}.values())


def _yaml(text: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        cause = f"{error.problem}; indent with spaces, and put text that starts with a sign in quotes"
        raise _BadSyntax(line + 1, cause) from None
    except yaml.reader.ReaderError as error:
        raise _BadSyntax(text.count("\n", 0, error.position) + 1, "it holds a control character") from None
    except (KeyError, AttributeError, TypeError):
        raise _BadSyntax(1, "a value does not fit its !! tag") from None
