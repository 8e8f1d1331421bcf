"""Extraction with a language model."""

from collections.abc import Sequence
from pathlib import Path

from factmill.agents.core.turns import Turn
from factmill.agents.extraction.chunks import halve
from factmill.agents.extraction.grounding import Grounding
from factmill.agents.extraction.options import ExtractionOptions
from factmill.agents.extraction.passages import Passage
from factmill.agents.extraction.prompt import TEMPLATE_ID, ExtractionPrompt
from factmill.agents.llm import Gateway
from factmill.agents.temporal.dating import RULES_VERSION
from factmill.agents.temporal.options import DateOptions
from factmill.schemas import Findings, Fragment, Ontology, Provenance, RecordError, SetupError, digest

_EASY_TEXT = "The shop opens at nine."
_CANARY = Passage(Fragment(content=_EASY_TEXT), Turn(text=_EASY_TEXT))


class LLMExtractor:
    def __init__(self, gateway: Gateway, ontology: Ontology, config: ExtractionOptions, dates: DateOptions) -> None:
        self._gateway = gateway
        self._time_limit = config.extraction_timeout
        self._prompt = ExtractionPrompt(
            ontology, instructions=_read_instructions(config.instructions), known_claims=config.context_claims_limit
        )
        self._grounding = Grounding(ontology, dates)
        self.fingerprint = digest(
            gateway.model, self._prompt.fingerprint, ontology.fingerprint, dates.date_order, RULES_VERSION
        )

    async def extract(self, passages: Sequence[Passage]) -> list[Findings | RecordError]:
        answers = await self._gateway.ask(
            passages,
            self._prompt.render,
            self._grounding.read,
            group_id=passages[0].group_id,
            divide=halve,
            canary=_CANARY,
            time_limit=self._time_limit,
        )
        for answer in answers:
            if not isinstance(answer, RecordError):
                answer.value.provenance = Provenance(
                    model=self._gateway.model,
                    template_id=TEMPLATE_ID,
                    template_version=self._prompt.version,
                    prompt_hash=answer.prompt_hash,
                    usage=answer.usage,
                )
        return [answer if isinstance(answer, RecordError) else answer.value for answer in answers]


def _read_instructions(path: Path | None) -> str:
    try:
        return path.read_text(encoding="utf-8-sig").strip() if path else ""
    except (OSError, UnicodeError) as error:
        raise SetupError(f"The instructions file {path} cannot be read as UTF-8 text: {error}") from None
