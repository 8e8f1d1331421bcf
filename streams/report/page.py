"""Puts the contents, the style and the script into one file that asks the network for nothing."""

import base64
import hashlib
import json
from importlib.resources import files
from pathlib import Path
from string import Template

from factmill.schemas import SetupError, Topic
from factmill.streams.messages.current import Current
from factmill.streams.private_files import private_file
from factmill.streams.report.contents import contents

# Claims come before extractions, so that a retraction made while they are being read is seen.
REPORTED_TOPICS = (Topic.CLAIMS, Topic.ENTITIES, Topic.EXTRACTIONS, Topic.DEAD_LETTERS)

_SCRIPTS = (
    "elements.js",
    "search.js",
    "scale.js",
    "layout.js",
    "graph.js",
    "lists.js",
    "detail.js",
    "address.js",
    "page.js",
)


def render(current: Current, flags: str | None = "") -> str:
    style, script = _asset("page.css"), "\n".join(map(_asset, _SCRIPTS))
    policy = (
        f"default-src 'none'; style-src {_allow(style)}; script-src {_allow(script)}; "
        "base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
    )
    # Users' text is only ever in this block of data. With no `<` in it, nothing can end the block early.
    data = json.dumps(contents(current, flags), separators=(",", ":")).replace("<", "\\u003c")
    return Template(_asset("page.html")).substitute(policy=policy, style=style, script=script, data=data)


def write_report(current: Current, path: Path, flags: str | None = "") -> None:
    """`flags` are added to the commands that the page shows. With None there is no pipeline, and no command."""
    try:
        private_file(path)
        path.write_text(render(current, flags), encoding="utf-8")
    except OSError as error:
        raise SetupError(f"{path} cannot be written: {error.strerror}") from None


def _asset(name: str) -> str:
    return files(__package__).joinpath(name).read_text(encoding="utf-8")


def _allow(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
