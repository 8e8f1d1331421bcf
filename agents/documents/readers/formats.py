"""Recognises a document's format from its content, and hands it to its reader."""

import re
from contextlib import suppress
from typing import Any
from xml.etree.ElementTree import Element

from pydantic import ValidationError
from pydantic_core import from_json

from factmill.agents.documents.readers.ctgov import read_study
from factmill.agents.documents.readers.jats import jats_ids, read_jats
from factmill.agents.documents.readers.markdown import front_matter
from factmill.agents.documents.readers.markup import line
from factmill.agents.documents.readers.pubmed import read_pubmed
from factmill.agents.documents.readers.safe_xml import XmlReader, chunks_of
from factmill.agents.documents.readers.spl import read_spl
from factmill.schemas import DocumentFormat, ErrorCode, RecordError
from factmill.schemas.fields import as_identifier
from factmill.schemas.payloads import AnyPayload, as_payload, own_id

_XML = re.compile(
    r"<\?xml|<!DOCTYPE\s|(?:<!--(?:[^-]|-(?!->))*+-->\s*+)*+"
    r"<(?:\w+:)?(?:Pubmed\w+|MedlineCitation\w*|pmc-articleset|article|document|html|OAI-PMH)[\s>/]",
    re.IGNORECASE,
)
_JSON = re.compile(r'\{\s*["}]|\[\s*\{\s*"')
_MARKDOWN = re.compile(
    r"^ {0,3}(?:#{1,6}[ \t]+\S|```|~~~|[-*+] +\S|> |={3,}\s*?$|\|? ?:?-{3,}:? ?(?:\||\s*?$))"
    r"|\*\*[^*\s][^*\n]{0,200}\*\*|\[[^\[\]\n]{1,200}\]\([^()\s]{1,500}\)",
    re.MULTILINE,
)
_XML_READERS = {
    "PubmedArticle": read_pubmed,
    "PubmedBookArticle": read_pubmed,
    "MedlineCitation": read_pubmed,
    "article": read_jats,
    "document": read_spl,
}
_KNOWN = "PubMed XML, PMC JATS, DailyMed SPL, ClinicalTrials.gov v2 JSON, Markdown and plain text"
# An identifier comes early, and it is looked for on the event loop.
_HEAD = 131_072


def recognise(content: str) -> DocumentFormat:
    start = without_lead(content[:_HEAD])
    if _XML.match(start):
        return "xml"
    if _JSON.match(start):
        return "json"
    return "markdown" if _MARKDOWN.search(start) else "text"


def without_lead(content: str) -> str:
    return content.lstrip("\ufeff \t\r\n")


def xml_reader() -> XmlReader:
    """Picks out each document of a file, whatever set or envelope is around it."""
    return XmlReader(lambda tag, depth: tag in _XML_READERS and (tag != "document" or depth == 0))


def xml_payload(element: Element) -> AnyPayload:
    if element.tag == "article" and element.find("front") is None:
        raise unknown_format("an <article> without the <front> of JATS")
    if element.tag == "document" and element.find("setId") is None:
        raise unknown_format("a <document> without the <setId> of a drug label")
    return _validated(_XML_READERS[element.tag](element))


def json_items(value: Any) -> list[Any]:
    """The documents in a list, in a page of search results, or alone."""
    if isinstance(value, dict) and isinstance(value.get("studies"), list):
        return list(value["studies"])
    return value if isinstance(value, list) else [value]


def json_payload(item: Any) -> AnyPayload:
    if isinstance(item, dict) and "protocolSection" in item:
        return _validated(read_study(item))
    if isinstance(item, dict) and "payload_type" in item:
        return _validated(item)
    raise unknown_format("JSON with neither a protocolSection nor a payload_type")


def read_payload(content: str, kind: DocumentFormat) -> AnyPayload:
    """The one document in some XML or JSON. Raises RecordError."""
    content = without_lead(content)
    if kind == "json":
        return json_payload(_only(json_items(_parsed(content)), "JSON that holds no document"))
    reader = xml_reader()
    elements = list(reader.read(chunks_of(content)))
    return xml_payload(_only(elements, f"XML with no document in its <{(reader.root or '')[:40]}>"))


def stated_id(content: str, kind: DocumentFormat) -> str | None:
    """The document's own identifier, found without reading the rest. None if it has none, or cannot be read."""
    with suppress(RecordError, ValueError):
        if kind == "json":
            return own_id(read_payload(content, kind))
        if kind == "xml":
            return as_identifier(_xml_id(without_lead(content[:_HEAD])))
        if kind == "markdown":
            return as_identifier(front_matter(content)[0].get("id"))
    return None


def unknown_format(what: str) -> RecordError:
    return RecordError(ErrorCode.INVALID_ARGUMENT, f"this is {what}; factmill reads {_KNOWN}")


def _xml_id(head: str) -> str | None:
    ids: list[Element] = []
    reader = XmlReader(lambda tag, _: tag in ("PMID", "setId", "article-id", "title-group"))
    with suppress(RecordError):
        for element in reader.read(chunks_of(head)):
            if element.tag == "title-group":
                break
            if element.tag != "article-id":
                return element.get("root") or line(element)
            ids.append(element)
    return next(filter(None, jats_ids(ids).values()), None)


def _parsed(content: str) -> Any:
    try:
        return from_json(content, allow_inf_nan=False)
    except ValueError as error:
        raise RecordError(ErrorCode.INVALID_ARGUMENT, f"the JSON is not well-formed: {error}") from None


def _only(found: list[Any], if_none: str) -> Any:
    if not found:
        raise unknown_format(if_none)
    if len(found) > 1:
        message = f"the content holds {len(found):,} documents; send one in each record, as `factmill send` does"
        raise RecordError(ErrorCode.INVALID_ARGUMENT, message)
    return found[0]


def _validated(fields: dict[str, Any]) -> AnyPayload:
    try:
        return as_payload(fields)
    except ValidationError as error:
        raise RecordError.invalid(error) from None
