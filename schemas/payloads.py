"""Documents of known sources, as typed records told apart by `payload_type`."""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from typing import Annotated, Any, Literal

from pydantic import AliasChoices, BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from factmill.schemas.fields import Identifier, Text, as_identifier

__all__ = [
    "AdapterDocumentPayload",
    "ClinicalCatalogDocumentPayload",
    "ClinicalDocumentPayload",
    "DailyMedPayload",
    "GuidelineDocumentPayload",
    "LiteratureDocumentPayload",
    "MedRxivPayload",
    "NiceGuidelinePayload",
    "OwnPayload",
    "PayloadFigure",
    "PayloadReference",
    "PayloadSection",
    "PayloadTable",
    "PmcPayload",
    "PubMedPayload",
    "Recommendation",
    "TrialArm",
    "TrialIntervention",
    "TrialOutcome",
    "UspstfGuidelinePayload",
]


class _Fields(BaseModel):
    """Fields that we do not know are kept, and a year or a version may be written as a number."""

    model_config = ConfigDict(extra="allow", validate_by_name=True, coerce_numbers_to_str=True, allow_inf_nan=False)


class PayloadFigure(_Fields):
    label: str | None = None
    caption: str = ""
    uri: str | None = None


class PayloadTable(PayloadFigure):
    headers: list[str] = []
    rows: list[list[str]] = []
    notes: str = ""


class PayloadSection(_Fields):
    """`text` is the section's own, with a blank line between paragraphs. Its subsections follow it in the list."""

    title: str | None = None
    text: str = ""
    # The titles of the sections around this one, outermost first.
    parents: list[str] = []
    loinc: str | None = None
    tables: list[PayloadTable] = []


class PayloadReference(_Fields):
    label: str | None = None
    citation: str = ""


class _Article(_Fields):
    title: str
    abstract: str = ""
    # The labelled parts of a structured abstract. When given, they stand in for `abstract`.
    abstract_sections: list[PayloadSection] = []
    authors: list[str] = []
    keywords: list[str] = []
    language: str | None = None


class PubMedPayload(_Article):
    payload_type: Literal["pubmed"]
    pmid: Identifier
    mesh_terms: list[str] = []
    pub_types: list[str] = []
    pmcid: str | None = None
    doi: str | None = None
    journal: str | None = None
    pub_year: str | None = None
    pubdate: str | None = None


class PmcPayload(_Article):
    payload_type: Literal["pmc"]
    # A publisher's own JATS file has no PMCID, and is then known by its DOI.
    pmcid: Identifier | None = None
    pmid: Identifier | None = None
    doi: Identifier | None = None
    journal: str | None = None
    pubdate: str | None = None
    sections: list[PayloadSection] = []
    tables: list[PayloadTable] = []
    figures: list[PayloadFigure] = []
    references: list[PayloadReference] = []


class MedRxivPayload(_Article):
    payload_type: Literal["medrxiv"]
    doi: Identifier
    date: str | None = None


class TrialArm(_Fields):
    label: str = Field("", validation_alias=AliasChoices("label", "armGroupLabel", "name"))
    type: str | None = Field(None, validation_alias=AliasChoices("type", "armType"))
    description: str = ""
    interventions: list[str] = Field([], validation_alias=AliasChoices("interventions", "interventionNames"))


class TrialIntervention(_Fields):
    name: str = ""
    type: str | None = None
    description: str = ""
    other_names: list[str] = Field([], validation_alias=AliasChoices("other_names", "otherNames"))


class TrialOutcome(_Fields):
    measure: str = ""
    type: str | None = None
    description: str = ""
    time_frame: str | None = Field(None, validation_alias=AliasChoices("time_frame", "timeFrame"))


class ClinicalDocumentPayload(_Fields):
    payload_type: Literal["clinical_document"]
    nct_id: Identifier
    title: str
    version: str = ""
    arms: list[TrialArm] = []
    eligibility: JsonValue = None
    status: str | None = None
    phase: str | None = None
    study_type: str | None = None
    lead_sponsor: str | None = None
    enrollment: int | None = None
    start_date: str | None = None
    completion_date: str | None = None
    outcomes: list[TrialOutcome] | None = None
    official_title: str | None = None
    summary: str = ""
    description: str = ""
    conditions: list[str] = []
    interventions: list[TrialIntervention] = []
    mesh_terms: list[str] = []
    # Whom the trial admits, beside the criteria: sex, ages, healthy volunteers.
    population: dict[str, JsonValue] = {}
    # When the record was last updated.
    date: str | None = None


class DailyMedPayload(_Fields):
    payload_type: Literal["dailymed"]
    setid: Identifier
    title: str
    version: str = ""
    sections: list[PayloadSection] = []
    labeler: str | None = None
    products: list[str] = []
    date: str | None = None


class Recommendation(_Fields):
    text: Text
    grade: str | None = None
    population: str | None = None


class _Guideline(_Fields):
    title: str
    summary: str = ""
    url: str | None = None
    recommendations: list[Recommendation] = []
    date: str | None = None


class NiceGuidelinePayload(_Guideline):
    payload_type: Literal["nice_guideline"]
    uid: Identifier
    licence: str | None = None


class UspstfGuidelinePayload(_Guideline):
    payload_type: Literal["uspstf_guideline"]
    id: Identifier | None = None
    status: str | None = None


class OwnPayload(_Fields):
    """A type of the user's own. The reader that they register for it gets all of its fields."""

    payload_type: str = Field(min_length=1, max_length=100)


LiteratureDocumentPayload = PubMedPayload | PmcPayload | MedRxivPayload
ClinicalCatalogDocumentPayload = ClinicalDocumentPayload | DailyMedPayload
GuidelineDocumentPayload = NiceGuidelinePayload | UspstfGuidelinePayload
AdapterDocumentPayload = Annotated[
    LiteratureDocumentPayload | ClinicalCatalogDocumentPayload | GuidelineDocumentPayload,
    Field(discriminator="payload_type"),
]

AnyPayload = AdapterDocumentPayload | OwnPayload

_IDENTIFIED_BY = {
    "pubmed": ("pmid",),
    "pmc": ("pmcid", "doi", "pmid"),
    "medrxiv": ("doi",),
    "clinical_document": ("nct_id",),
    "dailymed": ("setid",),
    "nice_guideline": ("uid",),
    "uspstf_guideline": ("id",),
}
PAYLOAD_TYPES = tuple(_IDENTIFIED_BY)


def as_payload(raw: AnyPayload | Mapping[str, Any]) -> AnyPayload:
    """Raises ValidationError for fields that are no payload."""
    if isinstance(raw, BaseModel) and hasattr(raw, "payload_type"):
        return raw
    if isinstance(raw, Mapping) and isinstance(name := raw.get("payload_type"), str) and name not in PAYLOAD_TYPES:
        return OwnPayload.model_validate(raw)
    return _any_payload().validate_python(raw)


@cache
def _any_payload() -> TypeAdapter[AdapterDocumentPayload]:
    return TypeAdapter(AdapterDocumentPayload)


def own_id(payload: AnyPayload) -> str | None:
    """What the document's source calls it, in every version."""
    if isinstance(payload, OwnPayload):
        with suppress(ValueError):
            return as_identifier(getattr(payload, "id", None))
        return None
    for name in _IDENTIFIED_BY[payload.payload_type]:
        if identifier := getattr(payload, name):
            return str(identifier)
    return None
