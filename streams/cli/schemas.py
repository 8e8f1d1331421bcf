"""`factmill schemas`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from factmill.schemas import SetupError
from factmill.streams.cli import options as flags
from factmill.streams.cli.terminal import err, plain
from factmill.streams.messages.interchange import asyncapi, json_schemas

_FOLDER = Path("factmill-schemas")


def schemas(
    out: Annotated[Path, typer.Option("--out", "-o", help="A folder; `-` prints the AsyncAPI document.")] = _FOLDER,
    broker: flags.Broker = None,
    prefix: flags.Prefix = None,
    output_prefix: flags.OutputPrefix = None,
    overrides: flags.Overrides = None,
) -> None:
    """Write a JSON Schema for each message, and an AsyncAPI document of the topics. Needs no broker."""
    document = asyncapi(flags.configure(overrides, broker=broker, prefix=prefix, output_prefix=output_prefix))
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
    err.print(plain(f"Wrote asyncapi.json and {len(files)} JSON Schemas to {out}."), soft_wrap=True)
