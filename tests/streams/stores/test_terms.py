import pytest

from factmill.streams.stores.terms import terms_of


@pytest.mark.parametrize(
    ("text", "query"),
    [
        ("She’s painting Zoë's CAFÉ", "paints zoe cafe"),
        ("Straße", "STRASSE"),
        ("ｆｕｌｌ width", "full"),
        ("Я живу в Москве", "москве"),
        ("我住在东京", "东京"),
        ("서울에서 살아요", "서울"),
        ("मैं दिल्ली में हूँ", "दिल्ली"),
        ("call 555-0199", "0199"),
    ],
)
def test_a_query_matches_another_spelling(text, query):
    assert set() < set(terms_of(query)) <= set(terms_of(text))


def test_signs_tell_languages_apart():
    assert terms_of("I know C, C# and C++, a#b") == ["know", "c", "c#", "c++", "b"]
