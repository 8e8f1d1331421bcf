"""Settings: from arguments, then `FACTMILL_*` variables, then `factmill.toml`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, SecretStr

from factmill.agents.config import AgentConfig
from factmill.schemas import Topic
from factmill.streams.config.cluster import ClusterOptions
from factmill.streams.config.durations import Duration
from factmill.streams.config.files import FileOptions

Prefix = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{0,200}$")]


class Settings(AgentConfig, ClusterOptions, FileOptions, extra="forbid"):
    """Holds values only. `load_settings` also reads the environment and the file."""

    broker: str = Field("127.0.0.1:9092", description="Bootstrap servers, separated by commas")
    prefix: Prefix = Field("memory.", description="Starts every topic's name")
    output_prefix: Prefix | None = Field(None, description="Replaces `prefix` on all but the input topics")
    data_dir: Path = Field(Path(".factmill"), description="The state cache, and the embedded broker's data")
    agents: str | None = Field(None, description="The agents that this worker runs, separated by commas; default all")
    store: SecretStr | None = Field(
        None, description="`sqlite:PATH`, `postgresql://…` or `neo4j://…`; default `store.sqlite3` in `data_dir`"
    )

    partitions: int = Field(6, ge=1, description="Of each topic that factmill creates")
    replication: int | None = Field(None, ge=1, description="Of the same; default 3, or fewer on fewer brokers")
    retention: Duration | None = Field(
        None, description="Of the input topics; by default old records move to the archive"
    )
    output_retention: Duration = Field(7 * 86_400.0, description="Of the output topics that are not compacted")
    compaction_lag: Duration = Field(86_400.0, description="How long a replaced or erased value may stay")
    max_message_bytes: int = Field(8_000_000, ge=10_000, description="The largest record of those topics")

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = Field(
        "PLAINTEXT", description="How to connect to the brokers"
    )
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = Field(
        "PLAIN", description="For SASL"
    )
    sasl_username: str | None = Field(None, description="For SASL")
    sasl_password: SecretStr | None = Field(None, description="For SASL")
    ssl_ca_file: Path | None = Field(None, description="Certificates to trust, in PEM; default the system's")
    ssl_cert_file: Path | None = Field(None, description="The client's certificate, for mutual TLS")
    ssl_key_file: Path | None = Field(None, description="That certificate's key")

    connect_timeout: Duration = Field(10.0, description="How long a starting worker waits for the brokers")
    session_timeout: Duration = Field(10.0, description="Silence after which a worker's partitions move")
    shutdown_grace: Duration = Field(20.0, description="How long a stopping worker waits for running calls")

    http_host: str = Field("127.0.0.1", description="Where `/metrics`, `/healthz` and `/readyz` listen")
    http_port: int | None = Field(None, ge=0, le=65_535, description="0 picks a free one; default 9464 if free")
    log_level: Literal["debug", "info", "warning", "error"] = Field("info", description="Of the worker's log")
    log_format: Literal["auto", "json", "text"] = Field("auto", description="`auto` is text on a terminal")

    @property
    def pipeline_prefix(self) -> str:
        return self.prefix if self.output_prefix is None else self.output_prefix

    @property
    def consumer_group(self) -> str:
        return f"{self.pipeline_prefix}factmill"

    def topic_name(self, topic: Topic) -> str:
        return (self.prefix if Topic(topic).is_input else self.pipeline_prefix) + topic

    def state_topic_name(self, topic: Topic) -> str:
        return f"{self.pipeline_prefix}state.{topic}"
