import json
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.documents import IrBuilder
from factmill.agents.documents.readers.formats import recognise, stated_id
from factmill.agents.documents.requests import build_ir
from factmill.schemas import DocumentRequest, RecordError
from tests.agents.documents.samples import JATS, SPL, STUDY, pubmed, pubmed_article


def read(content, **fields):
    return build_ir(DocumentRequest(content=content, **fields), "d", IrBuilder())


def prose(ir):
    return [(block.section, block.text) for block in ir.blocks if block.type not in ("heading", "table")]


@pytest.mark.parametrize(
    ("content", "source", "own_id"),
    [
        ("\ufeff\n" + pubmed(), "pubmed", "101"),
        (f"<!-- saved --><pmc-articleset>{JATS}</pmc-articleset>", "pmc", "PMC77"),
        (SPL, "dailymed", "set-1"),
        (STUDY, "clinical_document", "NCT00000042"),
        ("---\nid: notes\n---\n# Hello", "markdown", "notes"),
        ("<p align=center>Logo</p>\n\n# Hello", "markdown", None),
        ("[10:02] a < b, {braces} and 2*3*4", "text", None),
    ],
)
def test_the_format_and_the_identifier_come_from_the_content(content, source, own_id):
    assert (read(content).source, stated_id(content, recognise(content))) == (source, own_id)


def test_pubmed_keeps_inline_words_and_takes_no_id_from_a_reference():
    ir = read(pubmed())

    assert prose(ir) == [
        (None, "Kelp and Laminaria at 10³ sites"),
        ("AIM", "Ines works at Orbel."),
        ("RESULT", "CO2 fell by half at α sites."),
    ]
    assert ir.provenance == {"pmid": "101", "pmcid": None, "doi": None, "mesh_terms": ["Kelp", "Oceans"]}
    assert (ir.metadata["authors"], ir.metadata["date"]) == (["Åsa Tamm", "Kelp Group"], "2020-03-05")


def test_jats_gives_each_nested_section_once():
    ir = read(JATS)

    assert prose(ir) == [
        (None, "Buoys"),
        ("Abstract", "Short account."),
        (None, "Before any section."),
        ("Methods", "Outer words by Tamm [3]."),
        ("Sites", "Inner words:\nnorth\nsouth"),
        ("Sites", "Around a table."),
        ("Figures", "Figure 1: A map."),
    ]
    assert ir.blocks[-2].meta["path"] == ["Methods", "Sites"]
    assert (ir.metadata["date"], ir.metadata["references"]) == ("2019-06-02", [{"label": "3", "citation": "Tamm 2001"}])


def test_spanning_cells_keep_their_columns():
    ir = read(JATS)
    [table] = ir.tables

    assert (table.caption, table.headers) == ("Depths", ["Site", "Depth min", "Depth max"])
    assert table.rows == [["A", "1", "2"], ["", "3", "4"]]
    assert ir.text[table.start : table.end].endswith("In metres.")


def test_a_drug_label_gives_coded_sections():
    ir = read(SPL)

    assert prose(ir)[1:] == [("Warnings", "For nasal use.\nKeep cool."), ("Do not use", "in infants\nafter surgery")]
    assert [block.meta["loinc"] for block in ir.blocks if block.type == "heading"] == ["34071-1", "50570-1"]
    assert (ir.tables[0].rows, ir.provenance["version"]) == ([["Adults", "2 drops"]], "2")


def test_a_trial_is_dated_by_its_update_and_not_by_the_download():
    ir = read(STUDY)

    assert [block.meta["interventions"] for block in ir.blocks if block.type == "arm"] == [["Drug: Salt"], []]
    assert (ir.metadata["eligibility"], ir.metadata["date"]) == ("Age < 70", "2023-02-01")


def test_a_trial_may_lack_every_module_but_its_name():
    bare = {"protocolSection": {"identificationModule": {"nctId": "NCT00000001", "briefTitle": "T"}, "designModule": 3}}

    assert read(json.dumps(bare)).text == "T"


