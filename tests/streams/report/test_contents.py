from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.schemas import Evidence
from factmill.streams.report.contents import contents, periods, segments
from tests.support.memory import SAID, claim, entity, extraction, known


@given(st.text(min_size=1), st.lists(st.tuples(st.integers(0, 40), st.integers(1, 20)), max_size=6))
def test_pieces_make_up_the_text_and_each_claims_quote(text, spans):
    quotes = [(start, text[start : start + length]) for start, length in spans]
    marks = [(Evidence(start=start, end=start + len(quote), quote=quote), n) for n, (start, quote) in enumerate(quotes)]
    pieces = segments(text, marks, [])
    assert "".join(words for words, _, _ in pieces) == text
    for evidence, number in marks:
        assert "".join(words for words, numbers, _ in pieces if number in numbers) == evidence.quote


@pytest.mark.parametrize(
    ("fields", "held", "possible"),
    [
        ({"start": "2019-06-01"}, "2019-06-01..", "2019-06-01.."),
        ({"start": "2019-06-01", "end": "2020-01-01"}, "2019-06-01..2020-01-01", "2019-06-01..2020-01-01"),
        ({"start": "2019-06-01", "end": "2019-06-01"}, "2019-06-01..2019-06-02", "2019-06-01..2019-06-02"),
        ({}, "2025-03-01..", ".."),
        ({"end": "2025-08-01"}, "2025-03-01..2025-08-01", "..2025-08-01"),
        ({"end": "2010-01-01"}, "2009-12-31..2010-01-01", "..2010-01-01"),
        ({"hedged": True}, None, ".."),
        ({"start": "2019-06-01", "status": "contested"}, None, "2019-06-01.."),
        ({"ended": True, "ended_by": SAID}, None, "..2025-03-01"),
        ({"start": "2019-06-01", "ended": True, "ended_by": SAID}, "2019-06-01..2019-06-02", "2019-06-01..2025-03-01"),
    ],
)
def test_what_is_known_to_have_held_is_told_from_what_may_have(fields, held, possible):
    def written(days):
        epoch = date(1970, 1, 1).toordinal()
        return days and "..".join("" if day is None else str(date.fromordinal(epoch + day)) for day in days)

    assert [written(days) for days in periods(claim("Ines", "WORKS_AT", "Orbel", **fields))] == [held, possible]


def test_a_merged_entity_is_shown_as_the_one_it_became():
    merged = [entity("Ines", merged_into="e-Ines Duarte"), entity("Ines Duarte")]
    page = contents(known(claim("Ines", "KNOWS", "Uma"), claim("Ines Duarte", "LIKES", "Porto"), *merged))
    assert [page["entities"][item["subject"]]["name"] for item in page["claims"]] == ["Ines Duarte"] * 2


def test_a_quote_outlives_an_expired_extraction_but_not_an_edit():
    job = claim("Ines", "WORKS_AT", "Orbel", text="Ines works at Orbel.")
    assert [quote["text"] for quote in contents(known(job))["claims"][0]["quotes"]] == ["Orbel"]
    edited = contents(known(job, extraction("Ines works at Quill.", revision=2)))
    assert edited["claims"][0]["quotes"] == []
    assert edited["sources"][0]["pieces"] == [("Ines works at Quill.", [], False)]
