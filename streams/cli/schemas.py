"""`factmill schemas`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from factmill.schemas import SetupError
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import remark
from factmill.streams.config.settings import Settings
from factmill.streams.messages.interchange import asyncapi, json_schemas

_FOLDER = Path("factmill-schemas")


@flags.with_settings(*flags.PIPELINE)
def schemas(
    settings: Settings,
    out: Annotated[Path, typer.Option("--out", "-o", help="A folder; `-` prints the AsyncAPI document.")] = _FOLDER,
) -> None:
    """Write a JSON Schema for each message, and an AsyncAPI document of the topics. Needs no broker."""
    document = asyncapi(settings)
    if str(out) == "-":
        print(json.dumps(document, indent=1))
        return
    files = {f"{name}.schema.json": schema for name, schema in json_schemas().items()}
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, content in (files | {"asyncapi.json": document}).items():
            (out / name).write_text(json.dumps(content, indent=2) + "\n")
    except OSError as error:
        raise SetupError(f"{error.filename or out} cannot be written: {error.strerror}") from None
    remark(f"Wrote asyncapi.json and {len(files)} JSON Schemas to {out}.")
