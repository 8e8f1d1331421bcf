"""Trials and drug labels: arms and sections become blocks, and so does each criterion of eligibility."""

from factmill.agents.documents.ir.eligibility import criteria
from factmill.agents.documents.ir.outline import Outline, Part, add_sections, captioned
from factmill.schemas import ClinicalCatalogDocumentPayload, ClinicalDocumentPayload, DailyMedPayload


def extract_clinical(raw: ClinicalCatalogDocumentPayload) -> Outline:
    return _trial(raw) if raw.payload_type == "clinical_document" else _label(raw)


def _trial(raw: ClinicalDocumentPayload) -> Outline:
    parts = [Part("title", raw.title), Part("overview", _overview(raw), "Overview")]
    if raw.summary:
        parts.append(Part("paragraph", raw.summary, "Summary"))
    if raw.description:
        parts.append(Part("paragraph", raw.description, "Description"))
    parts += criteria(raw)
    for number, arm in enumerate(raw.arms, 1):
        text = captioned(arm.label, arm.description) or f"Arm {number}"
        meta = {"arm": number, "label": arm.label, "type": arm.type, "interventions": arm.interventions}
        parts.append(Part("arm", text, "Arms", meta))
    for given in raw.interventions:
        name = f"{given.name} (also called {', '.join(given.other_names)})" if given.other_names else given.name
        meta = {"name": given.name, "type": given.type}
        parts.append(Part("intervention", captioned(name, given.description), "Interventions", meta))
    for outcome in raw.outcomes or ():
        meta = {"type": outcome.type, "time_frame": outcome.time_frame}
        parts.append(Part("outcome", captioned(outcome.measure, outcome.description), "Outcomes", meta))
    metadata = {
        "title": raw.title,
        "official_title": raw.official_title,
        "nct_id": raw.nct_id,
        "date": raw.date or raw.version or None,
        "status": raw.status,
        "phase": raw.phase,
        "study_type": raw.study_type,
        "lead_sponsor": raw.lead_sponsor,
        "enrollment": raw.enrollment,
        "start_date": raw.start_date,
        "completion_date": raw.completion_date,
        "conditions": raw.conditions,
        "eligibility": raw.eligibility,
        "population": raw.population,
    }
    provenance = {"nct_id": raw.nct_id, "version": raw.version, "mesh_terms": raw.mesh_terms}
    return Outline(parts, metadata, provenance, f"https://clinicaltrials.gov/study/{raw.nct_id}", "en")


def _overview(raw: ClinicalDocumentPayload) -> str:
    """A registry keeps its plainest facts in fields. Extraction reads sentences, so they are written out."""
    trial, lines = raw.nct_id, ""
    if raw.lead_sponsor:
        lines += f"The clinical trial {trial} is sponsored by {raw.lead_sponsor.rstrip('.')}.\n"
    if raw.conditions:
        lines += f"The clinical trial {trial} studies {'; '.join(raw.conditions)}.\n"
    return lines


def _label(raw: DailyMedPayload) -> Outline:
    metadata = {
        "title": raw.title,
        "setid": raw.setid,
        "date": raw.date,
        "labeler": raw.labeler,
        "products": raw.products,
    }
    provenance = {"setid": raw.setid, "version": raw.version}
    uri = f"https://dailymed.nlm.nih.gov/dailymed/drugInfo.cfm?setid={raw.setid}"
    outline = Outline([Part("title", raw.title)], metadata, provenance, uri, "en")
    if raw.labeler and raw.products:
        lines = "\n".join(f"{product} is marketed by {raw.labeler.rstrip('.')}." for product in raw.products)
        outline.parts.append(Part("overview", lines, "Overview"))
    add_sections(outline.parts, raw.sections)
    return outline
