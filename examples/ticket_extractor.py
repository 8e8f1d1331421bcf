"""An extractor that adds ticket numbers to what the configured model finds.

Offer it in your package's pyproject.toml, and set FACTMILL_EXTRACTOR=tickets:

    [project.entry-points."factmill.extractors"]
    tickets = "ticket_extractor:TicketExtractor"
"""

import re
from collections.abc import Sequence

from factmill import Evidence, ExtractedEntity, Extractor, Findings, Ontology, Passage, RecordError, digest

_TICKET = re.compile(r"\bOPS#\d+\b")


class TicketExtractor:
    def __init__(self, usual: Extractor, ontology: Ontology) -> None:
        self._usual = usual
        # A replay reads a fragment again only if this has changed.
        self.fingerprint = digest(usual.fingerprint, _TICKET.pattern)

    async def extract(self, passages: Sequence[Passage]) -> Sequence[Findings | RecordError]:
        answers = await self._usual.extract(passages)
        for passage, answer in zip(passages, answers, strict=True):
            if isinstance(answer, Findings):
                answer.entities += map(_ticket, _TICKET.finditer(passage.turn.text))
        return answers


def _ticket(match: re.Match[str]) -> ExtractedEntity:
    evidence = Evidence(start=match.start(), end=match.end(), quote=match[0])
    return ExtractedEntity(name=match[0], type="Ticket", evidence=[evidence])
