"""Articles: sections become blocks, and MeSH terms provenance."""

from typing import Any

from factmill.agents.documents.ir.outline import Outline, Part, captioned
from factmill.schemas import LiteratureDocumentPayload, PmcPayload, PubMedPayload


def extract_literature(raw: LiteratureDocumentPayload) -> Outline:
    metadata: dict[str, Any] = {"title": raw.title, "authors": raw.authors, "keywords": raw.keywords}
    outline = Outline([Part("title", raw.title)], metadata, {}, None, raw.language)
    if raw.abstract_sections:
        outline.add_sections(raw.abstract_sections)
    else:
        outline.parts.append(Part("paragraph", raw.abstract, "Abstract"))
    if raw.payload_type == "pubmed":
        _add_citation(raw, outline)
    elif raw.payload_type == "pmc":
        _add_full_text(raw, outline)
    else:
        metadata |= {"doi": raw.doi, "date": raw.date}
        outline.provenance = {"doi": raw.doi}
        outline.uri = f"https://doi.org/{raw.doi}"
    return outline


def _add_citation(raw: PubMedPayload, outline: Outline) -> None:
    outline.uri = f"https://pubmed.ncbi.nlm.nih.gov/{raw.pmid}/"
    outline.provenance = {"pmid": raw.pmid, "pmcid": raw.pmcid, "doi": raw.doi, "mesh_terms": raw.mesh_terms}
    outline.metadata |= {
        "pmid": raw.pmid,
        "journal": raw.journal,
        "pub_types": raw.pub_types,
        "date": raw.pubdate or raw.pub_year,
    }


def _add_full_text(raw: PmcPayload, outline: Outline) -> None:
    if raw.pmcid:
        outline.uri = f"https://pmc.ncbi.nlm.nih.gov/articles/{raw.pmcid}/"
    elif raw.doi:
        outline.uri = f"https://doi.org/{raw.doi}"
    outline.provenance = {"pmcid": raw.pmcid, "pmid": raw.pmid, "doi": raw.doi}
    outline.metadata |= {
        "pmcid": raw.pmcid,
        "journal": raw.journal,
        "date": raw.pubdate,
        "references": [{"label": cited.label, "citation": cited.citation} for cited in raw.references],
    }
    outline.add_sections(raw.sections)
    for table in raw.tables:
        outline.add_table(table, "Tables", {})
    for figure in raw.figures:
        meta = {"label": figure.label, "uri": figure.uri}
        outline.parts.append(Part("figure", captioned(figure.label, figure.caption), "Figures", meta))
