import pytest

from factmill.agents.backends.builtin.english.language import is_english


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
