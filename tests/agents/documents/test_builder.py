import unicodedata
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.documents import IrBuilder, IrValidationError, IrValidator, Part

TRIAL = {
    "payload_type": "clinical_document",
    "nct_id": "NCT00000042",
    "title": "Salt for sailors",
    "version": 3,
    "arms": [{"label": "Low", "description": "5 mg"}, {}],
    "eligibility": "Adults only",
}
PUBMED = {"payload_type": "pubmed", "pmid": 7, "title": "Kelp", "abstract": "It grows.", "mesh_terms": ["Kelp"]}


def valid(builder=None, **arguments):
    ir = (builder or IrBuilder()).build(**arguments)
    IrValidator().validate_document(ir, raw=arguments.get("raw"))
    return ir


def outline(ir):
    return [(block.type, block.section, block.text) for block in ir.blocks]


def test_text_without_a_payload_becomes_its_paragraphs():
    ir = valid(doc_id="d", text="One was\nwrapped.\r\n\r\n  Two:\n- a\n- b\n", metadata={"by": "me"})

    assert [block.text for block in ir.blocks] == ["One was wrapped.", "Two:\n- a\n- b"]
    assert (ir.doc_id, ir.source, ir.metadata) == ("d", "text", {"by": "me"})


def test_normalised_words_trace_back_to_the_raw_text():
    raw = "\ufeff  The ﬁrst   cafe\u0301 on Har\u00adbour\u00a0Road has 10² seats."
    ir = valid(text=raw)

    def source_of(words):
        start = ir.text.index(words)
        return raw[slice(*ir.raw_range(start, start + len(words)))]

    assert ir.text == "The first café on Harbour Road has 10² seats."
    assert [*map(source_of, ["first", "café", "Harbour", "seats"])] == ["ﬁrst", "cafe\u0301", "Har\u00adbour", "seats"]


@given(st.text(" \n\r\t\u00a0\u200b\fabé\u0301ﬁ.한\u1161😀", min_size=1), st.integers(1, 30))
def test_any_text_gives_valid_ir_and_loses_no_word(text, longest):
    ir = valid(IrBuilder(longest), text=text + "x")

    def letters(words):
        return "".join(unicodedata.normalize("NFKD", words).replace("\u200b", "").split())

    assert letters("".join(block.text for block in ir.blocks)) == letters(text + "x")
    assert all(len(block.text) <= longest for block in ir.blocks)
    for block in ir.blocks:
        assert letters(block.text) in letters(ir.raw_text[slice(*ir.raw_range(block.start, block.end))])


def test_blocks_can_be_given_by_hand():
    ir = valid(blocks=[Part("heading", "Aims"), Part("paragraph", "To  see.", "Aims", {"page": 2})])

    assert outline(ir) == [("heading", None, "Aims"), ("paragraph", "Aims", "To see.")]
    assert ir.blocks[1].meta == {"page": 2}


def test_pmc_sections_become_blocks():
    sections, tables = [{"title": "Aims", "text": "One.\n\nTwo."}], [{"label": "Table 1", "caption": "Sizes"}]
    ir = valid(raw={"payload_type": "pmc", "pmcid": "PMC1", "title": "T", "sections": sections, "tables": tables})

    assert outline(ir)[1:4] == [
        ("heading", "Aims", "Aims"),
        ("paragraph", "Aims", "One."),
        ("paragraph", "Aims", "Two."),
    ]
    assert ir.text[ir.tables[0].start : ir.tables[0].end] == "Table 1: Sizes"


def test_mesh_terms_become_provenance():
    ir = valid(raw=PUBMED)

    assert (ir.doc_id, ir.source, ir.provenance["mesh_terms"]) == ("7", "pubmed", ["Kelp"])


def test_arms_and_eligibility_become_blocks():
    ir = valid(raw=TRIAL)

    assert outline(ir)[2:] == [("arm", "Arms", "Low: 5 mg"), ("arm", "Arms", "Arm 2")]
    assert outline(ir)[1] == ("eligibility", "Eligibility", "Adults only")
    assert ir.metadata["eligibility"] == "Adults only"


@pytest.mark.parametrize(
    "kind", [{"payload_type": "nice_guideline", "uid": "NG1"}, {"payload_type": "uspstf_guideline"}]
)
def test_recommendations_become_annotated_blocks(kind):
    advice = [{"text": "Offer fruit.", "grade": "B", "population": "sailors"}]
    block = valid(raw=kind | {"title": "Scurvy", "recommendations": advice}).blocks[-1]

    assert (block.type, block.text) == ("recommendation", "Offer fruit.")
    assert (block.meta["grade"], block.meta["population"]) == ("B", "sailors")


def test_text_beside_a_payload_is_neither_lost_nor_doubled():
    assert valid(raw=PUBMED, text="It grows.").text == "Kelp\n\nIt grows."
    assert valid(raw=PUBMED, text="A note.").text == "A note.\n\nKelp\n\nIt grows."


@pytest.mark.parametrize(
    ("stated", "meant"),
    [
        ("2020-03-05", (2020, 3, 5)),
        ("2020-03", (2020, 3, 1)),
        ("2020 Mar 5", (2020, 3, 5)),
        ("1998 Dec-1999 Jan", (1998, 12, 1)),
        ("1990 Spring", (1990, 1, 1)),
        ("5 March 2020", (2020, 3, 5)),
        ("March 5, 2020", (2020, 3, 5)),
        ("03/05/2020", None),
        ("2020-13-40", None),
    ],
)
def test_the_stated_date_is_read(stated, meant):
    ir = valid(raw={"payload_type": "medrxiv", "doi": "10.1/x", "title": "T", "date": stated})

    assert ir.date == (meant and datetime(*meant, tzinfo=UTC))


@pytest.mark.parametrize(
    ("raw", "damage", "problem"),
    [
        (PUBMED, lambda ir: ir.blocks.reverse(), "starts before"),
        (PUBMED, lambda ir: setattr(ir.blocks[1], "end", 99), "out of range"),
        (PUBMED, lambda ir: setattr(ir.blocks[1], "text", "It shrinks"), "slice"),
        (PUBMED, lambda ir: ir.span_map.clear(), "span map"),
        (PUBMED, lambda ir: setattr(ir, "raw_text", ""), "raw text"),
        (PUBMED, lambda ir: ir.provenance.update(pmid="8"), "pmid differs"),
        (PUBMED, lambda ir: ir.provenance.update(mesh_terms=[]), "MeSH"),
        (TRIAL, lambda ir: ir.blocks.pop(), "arms"),
        (TRIAL, lambda ir: ir.metadata.pop("nct_id"), "needs its nct_id"),
        (TRIAL, lambda ir: setattr(ir, "doc_id", "NCT00000043"), "another trial"),
        (TRIAL | {"nct_id": "NCT42"}, lambda ir: None, "NCT and 8 digits"),
    ],
)
def test_the_validator_names_what_is_wrong(raw, damage, problem):
    ir = IrBuilder().build(raw=raw)
    damage(ir)

    with pytest.raises(IrValidationError, match=problem):
        IrValidator().validate_document(ir, raw=raw)
