import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.extraction.quotes import SearchableText


@pytest.mark.parametrize(
    ("text", "quote", "found"),
    [
        ("🐝 Ines\u00a0 said\n“it’s fine”.", 'ines said "it\'s fine"', "Ines\u00a0 said\n“it’s fine"),
        ("Die Straße, die große Straße", "GROSSE STRASSE", "große Straße"),
        ("İstanbul'da İpek yaşıyor", "ipek YAŞIYOR", "İpek yaşıyor"),
        ("Voila\u0300 Rene\u0301e au cafe\u0301", "Renée au café", "Rene\u0301e au cafe\u0301"),
        ("𠮷田さんは東京に住んでいる", "東京 に 住んでいる。", "東京に住んでいる"),
        ("قالت إن \u200fليلى تعمل هنا", "إن ليلى تعمل", "إن \u200fليلى تعمل"),
        ("the ﬁrst ＡＢＣ 2019–2021", "first abc 2019-2021", "ﬁrst ＡＢＣ 2019–2021"),
    ],
)
def test_spans_are_right_in_every_script(text, quote, found):
    evidence = SearchableText(text).quote(quote)
    assert evidence.quote == text[evidence.start : evidence.end] == found


@pytest.mark.parametrize("quote", ["Ines does eat fish", "Ines eats fish", ".", "“ ”", "¿"])
def test_other_words_or_none_are_not_a_quote(quote):
    assert SearchableText("¿ Ines does not eat fish.").quote(quote) is None


@pytest.mark.parametrize(
    ("text", "name", "start"),
    [
        ("business with Ines", "ines", 14),
        ("The annual report", "Ann", None),
        ("Marketing", "Mark", None),
        ("This is Daniela", "Daniel", None),
        ("Guest12", "Guest1", None),
        ("Telefon Marka dzwoni", "Marek", 8),
        ("Elan Tallinnas", "Tallinn", 5),
        ("我在Orbel工作", "Orbel", 2),
        ("서울에서", "서울", 0),
    ],
)
def test_a_name_is_not_found_inside_another_word(text, name, start):
    found = SearchableText(text).name(name)
    assert (found and found.start) == start


@given(st.text(), st.data())
def test_a_span_always_equals_its_slice(text, data):
    start = data.draw(st.integers(0, len(text)))
    wanted = text[start : data.draw(st.integers(start, len(text)))].upper()
    for found in filter(None, (SearchableText(text).quote(wanted), SearchableText(text).name(wanted))):
        assert found.quote == text[found.start : found.end] != ""
