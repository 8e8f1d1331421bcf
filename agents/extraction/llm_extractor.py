"""Extraction with a language model: ask, check the words, check the meaning, and ask once more if nothing stood."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from factmill.agents.core.turns import Turn
from factmill.agents.extraction import grounding
from factmill.agents.extraction.chunks import halve
from factmill.agents.extraction.meaning import Verifier, check_meaning
from factmill.agents.extraction.options import ExtractionOptions
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.prompt import TEMPLATE_ID, ExtractionPrompt
from factmill.agents.llm import Gateway, Missing
from factmill.agents.temporal.dating import RULES_VERSION
from factmill.agents.temporal.options import DateOptions
from factmill.schemas import Findings, Fragment, Ontology, Provenance, RecordError, SetupError, digest

_EASY_TEXT = "The shop opens at nine."
_CANARY = Passage(Fragment(content=_EASY_TEXT), Turn(text=_EASY_TEXT))


class LLMExtractor:
    """Without a `verifier`, only the words of a reply are checked. A small model is given an easier question."""

    def __init__(
        self,
        gateway: Gateway,
        ontology: Ontology,
        config: ExtractionOptions,
        dates: DateOptions,
        verifier: Verifier | None = None,
        *,
        is_small: bool = False,
    ) -> None:
        self._brief = is_small
        self._verifier = verifier
        self._ontology = ontology
        self._gateway = gateway
        # A slow model that is still writing is not timed out, unless the user has set a limit.
        self._time_limit = config.extraction_timeout if "extraction_timeout" in config.model_fields_set else math.inf
        instructions = _read_instructions(config.instructions)
        self._prompt = ExtractionPrompt(ontology, config, instructions=instructions, is_small=is_small)
        self._grounding = grounding.Grounding(ontology, dates, checks_ends=verifier is None)
        checks = (grounding.VERSION, RULES_VERSION, verifier and verifier.fingerprint, self._brief)
        self.fingerprint = digest(
            gateway.model, self._prompt.fingerprint, ontology.fingerprint, dates.date_order, checks
        )

    async def extract(self, passages: Sequence[Passage]) -> list[Findings | RecordError]:
        answers = await self._ask(passages)
        refused = {n: first for n, first in enumerate(answers) if isinstance(first, Findings) and first.all_rejected}
        if not refused:
            return answers
        again = await self._ask([_second_request(passages[n], first) for n, first in refused.items()])
        for (n, first), second in zip(refused.items(), again, strict=True):
            answers[n] = findings = _merged(first, second) if isinstance(second, Findings) else first
            if findings.all_rejected:
                findings.warnings.append("every statement that the model offered was rejected")
                self._gateway.stats.all_rejected += 1
        return answers

    async def _ask(self, passages: Sequence[Passage]) -> list[Findings | RecordError]:
        passages = [_briefly(one, passages) for one in passages] if self._brief else passages
        answers = await self._gateway.ask(
            passages,
            self._prompt.render,
            self._grounding.read,
            group_id=passages[0].group_id,
            salvage=partial(self._grounding.read, is_cut_off=True),
            salvage_loop=self._read_before_loop,
            divide=halve,
            canary=_CANARY,
            time_limit=self._time_limit,
        )
        for passage, answer in zip(passages, answers, strict=True):
            if isinstance(answer, RecordError):
                continue
            if self._verifier:
                await check_meaning(self._verifier, self._ontology, passage, answer.value)
            answer.value.all_rejected = _is_all_rejected(answer.value)
            answer.value.provenance = Provenance(
                model=self._gateway.model,
                template_id=TEMPLATE_ID,
                template_version=self._prompt.version,
                prompt_hash=answer.prompt_hash,
                usage=answer.usage,
            )
        return [answer if isinstance(answer, RecordError) else answer.value for answer in answers]

    def _read_before_loop(self, reply: str, passages: Sequence[Passage]) -> list[Findings | Missing]:
        """The answer that ran into a loop is asked for again alone. If it loops then too, its facts so far stand."""
        if len(passages) > 1:
            return self._grounding.read(reply, passages, is_cut_off=True)
        [findings] = self._grounding.read(reply, passages)
        if not (isinstance(findings, Findings) and (findings.relations or findings.claims)):
            return [Missing()]
        findings.warnings.append("the model began to repeat itself and was stopped, so facts may be missing")
        return [findings]


def _briefly(passage: Passage, batch: Sequence[Passage]) -> Passage:
    """A small model answers for earlier turns in place of the new ones, so it sees only a question that is open."""
    asked, question = [one.turn for one in batch], passage.context[-1] if passage.question else None
    return replace(passage, context=[turn for turn in passage.context if turn is question or turn in asked])


def _is_all_rejected(findings: Findings) -> bool:
    if findings.relations or findings.claims or findings.forget_requests:
        return False
    return any(item.kind != "entity" or not findings.entities for item in findings.rejected)


def _second_request(passage: Passage, first: Findings) -> Passage:
    return replace(passage, refusals=list(dict.fromkeys(item.reason for item in first.rejected)))


def _merged(first: Findings, second: Findings) -> Findings:
    """The second answer, with what the first lost and cost."""
    assert first.provenance and second.provenance
    second.provenance.usage += first.provenance.usage
    second.rejected = [*first.rejected, *(item for item in second.rejected if item not in first.rejected)]
    second.entities = second.entities or first.entities
    second.all_rejected = _is_all_rejected(second)
    return second


def _read_instructions(path: Path | None) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").strip() if path else ""
    except (OSError, UnicodeError) as error:
        raise SetupError(f"The instructions file {path} cannot be read as UTF-8 text: {error}") from None
