"""Settings for clusters that someone else runs."""

from typing import Annotated

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field


def _pairs(given: object) -> object:
    if isinstance(given, dict):
        return {name: str(value) for name, value in given.items()}
    if not isinstance(given, str):
        return given
    items = [item.partition("=") for item in given.split(",") if item.strip()]
    if not all(equals and name.strip() for name, equals, _ in items):
        raise ValueError("must be NAME=VALUE pairs, separated by commas")
    return {name.strip(): value.strip() for name, _, value in items}


def _keeps_policy(config: dict[str, str]) -> dict[str, str]:
    if "cleanup.policy" in config:
        raise ValueError("cleanup.policy cannot be overridden, since state must be compacted and work must not be")
    return config


Pairs = Annotated[dict[str, str], BeforeValidator(_pairs)]


class ClusterOptions(BaseModel):
    worker_id: str | None = Field(
        None,
        pattern=r"^[A-Za-z0-9._-]{1,249}$",
        description="A name of this worker's own. With one, a restart within `session_timeout` moves no partition",
    )
    topic_config: Annotated[Pairs, AfterValidator(_keeps_policy)] = Field(
        {}, description="Overrides Kafka settings of new topics, as `NAME=VALUE,…`; an empty value leaves one out"
    )
    sasl_token_url: str | None = Field(
        None, description="For OAUTHBEARER: the OAuth token endpoint, where the SASL name and password are the client's"
    )
    sasl_scope: str | None = Field(None, description="The scope to ask that endpoint for")
    sasl_extensions: Pairs = Field({}, description="For OAUTHBEARER, as `NAME=VALUE,…`, such as `logicalCluster`")
    sasl_aws_region: str | None = Field(None, description="For OAUTHBEARER: sign in to Amazon MSK with IAM")
