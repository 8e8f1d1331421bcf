"""From a request to valid IR."""

from datetime import datetime
from itertools import accumulate

from factmill.agents.documents.ir.builder import IrBuilder
from factmill.agents.documents.ir.dates import stated_date
from factmill.agents.documents.ir.outline import Outline
from factmill.agents.documents.ir.validator import IrValidationError, IrValidator
from factmill.agents.documents.readers.formats import read_payload, recognise, unknown_format
from factmill.agents.documents.readers.markdown import read_markdown
from factmill.schemas import DocumentIR, DocumentRequest, ErrorCode, OwnPayload, RecordError

# Each block repeats its headings, so a small request could make IR too large even to be measured whole.
_LARGEST = 100_000_000


def build_ir(request: DocumentRequest, doc_id: str, builder: IrBuilder) -> DocumentIR:
    """Blocks for as long as parsing takes. Raises RecordError."""
    payload, text, outline, source = request.payload, "", Outline(), None
    if content := request.content:
        kind = request.format or recognise(content)
        if kind in ("xml", "json"):
            payload = read_payload(content, kind)
        elif "\0" in content or content.startswith(("%PDF-", "{\\rtf")):
            raise unknown_format("not plain text")
        else:
            original = request.metadata.get("converted_from")
            text, source = content, str(original) if original in ("pdf", "docx") else kind
            outline = read_markdown(content) if kind == "markdown" else outline
            if kind == "markdown" and not any(part.text for part in outline.parts):
                raise RecordError(ErrorCode.INVALID_ARGUMENT, "the document has no text")
    ir = builder.build(
        doc_id=doc_id,
        source=source,
        uri=request.uri,
        text=text,
        blocks=[part for part in outline.parts if part.text],
        metadata=outline.metadata | request.metadata,
        language=request.language or outline.language,
        raw=payload,
    )
    if any(size > _LARGEST for size in accumulate(len(block.model_dump_json()) for block in ir.blocks)):
        raise RecordError(ErrorCode.TOO_LARGE, f"its blocks take more than {_LARGEST:,} bytes; send it in parts")
    try:
        IrValidator().validate_document(ir, raw=payload)
    except IrValidationError as error:
        raise RecordError(ErrorCode.INVALID_ARGUMENT, str(error), details={"problems": [*error.problems]}) from None
    ir.warnings = request.unknown_field_warnings()
    if payload and not isinstance(payload, OwnPayload):
        ir.warnings += [f"unknown payload field {name[:80]!r}" for name in payload.model_extra or ()]
    if request.timestamp:
        ir.date = request.timestamp
    elif ir.metadata.get("date") and ir.date is None:
        ir.warnings.append("the document's date cannot be read, so relative dates count from when it was sent")
    return ir


def written_at(request: DocumentRequest, ir: DocumentIR) -> datetime | None:
    """The document's date as its writer had it: `ir.date` has lost the offset, and with it the local day."""
    return request.timestamp or stated_date(ir.metadata.get("date"))
