import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.backends.builtin.english.language import is_english
from factmill.agents.backends.builtin.sentences import sentence_spans


@pytest.mark.parametrize(
    "sentences",
    [
        ["Dr. Berg met J. R. Dahl at St. Olav's.", "She paid $3.50."],
        ["Alice works at Acme Corp.", "She likes it!", "really?"],
        ['He said "stop."', "Then he left."],
    ],
)
def test_sentences_end_where_a_reader_would_end_them(sentences):
    text = " ".join(sentences)
    assert [text[start:end] for start, end in sentence_spans(text)] == sentences


def test_list_items_are_sentences_and_wrapped_lines_are_not():
    text = "- milk\n2. eggs\nThe committee met in the old town hall on the edge of\nthe river."
    assert [text[start:end].split()[0] for start, end in sentence_spans(text)] == ["milk", "eggs", "The"]


@given(st.text(alphabet='aB .!?\n-"é', max_size=60), st.integers(1, 40))
def test_spans_are_ordered_bounded_and_lose_no_letter(piece, times):
    text = piece * times
    spans = sentence_spans(text)
    bounds = [bound for span in spans for bound in span]
    assert bounds == sorted(bounds) and all(0 < end - start <= 700 for start, end in spans)
    assert sum(char.isalpha() for start, end in spans for char in text[start:end]) == sum(map(str.isalpha, text))


@pytest.mark.parametrize(
    "text",
    [
        "Ich arbeite seit 2019 bei Siemens.",
        "Trabajo en Madrid desde 2020.",
        "Je travaille chez Orbel.",
        "我在北京工作。",
        "Я живу в Риге.",
    ],
)
def test_other_languages_are_recognised(text):
    assert not is_english(text)


@pytest.mark.parametrize(
    "text",
    [
        "ok",
        "Ludwig van Beethoven",
        "We ate crème brûlée at a café.",
        "I met 李明 at work.",
        "Restarted kubelet on the node.",
    ],
)
def test_names_loan_words_and_jargon_are_english(text):
    assert is_english(text)
