"""Asks any model for relationships, and holds its reply to one shape."""

import inspect
import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Protocol

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from factmill.agents.links.invocation import (
    ModelInvocationRequest,
    ModelInvocationResult,
    ModelInvoker,
    RawRelationshipCandidate,
    RelationshipExtractionBatch,
    RelationshipExtractionRequest,
    provenance_tags,
)
from factmill.agents.llm.errors import CutOff
from factmill.agents.llm.replies.recovery import recover_json
from factmill.schemas.errors import RelationshipExtractorError, describe_problems


class RelationshipExtractorLogger(Protocol):
    def warn(self, message: str, /) -> object: ...

    def error(self, message: str, /) -> object: ...


@dataclass(frozen=True)
class RelationshipExtractorOptions:
    invoke_model: ModelInvoker
    logger: RelationshipExtractorLogger | None = None


class RelationshipExtractor:
    """Takes its options, or the invoker and the logger themselves."""

    def __init__(
        self,
        invoke_model: RelationshipExtractorOptions | ModelInvoker,
        logger: RelationshipExtractorLogger | None = None,
    ) -> None:
        if isinstance(invoke_model, RelationshipExtractorOptions):
            logger = logger or invoke_model.logger
            invoke_model = invoke_model.invoke_model
        self._invoke = invoke_model
        self._logger = logger

    async def extract_relationships(
        self, request: RelationshipExtractionRequest | Mapping[str, Any]
    ) -> RelationshipExtractionBatch:
        """Raises RelationshipExtractorError for a bad reply. Whatever the invoker raises passes through."""
        if not isinstance(request, RelationshipExtractionRequest):
            request = TypeAdapter(RelationshipExtractionRequest).validate_python(request)
        prompt = request.prompt
        tags = (request.tags or {}) | provenance_tags(prompt.template_id, prompt.template_version, prompt.prompt_hash)
        try:
            result = await invoke(self._invoke, ModelInvocationRequest(prompt.prompt_text, request.schema, tags))
        except Exception as error:
            if self._logger:
                self._logger.error(f"the model call for prompt {prompt.prompt_hash} raised {type(error).__name__}")
            raise
        response = result.response
        try:
            relationships = read_candidates(response)
        except RelationshipExtractorError as error:
            if self._logger:
                # The standard library's loggers have deprecated `warn`.
                warn = getattr(self._logger, "warning", None) or self._logger.warn
                warn(f"the reply to prompt {prompt.prompt_hash} was refused: {error}")
            raise
        return RelationshipExtractionBatch(
            prompt=prompt,
            prompt_hash=prompt.prompt_hash,
            model_id=result.model_id,
            issued_at=prompt.issued_at,
            relationships=relationships,
            response_text=response if isinstance(response, str) else to_json(response, fallback=str).decode(),
            usage=result.usage,
        )


async def invoke(invoker: ModelInvoker, request: ModelInvocationRequest) -> ModelInvocationResult:
    returned = invoker(request)
    return ModelInvocationResult.model_validate(await returned if inspect.isawaitable(returned) else returned)


def reply_items(response: object) -> list[Any]:
    """The `relationships` array of a reply, unchecked. Raises RelationshipExtractorError."""
    try:
        reply = json.loads(recover_json(response)) if isinstance(response, str) else response
    except (ValueError, CutOff) as error:
        raise RelationshipExtractorError([f"invalid JSON: {error}"], response) from None
    if not isinstance(reply, Mapping):
        raise RelationshipExtractorError(["the reply must be an object with a relationships array"], response)
    if not isinstance(items := reply.get("relationships"), list):
        reason = "relationships must be an array" if "relationships" in reply else "the relationships array is missing"
        raise RelationshipExtractorError([reason], response)
    return items


def read_candidates(response: object) -> list[RawRelationshipCandidate]:
    candidates, reasons = [], []
    for index, item in enumerate(reply_items(response)):
        try:
            candidates.append(RawRelationshipCandidate.model_validate(item))
        except ValidationError as error:
            reasons += [f"relationships[{index}]: {problem}" for problem in describe_problems(error)]
    if reasons:
        raise RelationshipExtractorError(reasons, response)
    return candidates
