"""Extraction as a library call: no broker, no state, no retries."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import TypeVar

from factmill.agents.core.turns import Turn
from factmill.agents.extraction.grounding import Grounding
from factmill.agents.extraction.options import ExtractionOptions
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.prompt import ExtractionPrompt
from factmill.agents.llm import LLMAdapter, LLMConfig, LLMError
from factmill.agents.llm.adapter import converse
from factmill.agents.llm.replies.recovery import recover_json
from factmill.agents.temporal.options import DateOptions
from factmill.agents.text.redaction import RedactionOptions, Redactor
from factmill.schemas import ExtractionResult, Findings, MemoryFragment, Ontology, default_ontology
from factmill.schemas.extraction import Item

ItemT = TypeVar("ItemT", bound=Item)


def build_extraction_prompt(
    fragments: Sequence[MemoryFragment],
    *,
    ontology: Ontology | None = None,
    instructions: str = "",
    options: ExtractionOptions | None = None,
) -> str:
    """The text that `ExtractionEngine` sends for one batch."""
    return _prompt(ontology or default_ontology(), instructions, options).render(_passages(fragments)).text


_REDACTOR = Redactor(RedactionOptions())


class ExtractionEngine:
    """Makes one call for each batch, one after another. A batch that fails adds an error and nothing else."""

    def __init__(
        self,
        llm: LLMAdapter,
        llm_config: LLMConfig | None = None,
        *,
        batch_size: int = 5,
        ontology: Ontology | None = None,
        instructions: str = "",
        options: ExtractionOptions | None = None,
        keep_secrets: bool = False,
    ) -> None:
        if batch_size < 1:
            raise ValueError("batch_size must be at least 1")
        self._masks = not keep_secrets
        ontology = ontology or default_ontology()
        self._llm = llm
        self._config = llm_config or LLMConfig()
        self._batch_size = batch_size
        self._prompt = _prompt(ontology, instructions, options)
        self._grounding = Grounding(ontology, DateOptions(), keep_hints=True)

    async def extract(self, fragments: Sequence[MemoryFragment]) -> ExtractionResult:
        result = ExtractionResult()
        for number, start in enumerate(range(0, len(fragments), self._batch_size), 1):
            batch = fragments[start : start + self._batch_size]
            passages = _passages(batch, masks=self._masks)
            try:
                reply = await converse(self._llm, self._prompt.render(passages), self._config)
            except (LLMError, TimeoutError) as error:
                result.errors.append(f"Batch {number}: LLM call failed: {str(error) or type(error).__name__}")
                continue
            try:
                found = self._grounding.read(recover_json(reply.text), passages)
            except (LLMError, ValueError) as error:
                result.errors.append(f"Batch {number}: Invalid JSON reply: {error}")
                continue
            answered = [(one.id, each) for one, each in zip(batch, found, strict=True) if isinstance(each, Findings)]
            if missing := [one.id for one, each in zip(batch, found, strict=True) if not isinstance(each, Findings)]:
                result.errors.append(f"Batch {number}: Invalid JSON reply: no answer for {', '.join(missing)}")
            _add(result, [identifier for identifier, _ in answered], [findings for _, findings in answered])
        return result


def _prompt(ontology: Ontology, instructions: str, options: ExtractionOptions | None) -> ExtractionPrompt:
    return ExtractionPrompt(ontology, options or ExtractionOptions(), instructions=instructions, full_headers=True)


def _masked(fragment: MemoryFragment) -> MemoryFragment:
    sent = fragment.model_dump_json(exclude_defaults=True, exclude={"id"}).encode()
    masked = _REDACTOR.record(sent)
    return fragment if masked == sent else MemoryFragment.model_validate(json.loads(masked) | {"id": fragment.id})


def _passages(fragments: Sequence[MemoryFragment], *, masks: bool = True) -> list[Passage]:
    """Each fragment, with those before it in its conversation as context."""
    passages = []
    conversations: dict[tuple[str | None, ...], list[Turn]] = {}
    for fragment in map(_masked, fragments) if masks else fragments:
        group_id = fragment.group_id or fragment.namespace or str(fragment.user_id)
        earlier = conversations.setdefault((group_id, fragment.conversation_id), [])
        if masks and earlier and _REDACTOR.asks(earlier[-1].text):
            fragment = fragment.model_copy(update={"content": _REDACTOR.answer_text(fragment.content)})
        # Without a timestamp there is nothing to count "yesterday" from: the clock is never used.
        said_at = fragment.timestamp and fragment.said_at(datetime.min.replace(tzinfo=UTC))
        turn = Turn(
            text=fragment.content,
            speaker=fragment.speaker,
            role=fragment.speaker_role,
            said_at=said_at,
            timezone=fragment.timezone,
        )
        passages.append(Passage(fragment, turn, tuple(earlier)))
        earlier.append(turn)
    return passages


def _add(result: ExtractionResult, ids: list[str], found: list[Findings]) -> None:
    result.entities += _credit(ids, [findings.entities for findings in found])
    result.relations += _credit(ids, [findings.relations for findings in found])
    result.claims += _credit(ids, [findings.claims for findings in found])
    rejected = (item for findings in found for item in findings.rejected)
    result.rejected += {item.model_dump_json(): item for item in rejected}.values()
    result.warnings += [warning for findings in found for warning in findings.warnings]
    result.fragment_ids_processed += ids


def _credit(ids: list[str], found: list[list[ItemT]]) -> list[ItemT]:
    """One item for what several fragments say alike. Its evidence lies in the first of them."""
    merged: dict[str, ItemT] = {}
    for identifier, items in zip(ids, found, strict=True):
        for item in items:
            first = merged.setdefault(item.model_dump_json(exclude={"evidence"}), item)
            first.source_fragment_ids.append(identifier)
    return list(merged.values())
