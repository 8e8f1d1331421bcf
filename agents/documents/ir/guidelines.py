"""Guidelines: each recommendation becomes a block, annotated with its grade and population."""

from factmill.agents.documents.ir.outline import Outline, Part
from factmill.schemas import GuidelineDocumentPayload

_LONGEST_TITLE = 300


def extract_guideline(raw: GuidelineDocumentPayload) -> Outline:
    parts = [Part("title", raw.title), Part("paragraph", raw.summary, "Summary")]
    for number, advice in enumerate(raw.recommendations, 1):
        meta = {"recommendation": number, "grade": advice.grade, "population": advice.population}
        known = {"guideline": raw.title[:_LONGEST_TITLE], "grade": advice.grade, "population": advice.population}
        properties = {name: value for name, value in known.items() if value}
        parts.append(Part("recommendation", advice.text, "Recommendations", meta, properties=properties))
    if raw.payload_type == "nice_guideline":
        provenance = {"uid": raw.uid, "licence": raw.licence}
    else:
        provenance = {"id": raw.id, "status": raw.status}
    return Outline(parts, {"title": raw.title, "date": raw.date, **provenance}, provenance, raw.url, "en")
