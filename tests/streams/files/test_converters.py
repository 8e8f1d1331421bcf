"""`printed/report.docx` is model-written, and LibreOffice made the PDF of it. The other files are built here."""

import io
import zipfile
import zlib
from pathlib import Path

import pytest

from factmill.agents.documents import IrBuilder
from factmill.agents.documents.requests import build_ir
from factmill.schemas import DocumentRequest, SetupError, Topic
from factmill.streams.files import converters
from factmill.streams.runners.direct import DirectRunner

PRINTED = Path(__file__).with_name("printed")
PICTURE = b"q 500 0 0 700 50 50 cm /Im Do Q "


def pdf(*pages):
    """Each page is a content stream, or lines of text."""

    def stream(data, about=b""):
        return b"<</Length %d /Filter /FlateDecode %s>> stream\n%s\nendstream" % (len(data), about, data)

    objects = [
        b"<</Type /Catalog /Pages 2 0 R>>",
        b"<</Type /Pages /Count %d /Kids [%s]>>"
        % (len(pages), b" ".join(b"%d 0 R" % (5 + 2 * at) for at in range(len(pages)))),
        b"<</Type /Font /Subtype /Type1 /BaseFont /Helvetica /Encoding /WinAnsiEncoding>>",
        stream(
            zlib.compress(bytes(10**6)),
            b"/Subtype /Image /Width 1000 /Height 1000 /ColorSpace /DeviceGray /BitsPerComponent 8",
        ),
    ]
    for page in pages:
        objects.append(
            b"<</Type /Page /Parent 2 0 R /MediaBox [0 0 600 800] /Contents %d 0 R " % (len(objects) + 2)
            + b"/Resources <</Font <</F 3 0 R>> /XObject <<%s>>>>>>" % (b"/Im 4 0 R" * isinstance(page, bytes))
        )
        objects.append(stream(zlib.compress(page if isinstance(page, bytes) else written(page), 1)))
    data, offsets = bytearray(b"%PDF-1.4\n"), []
    for number, body in enumerate(objects, 1):
        offsets.append(len(data))
        data += b"%d 0 obj\n%s\nendobj\n" % (number, body)
    table = b"".join(b"%010d 00000 n \n" % offset for offset in offsets)
    ending = b"xref\n0 %d\n0000000000 65535 f \n%strailer <</Size %d /Root 1 0 R>>\nstartxref\n%d\n%%%%EOF"
    return bytes(data) + ending % (len(objects) + 1, table, len(objects) + 1, len(data))


def written(lines, mode=0):
    """An empty line leaves a gap."""
    return b"BT /F 11 Tf %d Tr 14 TL 60 740 Td %s ET" % (mode, "".join(f"({line}) Tj T* " for line in lines).encode())


def docx(body):
    with zipfile.ZipFile(PRINTED / "report.docx") as source, zipfile.ZipFile(data := io.BytesIO(), "w", 8) as copy:
        for name in source.namelist():
            head, found, _ = source.read(name).partition(b"<w:body>")
            copy.writestr(name, head + found + (body.encode() + b"</w:body></w:document>" if found else b""))
    return data.getvalue()


def paragraph(words, before=""):
    return f"<w:p><w:r>{before}<w:t>{words}</w:t></w:r></w:p>"


@pytest.fixture
def ir(read):
    def ir(data):
        [request] = read(data, topic=Topic.DOCUMENTS)
        return build_ir(DocumentRequest.model_validate(request), "in", IrBuilder())

    return ir


def paged(ir):
    return [(block.meta.get("page"), block.text) for block in ir.blocks]


@pytest.mark.parametrize("kind", ["pdf", "docx"])
def test_headings_lists_and_tables_are_kept_with_their_pages(ir, kind):
    found = ir((PRINTED / f"report.{kind}").read_bytes())
    blocks = [(block.meta["page"], block.type, block.section, block.text) for block in found.blocks]
    assert found.source == kind
    assert (1, "list_item", "People", "Paint the shed.") in blocks
    assert [text for _, kind, _, text in blocks if kind == "heading"][-3:] == ["People", "Harvest", "By site"]
    last = "Sam Reed lives in Lyon. The formula is 2*3*4 for <all> of the file_name_here hives."
    assert blocks[-1] == (2, "paragraph", "By site", last)
    assert "on Saturdays together with Zoë Łuczak." in found.text
    # The Word file has a tracked change, which the PDF shows struck out.
    assert f"works at {'~~Initech~~ ' * (kind == 'pdf')}Orbel." in found.text
    [table] = found.tables
    assert (table.headers, table.rows[0]) == (["Site", "Keeper", "Kilos"], ["Mill", "Omar Haddad", "140"])


