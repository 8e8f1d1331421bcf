"""Articles: sections become blocks, and MeSH terms provenance."""

from factmill.agents.documents.ir.outline import Outline, Part, add_sections, captioned, table_part
from factmill.schemas import LiteratureDocumentPayload, MedRxivPayload, PmcPayload, PubMedPayload


def extract_literature(raw: LiteratureDocumentPayload) -> Outline:
    parts = [Part("title", raw.title)]
    if sections := raw.abstract_sections:
        add_sections(parts, sections)
    elif abstract := raw.abstract:
        parts.append(Part("paragraph", abstract, "Abstract"))
    if raw.payload_type == "pubmed":
        return _citation(raw, parts)
    return _full_text(raw, parts) if raw.payload_type == "pmc" else _preprint(raw, parts)


def _citation(raw: PubMedPayload, parts: list[Part]) -> Outline:
    pmid = raw.pmid
    metadata = {
        "title": raw.title,
        "authors": raw.authors,
        "keywords": raw.keywords,
        "pmid": pmid,
        "journal": raw.journal,
        "pub_types": raw.pub_types,
        "date": raw.pubdate or raw.pub_year,
    }
    provenance = {"pmid": pmid, "pmcid": raw.pmcid, "doi": raw.doi, "mesh_terms": raw.mesh_terms}
    return Outline(parts, metadata, provenance, f"https://pubmed.ncbi.nlm.nih.gov/{pmid}/", raw.language)


def _full_text(raw: PmcPayload, parts: list[Part]) -> Outline:
    add_sections(parts, raw.sections)
    parts += [table_part(table, "Tables", {}) for table in raw.tables]
    for figure in raw.figures:
        meta = {"label": figure.label, "uri": figure.uri}
        parts.append(Part("figure", captioned(figure.label, figure.caption), "Figures", meta))
    metadata = {
        "title": raw.title,
        "authors": raw.authors,
        "keywords": raw.keywords,
        "pmcid": raw.pmcid,
        "journal": raw.journal,
        "date": raw.pubdate,
        "references": [{"label": cited.label, "citation": cited.citation} for cited in raw.references],
    }
    uri = (
        f"https://pmc.ncbi.nlm.nih.gov/articles/{raw.pmcid}/" if raw.pmcid else raw.doi and f"https://doi.org/{raw.doi}"
    )
    return Outline(parts, metadata, {"pmcid": raw.pmcid, "pmid": raw.pmid, "doi": raw.doi}, uri, raw.language)


def _preprint(raw: MedRxivPayload, parts: list[Part]) -> Outline:
    metadata = {"title": raw.title, "authors": raw.authors, "keywords": raw.keywords, "doi": raw.doi, "date": raw.date}
    return Outline(parts, metadata, {"doi": raw.doi}, f"https://doi.org/{raw.doi}", raw.language)