def test_markdown_loses_its_markup_and_keeps_its_places():
    source = (
        "---\r\ndate: 2024-04-18\r\n---\r\n# Top\r\n## Who\r\n"
        "> **Ines** [joined](http://x.example/Orbel) Orbel &amp; `Co`\r\n> in\\_2020 as List<Chief>.\r\n\r\n"
        "1. one\r\n   - ~~two~~\r\n\r\n# Next\r\n```py\r\nif x:\r\n    y\r\n```\r\n\r\n"
        "| a | b |\r\n|---|---|\r\n| 1 \\| 2 | *3* |\r\n\r\n    Indented prose.\r\n\r\n<div>In <b>HTML</b></div>\r\n"
    )
    ir = read(source)

    assert prose(ir) == [
        ("Who", "Ines joined Orbel & Co in_2020 as List<Chief>."),
        ("Who", "one"),
        ("Who", "~~two~~"),
        ("Next", "if x:\n    y"),
        ("Next", "Indented prose."),
        ("Next", "In HTML"),
    ]
    assert (ir.tables[0].headers, ir.tables[0].rows) == (["a", "b"], [["1 | 2", "3"]])
    at = ir.text.index("Orbel")
    assert ir.raw_range(at, at + 5) == (source.index("Orbel &"), source.index("Orbel &") + 5)
    assert ir.metadata == {"date": "2024-04-18", "title": "Top"}


MARKS = [
    "\n",
    "\n\n",
    "\r\n",
    "\r",
    " ",
    "    ",
    "\t",
    "# ",
    "- ",
    "> ",
    "**",
    "`",
    "```\n",
    "|",
    "\n|-|-|\n",
    "[",
    "]",
]


@given(
    st.lists(st.sampled_from([*MARKS, "\\*", "&amp;", "&#13;", "<b> ", "<div>", "é\u0301", "===", None]), max_size=40)
)
def test_any_markdown_gives_valid_ir_whose_words_stand_where_the_map_says(pieces):
    source = "start\n\n" + "".join(piece or f" w{n}w " for n, piece in enumerate(pieces))
    ir = read(source, format="markdown")

    for word in re.finditer(r"w\d+w", ir.text):
        assert source[slice(*ir.raw_range(*word.span()))] == word[0]


def test_a_dtd_is_never_loaded(tmp_path):
    (dtd := tmp_path / "own.dtd").write_text('<!ENTITY own "from the DTD">')
    content = f'<!DOCTYPE PubmedArticle SYSTEM "{dtd.as_uri()}">' + pubmed_article(abstract="Text &own;")

    assert ("AIM", "Text &own;") in prose(read(content))


@pytest.mark.parametrize(
    ("content", "code", "cause"),
    [
        ('<!DOCTYPE a [<!ENTITY e SYSTEM "own.txt">]>' + pubmed_article(), "INVALID_ARGUMENT", "declares an entity"),
        ('<!DOCTYPE a [<!ENTITY e "ee">]>' + pubmed_article(), "INVALID_ARGUMENT", "declares an entity"),
        (pubmed_article(abstract="<i>" * 200 + "</i>" * 200), "TOO_LARGE", "nested"),
        (pubmed_article(abstract="<i/>" * 500_001), "TOO_LARGE", "elements"),
        (pubmed_article(abstract="x" * 32_000_001), "TOO_LARGE", "characters"),
        ("> " * 200 + "deep", "TOO_LARGE", "nested"),
        ("# " + "long " * 20_000 + "\n" + "x\n\n" * 2000, "TOO_LARGE", "blocks take"),
        (pubmed()[:-30], "INVALID_ARGUMENT", "not well-formed.*line"),
        (STUDY[:-5], "INVALID_ARGUMENT", "not well-formed"),
        (pubmed(pubmed_article("1"), pubmed_article("2")), "INVALID_ARGUMENT", "holds 2 documents"),
        (pubmed_article(pmid=""), "INVALID_ARGUMENT", "pmid"),
        ('<?xml version="1.0"?><rss/>', "INVALID_ARGUMENT", "<rss>.*reads PubMed"),
        ('{"weather": 1}', "INVALID_ARGUMENT", "reads PubMed"),
        ("%PDF-1.7", "INVALID_ARGUMENT", "not plain text"),
        ("---\ntitle: Nothing\n---\n", "INVALID_ARGUMENT", "no text"),
    ],
    ids=lambda value: value[:20],
)
def test_what_cannot_be_read_is_refused_with_its_cause(content, code, cause):
    with pytest.raises(RecordError, match=cause) as refusal:
        read(content)

    assert refusal.value.info.error_code == code