@pytest.mark.parametrize(("user", "writer"), [(None, "Authors of in"), ("Ines", "Ines")])
async def test_a_claims_evidence_has_its_page(read, user, writer):
    [request] = read(pdf(["Omar lives in Ghent."], ["I live in Lyon."]), topic=Topic.DOCUMENTS, file_user=user)
    async with DirectRunner() as runner:
        await runner.send("documents", request)
        await runner.drain()
        claims = [claim.value async for claim in runner.read("claims")]
    found = {(one["subject"], one["object"], one["provenance"][0]["document"]["page"]) for one in claims}
    assert found == {("Omar", "Ghent", 1), (writer, "Lyon", 2)}


def test_what_the_edge_of_a_page_has_cut_is_mended(ir):
    head = ["Orchard news", "", "", ""]
    first = [
        *head,
        "The cooperative grew. After a long search, the coop-",
        "erative's founder does not",
        *[""] * 40,
        "1",
    ]
    found = ir(pdf(first, [*head, "live in Ghent. She lives in Lyon."]))
    assert paged(found)[1:] == [
        (1, "The cooperative grew. After a long search, the cooperative's founder does not live in Ghent."),
        (2, "She lives in Lyon."),
    ]


def test_a_scan_that_has_had_ocr_is_read_and_a_page_that_has_not_is_named(ir, capsys):
    lines = ["Omar moved to Ghent in April, and keeps his hives behind the old mill there."]
    found = ir(pdf(PICTURE + written(lines, mode=3), PICTURE, ["Greta lives in Lyon."]))
    assert paged(found) == [(1, lines[0]), (3, "Greta lives in Lyon.")]
    assert '"pages": [2]' in capsys.readouterr().err


def test_word_has_pages_only_where_it_records_them(ir):
    laid_out, broken = "<w:lastRenderedPageBreak/>", '<w:br w:type="page"/>'
    body = paragraph("One") + paragraph("Two", laid_out) + paragraph("", broken) + paragraph("Three", laid_out)
    assert paged(ir(docx(body))) == [(1, "One"), (2, "Two"), (3, "Three")]
    assert {page for page, _ in paged(ir(docx(paragraph("Bees.") * 60 + paragraph("Wasps.", broken))))} == {None}


def test_words_text_stays_text_and_merged_cells_stay_in_their_columns(ir):
    def row(*cells):
        tags = (f"<w:tc><w:tcPr>{merge}</w:tcPr>{paragraph(words)}</w:tc>" for merge, words in cells)
        return f"<w:tr>{''.join(tags)}</w:tr>"

    texts = ["# 1 in *sales* [a](b)", "2025. A year", "- 5 degrees", "&lt;!-- page 9 --&gt;"]
    rows = row(("", "Site"), ("", "Kilos")) + row(('<w:vMerge w:val="restart"/>', "Mill"), ("", "1|2"))
    found = ir(docx("".join(map(paragraph, texts)) + f"<w:tbl>{rows}{row(('<w:vMerge/>', ''), ('', '3'))}</w:tbl>"))
    assert paged(found)[:4] == [(1, text) for text in [*texts[:3], "<!-- page 9 -->"]]
    assert found.tables[0].rows == [["Mill", "1|2"], ["Mill", "3"]]


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: pdf(PICTURE, PICTURE), "no text on 2 of its 2 pages.*OCR"),
        (lambda: (PRINTED / "encrypted.pdf").read_bytes(), "is encrypted"),
        (lambda: b"\xd0\xcf\x11\xe0" + bytes(500), "an encrypted or old Word"),
        (lambda: (PRINTED / "report.pdf").read_bytes()[:900], "damaged PDF"),
        (lambda: docx("<w:p>"), "damaged Word file"),
        (lambda: docx("<w:p/>"), "has no text"),
        (lambda: pdf(*[["Bees."]] * 2001), "2,001 pages; the limit is 2,000"),
        (lambda: docx("<w:p/>" * 9_000_000), "unpacks to more than"),
        (lambda: docx(paragraph("Bees. " * 400_000)), "more than 2,000,000 characters"),
    ],
    ids=["scan", "password", "ole", "cut", "broken", "empty", "pages", "unpacked", "characters"],
)
def test_what_cannot_be_read_is_refused_with_its_cause(ir, make, cause):
    with pytest.raises(SetupError, match=f"^in .*{cause}"):
        ir(make())


@pytest.mark.parametrize(
    ("limit", "value", "cause"),
    [
        ("MOST_MEMORY", 100_000_000, "memory"),
        ("MOST_SECONDS", 1, "seconds"),
        ("MOST_FILE_BYTES", 1000, "1,000 bytes"),
    ],
)
def test_reading_is_capped(ir, monkeypatch, limit, value, cause):
    monkeypatch.setattr(converters, limit, value)
    with pytest.raises(SetupError, match=cause):
        ir(docx("<w:p/>" * 1_000_000))


@pytest.mark.parametrize("kind", ["pdf", "docx"])
def test_without_the_kind_the_error_names_it(read, kind):
    with pytest.raises(SetupError, match="--kind documents"):
        read((PRINTED / f"report.{kind}").read_bytes())
