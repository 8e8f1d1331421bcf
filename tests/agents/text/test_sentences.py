import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.text.sentences import sentence_around, sentence_spans

TEXT = "We met. Dr. Weber paid $3.50 on Friday. It rained.\nThen we left."


@pytest.mark.parametrize(
    ("words", "reach", "expected"),
    [
        ("Friday", 600, "Dr. Weber paid $3.50 on Friday."),
        ("Friday. It", 600, "Dr. Weber paid $3.50 on Friday. It rained."),
        ("Then", 600, "Then we left."),
        ("paid", 6, "Weber paid $3.50"),
    ],
)
def test_a_span_is_widened_to_its_sentences(words, reach, expected):
    start = TEXT.index(words)
    assert TEXT[slice(*sentence_around(TEXT, start, start + len(words), reach))] == expected


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Berg met J. R. Dahl at St. Olav's.", "She paid $3.50."],
        ["Alice works at Acme Corp.", "She likes it!", "really?"],
        ['He said "stop."', "Then he left."],
        ["I turned 30.", "Friday is the party."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text, english=True)] == sentences


def test_list_items_are_sentences_and_wrapped_lines_are_not():
    text = "- milk\n2. eggs\nThe committee met in the old town hall on the edge of\nthe river."
    assert [text[start:end].split()[0] for start, end in sentence_spans(text, english=True)] == ["milk", "eggs", "The"]


@given(st.text(alphabet='aB .!?\n-"é', max_size=60), st.integers(1, 40))
def test_spans_are_ordered_bounded_and_lose_no_letter(piece, times):
    text = piece * times
    spans = sentence_spans(text, english=True)
    bounds = [bound for span in spans for bound in span]
    assert bounds == sorted(bounds) and all(0 < end - start <= 700 for start, end in spans)
    assert sum(char.isalpha() for start, end in spans for char in text[start:end]) == sum(map(str.isalpha, text))


@pytest.mark.parametrize(
    "sentences",
    [
        ["Am 10. März ziehe ich um. ", "Das ist z. B. gut."],
        ["Я родился в 1990 г. в Казани. ", "Потом переехал."],
        ["Hola Sr. López. ", "¿Qué tal?"],
        ["我住在北京。", "你呢？", "「好。」", "他说。"],
        ["هل أنت هنا؟ ", "نعم."],
    ],
)
def test_other_languages_keep_their_ordinals_and_abbreviations(sentences):
    text = "".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == [one.strip() for one in sentences]
