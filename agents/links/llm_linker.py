"""Finds links with a language model."""

import asyncio
from collections.abc import Sequence
from itertools import product
from typing import Any

from pydantic import ValidationError

from factmill.agents.links import prompt
from factmill.agents.links.extractor import read_candidates, reply_items
from factmill.agents.links.invocation import RawRelationshipCandidate
from factmill.agents.links.linking import Linking, check_links, rejection
from factmill.agents.llm import Gateway
from factmill.agents.llm.gateway import Answered, Division
from factmill.schemas import LinkRequest, Provenance, RecordError, RejectedRelationship, Usage, digest
from factmill.schemas.errors import describe_problems

_Item = RawRelationshipCandidate | RejectedRelationship
_CANARY = LinkRequest.model_validate(
    {"artifact_id": "app", "chunks": ["It depends on store."], "candidates": ["store"]}
)


class LLMLinker:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.fingerprint = digest(gateway.model, prompt.TEMPLATE)

    async def link(self, request: LinkRequest, group_id: str) -> Linking | RecordError:
        pages = [
            request.model_copy(update={"chunks": chunks, "candidates": candidates})
            for chunks, candidates in product(*prompt.paged(request))
        ]
        calls = [asyncio.ensure_future(self._ask(page, group_id)) for page in pages]
        items: list[_Item] = []
        usage, hashes = Usage(), []
        try:
            for call in calls:
                answer = await call
                if isinstance(answer, RecordError):
                    return answer
                items += answer.value
                usage += answer.usage
                hashes.append(answer.prompt_hash)
        finally:
            # One failed page fails the request, so the rest need not be paid for.
            for call in calls:
                call.cancel()
            await asyncio.gather(*calls, return_exceptions=True)
        provenance = Provenance(
            model=self._gateway.model,
            template_id=prompt.TEMPLATE_ID,
            template_version=prompt.TEMPLATE_VERSION,
            prompt_hash=digest(hashes)[:16] if len(hashes) > 1 else next(iter(hashes), None),
            usage=usage,
        )
        linking = check_links(request, (i for i in items if isinstance(i, RawRelationshipCandidate)), provenance)
        linking.rejected += [item for item in items if isinstance(item, RejectedRelationship)]
        if any(len(target.description or "") > prompt.LONGEST_DESCRIPTION for target in request.candidates):
            linking.warnings.append(
                f"the model saw the first {prompt.LONGEST_DESCRIPTION:,} characters of a description"
            )
        return linking

    async def _ask(self, page: LinkRequest, group_id: str) -> Answered[list[_Item]] | RecordError:
        answers = await self._gateway.ask(
            [page],
            lambda asked: prompt.render(asked[0]),
            _parse,
            group_id=group_id,
            divide=_halve,
            canary=_CANARY,
            keeps_reply=True,
        )
        return answers[0]


def _halve(page: LinkRequest) -> Division[LinkRequest, list[_Item]] | None:
    """Fewer candidates make a shorter reply; after that, fewer chunks make a shorter prompt."""
    name = "candidates" if len(page.candidates) > 1 else "chunks"
    if not (middle := len(listed := getattr(page, name)) // 2):
        return None
    halves = [page.model_copy(update={name: half}) for half in (listed[:middle], listed[middle:])]
    return Division(halves, lambda answers: [item for answer in answers for item in answer])


def _parse(text: str, pages: Sequence[LinkRequest]) -> list[list[_Item]]:
    items = [_item(given) for given in reply_items(text)]
    if items and all(isinstance(item, RejectedRelationship) for item in items):
        # That is a reply in the wrong shape, and must not pass for "no links". This raises, with each reason.
        read_candidates(text)
    return [items]


def _item(given: Any) -> _Item:
    try:
        return RawRelationshipCandidate.model_validate(given)
    except ValidationError as error:
        fields = given if isinstance(given, dict) else {}
        source, target = (fields.get(f"{end}_id", fields.get(f"{end}Id")) for end in ("source", "target"))
        return rejection(source, target, fields.get("relationship"), reason="; ".join(describe_problems(error)))
