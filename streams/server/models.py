"""What the routes take. All refuse unknown names: a misspelt filter would widen what is shown or erased."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, WithJsonSchema, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from factmill.schemas import Fragment, Role
from factmill.schemas.fields import Identifier
from factmill.schemas.fragments import Scalar
from factmill.schemas.requests import is_nameless_user
from factmill.streams.server.errors import ApiError
from factmill.streams.server.service import LONGEST_WAIT_SECONDS, USUAL_WAIT_SECONDS
from factmill.streams.stores.browsing import Status
from factmill.streams.stores.search.results import State

MOST_IN_A_BATCH = 500
MOST_IN_A_PAGE = 200
MOST_HITS = 100
MOST_TOKENS = 32_000

When = Annotated[str, Field(description="A date or a time, in ISO 8601", examples=["2025-03-31T09:00:00Z"])]
Tokens = Annotated[int, Field(ge=0, le=MOST_TOKENS, description="The size of `context`, at four characters each")]


class NewFragment(Fragment):
    """A chat turn or a note. It goes to the path's group, whatever its `user_id` or `namespace`."""

    # Among unknown fields, `op` and `input` would mean something to the pipeline.
    model_config = ConfigDict(extra="forbid", json_schema_extra=None)

    curation: SkipJsonSchema[None] = None
    role: Annotated[Role | str | None, Field(description="An assistant's words never count as the user's facts")] = None
    metadata: dict[str, Scalar] | None = Field(  # type: ignore[assignment]
        None, description="Your own keys and values, which evidence shows and searches filter by"
    )
    expires_at: When | float | None = Field(None, description="It is forgotten at that time")
    user_id: Identifier | None = None

    def sent_to(self, group_id: str) -> Self:
        """A user whom nothing names is the group's own, so that a later conversation can end an earlier fact."""
        is_own = self.user_id is None and is_nameless_user(self.__dict__)
        return self.model_copy(update={"group_id": group_id} | ({"user_id": group_id} if is_own else {}))


def _one_or_many(body: Any) -> str:
    if isinstance(body, list) and len(body) > MOST_IN_A_BATCH:
        raise ApiError("TOO_LARGE", f"The list has {len(body):,} fragments and the limit is {MOST_IN_A_BATCH}.")
    return "fragments" if isinstance(body, list) else "fragment"


NewFragments = Annotated[
    Annotated[NewFragment, Tag("fragment")]
    | Annotated[list[NewFragment], Field(max_length=MOST_IN_A_BATCH), Tag("fragments")],
    Discriminator(_one_or_many),
]


class NoOptions(BaseModel, extra="forbid"):
    pass


class Waiting(NoOptions):
    timeout: float = Field(USUAL_WAIT_SECONDS, gt=0, le=LONGEST_WAIT_SECONDS, description="Seconds until a 504")


class Adding(Waiting):
    wait: bool = Field(True, description="If false, the reply is a 202 as soon as Kafka has them")


class _Filters(NoOptions):
    on: When | None = Field(None, description="Only what was true on that day")
    entity: Identifier | None = Field(None, description="Only about this person, place or thing")
    namespace: Identifier | None = Field(None, description="Only this namespace, and those below it")
    speaker: Identifier | None = None
    source: Identifier | None = Field(None, description="Only from this `source_id` or document")
    conversation_id: Identifier | None = None
    since: When | None = Field(None, description="Only what was said from then on")
    until: When | None = Field(None, description="Only what was said by then")


class SearchRequest(_Filters):
    query: str = Field("", description="A question or some words. Empty lists the latest")
    group_id: Identifier | Annotated[list[Identifier], Field(max_length=100)] | None = Field(
        None, description="To search several groups at once: all of them, the path's included"
    )
    now: When | None = Field(None, description="When and, by its offset, where the question is asked")
    known_at: When | None = Field(None, description="As the memory was at that time")
    metadata: dict[str, Scalar] | None = Field(None, description="Only from fragments with all of these values")
    tokens: Tokens = 500
    limit: int = Field(10, ge=0, le=MOST_HITS, description="The most claims, and the most turns, in `hits`")


class ProfileOptions(NoOptions):
    speaker: Identifier | None = None
    now: When | None = None
    tokens: Tokens = 500


class ClaimOptions(_Filters):
    cursor: str | None = Field(None, description="The `next_cursor` of the page before")
    limit: int = Field(50, ge=1, le=MOST_IN_A_PAGE)
    status: Status | None = None
    state: State | None = None
    metadata: list[Annotated[str, WithJsonSchema({"type": "string", "pattern": "="})]] = Field(
        [], description="KEY=VALUE, once for each"
    )

    @field_validator("metadata")
    @classmethod
    def _are_pairs(cls, pairs: list[str]) -> list[str]:
        if not all("=" in pair for pair in pairs):
            raise ValueError("write each as KEY=VALUE")
        return pairs


class ForgetRequest(NoOptions):
    """Erases the records that match every name given."""

    id: Identifier | None = Field(None, description="A fragment's, or a claim's, which erases the turns that state it")
    conversation_id: Identifier | None = None
    speaker_id: Identifier | None = Field(None, description="A fragment's `speaker_id` or `speaker`")

    @model_validator(mode="after")
    def _names_something(self) -> Self:
        if not (self.id or self.conversation_id or self.speaker_id):
            raise ValueError("give an id, conversation_id or speaker_id. To forget the whole group, DELETE it")
        return self


class Decision(NoOptions):
    by: Identifier | None = Field(None, description="Who decided; default the key's name or id")
    reason: str | None = Field(None, max_length=2000)


class Correction(Decision):
    """The parts that are to differ from the claim's."""

    subject: Identifier | None = None
    predicate: Identifier | None = None
    object: Identifier | None = None
    valid_at: When | None = None
    invalid_at: When | None = None
