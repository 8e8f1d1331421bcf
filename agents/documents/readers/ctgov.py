"""A study from version 2 of the ClinicalTrials.gov API. Any module may be missing."""

import re
from typing import Any

# The API writes its long fields as Markdown, in which `<` is `\<`.
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_POPULATION = {
    "sex": "sex",
    "minimumAge": "minimum_age",
    "maximumAge": "maximum_age",
    "healthyVolunteers": "healthy_volunteers",
    "studyPopulation": "description",
}


def read_study(study: dict[str, Any]) -> dict[str, Any]:
    def get(path: str) -> Any:
        return _dig(study, f"protocolSection.{path}")

    updated = get("statusModule.lastUpdatePostDateStruct.date") or get("statusModule.lastUpdateSubmitDate")
    phases = get("designModule.phases")
    fields = {
        "payload_type": "clinical_document",
        "nct_id": get("identificationModule.nctId"),
        "title": get("identificationModule.briefTitle") or get("identificationModule.officialTitle") or "",
        "official_title": get("identificationModule.officialTitle"),
        # Not `versionHolder`, which is the day that the registry last loaded its data and changes daily.
        "version": updated,
        "date": updated or get("statusModule.studyFirstPostDateStruct.date"),
        "summary": get("descriptionModule.briefSummary"),
        "description": get("descriptionModule.detailedDescription"),
        "conditions": get("conditionsModule.conditions"),
        "arms": get("armsInterventionsModule.armGroups") or get("armsInterventionsModule.arms"),
        "interventions": get("armsInterventionsModule.interventions"),
        "outcomes": [
            outcome | {"type": kind}
            for kind in ("primary", "secondary", "other")
            for outcome in _objects(get(f"outcomesModule.{kind}Outcomes"))
        ],
        "eligibility": get("eligibilityModule.eligibilityCriteria"),
        "population": {ours: get(f"eligibilityModule.{theirs}") for theirs, ours in _POPULATION.items()},
        "status": get("statusModule.overallStatus"),
        "phase": ", ".join(map(str, phases)) if isinstance(phases, list) else phases,
        "study_type": get("designModule.studyType"),
        "lead_sponsor": get("sponsorCollaboratorsModule.leadSponsor.name"),
        "enrollment": get("designModule.enrollmentInfo.count"),
        "start_date": get("statusModule.startDateStruct.date"),
        "completion_date": get("statusModule.completionDateStruct.date"),
        "mesh_terms": [
            mesh["term"]
            for module in ("conditionBrowseModule", "interventionBrowseModule")
            for mesh in _objects(_dig(study, f"derivedSection.{module}.meshes"))
            if mesh.get("term")
        ],
    }
    return dict(_plain(fields))


def _dig(value: Any, path: str) -> Any:
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _objects(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def _plain(value: Any) -> Any:
    """Without escapes, and without the fields that are null."""
    if isinstance(value, str):
        return _ESCAPE.sub(r"\1", value)
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items() if item is not None}
    return [_plain(item) for item in value] if isinstance(value, list) else value
