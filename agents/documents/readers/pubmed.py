"""PubMed's `PubmedArticle`, `PubmedBookArticle` and bare `MedlineCitation`."""

from typing import Any
from xml.etree.ElementTree import Element

from factmill.agents.documents.readers.markup import first, line, lines, numeric_date, prose

_DATE = ("Year", "Month", "Day")
# MEDLINE's codes for its commonest languages. The rest pass as they are.
_LANGUAGES = {"eng": "en", "ger": "de", "fre": "fr", "spa": "es", "rus": "ru", "chi": "zh", "jpn": "ja", "ita": "it"}


def read_pubmed(record: Element) -> dict[str, Any]:
    citation = next((child for child in record if child.tag in ("MedlineCitation", "BookDocument")), record)
    article = next(citation.iterfind("Article"), citation)
    abstract = article.findall("Abstract/AbstractText") or citation.findall("OtherAbstract/AbstractText")
    parts = [(part.get("Label"), prose(part)) for part in abstract]
    labelled = any(label for label, _ in parts)
    published = next((date for path in ("Journal/*/PubDate", "Book/PubDate") for date in article.iterfind(path)), None)
    issued = numeric_date(published, _DATE) or first(article, "Journal/*/PubDate/MedlineDate")
    language = first(article, "Language")
    return {
        "payload_type": "pubmed",
        "pmid": first(citation, "PMID"),
        "title": first(article, "ArticleTitle", "VernacularTitle", "Book/BookTitle") or "",
        "abstract": "\n\n".join(f"{label}: {text}" if label else text for label, text in parts),
        "abstract_sections": [{"title": label, "text": text, "parents": ["Abstract"]} for label, text in parts]
        if labelled
        else [],
        "authors": [name for name in map(_author, article.iterfind("AuthorList/Author")) if name],
        "keywords": lines(citation, "KeywordList/Keyword"),
        "language": _LANGUAGES.get(language or "", language),
        "mesh_terms": lines(citation, "MeshHeadingList/MeshHeading/DescriptorName"),
        "pub_types": lines(article, "PublicationTypeList/PublicationType") or lines(article, "PublicationType"),
        # The lists of references hold ids too, so these paths must not reach deeper.
        "pmcid": first(record, "*/ArticleIdList/ArticleId[@IdType='pmc']"),
        "doi": first(record, "*/ArticleIdList/ArticleId[@IdType='doi']") or first(article, "*[@EIdType='doi']"),
        "journal": first(article, "Journal/Title", "Book/BookTitle"),
        "pub_year": issued and issued[:4],
        "pubdate": _most_exact(issued, numeric_date(article.find("ArticleDate"), _DATE)),
    }


def _most_exact(issued: str | None, online: str | None) -> str | None:
    """The issue's date if it names a day, else the day that the article went online."""
    return issued if issued and issued.count("-") == 2 else online or issued


def _author(author: Element) -> str:
    names = (line(author.find(tag)) for tag in ("ForeName", "LastName", "Suffix", "CollectiveName"))
    return " ".join(filter(None, names))
