"""Flags that several commands take. Each overrides the setting of the same name."""

import asyncio
import inspect
from collections.abc import Callable, Coroutine, Sequence
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from factmill.schemas import Topic
from factmill.streams.config.settings import Settings
from factmill.streams.config.sources import load_settings
from factmill.streams.monitoring.logs import configure_logging


class Kind(StrEnum):
    FRAGMENTS = "fragments"
    FACTS = "facts"
    DOCUMENTS = "documents"
    LINKS = "links"

    @property
    def topic(self) -> Topic:
        return Topic(self.value)


Files = Annotated[list[Path], typer.Argument(help="Files to read; `-` is standard input.", show_default=False)]
KindFlag = Annotated[Kind, typer.Option("--kind", help="What the files hold.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, one object a line.")]
Broker = Annotated[str | None, typer.Option("--broker", help="Bootstrap servers.")]
Prefix = Annotated[str | None, typer.Option("--prefix", help="Starts every topic's name.")]
OutputPrefix = Annotated[str | None, typer.Option("--output-prefix", help="Names a second pipeline's topics.")]
DataDir = Annotated[Path | None, typer.Option("--data-dir", help="For the state cache and the broker's data.")]
Store = Annotated[str | None, typer.Option("--store", help="sqlite:PATH, postgresql://… or neo4j://….")]
Model = Annotated[str | None, typer.Option("--model", help="builtin, openai:NAME, anthropic:NAME or ollama:NAME.")]
BaseUrl = Annotated[str | None, typer.Option("--base-url", help="The address of a compatible server.")]
OntologyFile = Annotated[Path | None, typer.Option("--ontology", help="A JSON, YAML, TOML or Python file of types.")]
BatchSize = Annotated[int | None, typer.Option("--batch-size", help="Records of one group in one call.")]
Concurrency = Annotated[int | None, typer.Option("--concurrency", help="Calls in flight.")]
FileGroup = Annotated[str | None, typer.Option("--group", help="The group_id of records that name none.")]
FileUser = Annotated[str | None, typer.Option("--user", help="Who wrote the notes, and the turns by `user`.")]
HttpPort = Annotated[int | None, typer.Option("--http-port", help="For /metrics and health; 0 picks a free one.")]
Group = Annotated[str | None, typer.Option("--group", help="Only this group_id.")]
Wait = Annotated[bool, typer.Option(help="Wait until the workers have done it.")]
Overrides = Annotated[list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help="Any other setting.")]

_SETTING_FLAGS = {
    "broker": Broker,
    "prefix": Prefix,
    "output_prefix": OutputPrefix,
    "data_dir": DataDir,
    "store": Store,
    "model": Model,
    "base_url": BaseUrl,
    "ontology": OntologyFile,
    "batch_size": BatchSize,
    "concurrency": Concurrency,
    "http_port": HttpPort,
    "file_group": FileGroup,
    "file_user": FileUser,
    "overrides": Overrides,
}
# The flags that say which pipeline a command means, and those that say how text is read.
PIPELINE = ("broker", "prefix", "output_prefix")
MODEL = ("model", "base_url", "ontology", "batch_size", "concurrency")
FILES = ("file_group", "file_user")

Command = Callable[..., Coroutine[Any, Any, None] | None]


def with_settings(*names: str, quiet: bool = True) -> Callable[[Command], Command]:
    """Gives a command the flags of these settings and `--set`, and passes it the result as `settings`.

    The command may be asynchronous.
    """
    shared = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=_SETTING_FLAGS[name])
        for name in (*names, "overrides")
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def configured(*arguments: Any, **given: Any) -> None:
            settings = configure(quiet=quiet, **{flag.name: given.pop(flag.name, None) for flag in shared})
            if work := command(settings, *arguments, **given):
                asyncio.run(work)

        # Typer builds the command line from the signature and the annotations.
        _settings, *own = inspect.signature(command).parameters.values()
        vars(configured)["__signature__"] = inspect.Signature([*own, *shared])
        configured.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *shared)}
        return configured

    return decorate


def configure(overrides: list[str] | None = None, *, quiet: bool = True, **flags: Any) -> Settings:
    """Loads the settings and sets up logging. A quiet command logs only warnings, and as text."""
    for override in overrides or ():
        name, equals, value = override.partition("=")
        if not equals:
            raise typer.BadParameter("write it as NAME=VALUE", param_hint="--set")
        flags[name.strip().lower().replace("-", "_")] = value
    settings = load_settings(**flags)
    if quiet and "log_level" not in settings.model_fields_set:
        configure_logging("warning", "text")
    else:
        configure_logging(settings.log_level, settings.log_format)
    return settings


def named_topic(name: str, among: Sequence[Topic], settings: Settings) -> Topic:
    """Takes a topic's name with or without its prefix."""
    for topic in among:
        if name in (topic, settings.topic_name(topic)):
            return topic
    raise typer.BadParameter(f"{name!r} is not one of {', '.join(among)}")
