import re
from itertools import pairwise
from pathlib import Path

import pytest

from factmill.agents.text import framing
from factmill.agents.text.framing import find_frames, frame_of


def kind_at(text, words, previous=""):
    start = text.index(words)
    frame = frame_of(find_frames(text, previous), start, start + len(words))
    return frame and frame.kind


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        ("quoted", "I own a boat.\n\nOn Monday, Eva Roth wrote:\n> I live in Graz."),
        ("quoted", "> I live in Graz.\n\nI own a boat."),
        ("quoted", "I own a boat.\n---------- Forwarded message ----------\nFrom: Eva\n\nI live in Graz."),
        ("quoted", "I own a boat.\n\nFrom: Eva Roth\nSent: Monday\n\nHello. I live in Graz."),
        ("quoted", "I own a boat. Here is the email from my landlord: Hello. I live in Graz."),
        ("quoted", 'Eva texted me: "Hello. I live in Graz." I own a boat.'),
        ("quoted", "I own a boat. Here is what Eva sent me:\nI live in Graz."),
        ("material", "I own a boat. Translate into Czech: I live in Graz."),
        ("material", 'Please translate "I live in Graz" for me. I own a boat.'),
        ("material", "I own a boat. Can you proofread this? Dear Sir. I live in Graz."),
        ("material", "I own a boat, so could you fix the grammar in this sentence:\nI live in Graz."),
        ("material", "How do you say I live in Graz in Czech? I own a boat."),
        ("material", "Is this correct: 'I live in Graz'? I own a boat."),
        ("code", "```\n# I live in Graz\n```\nI own a boat."),
        ("code", 'It gave {"a": {"note": "} I live in Graz"}} and I own a boat.'),
        ("dream", "I dreamt that I live in Graz. I own a boat."),
        ("dream", "I had a strange dream. It was odd, I live in Graz there. Then I woke up. I own a boat."),
        ("dream", "I own a boat. In my dream, I live in Graz."),
        ("pretence", "Let's pretend I am a spy. I live in Graz. In real life I own a boat."),
        ("pretence", "Suppose I live in Graz.\n\nI own a boat."),
        ("pretence", "I live in Graz. Just kidding! I own a boat."),
        ("pretence", "In my novel, I live in Graz. I own a boat."),
    ],
)
def test_a_frame_covers_what_is_not_asserted_and_no_more(kind, text):
    assert (kind_at(text, "I live in Graz"), kind_at(text, "I own a boat")) == (kind, None)


@pytest.mark.parametrize(
    "text",
    [
        "I translate novels: mostly Czech ones.",
        "I have always dreamed of opening a shop. I saved for years.",
        "I landed my dream job. I started in May.",
        "I can imagine. I wrote: two books.",
        "Imagine that! I live in Graz.",
        "Check this out: I live in Graz.",
        "Correct, I live in Graz.",
    ],
)
def test_the_cue_words_alone_frame_nothing(text):
    assert find_frames(text) == []


def test_a_request_can_follow_its_material_or_announce_it():
    assert kind_at("I live in Graz. Translate that into Czech.", "I live in Graz") == "material"
    assert kind_at("I live in Graz.", "I live in Graz", "Please proofread my next message.") == "material"
    assert kind_at("I live in Graz.", "I live in Graz", "Translate the following: good morning") is None


def test_dreams_are_imagined_and_quotes_reported():
    assert [frame.modality for frame in find_frames("I dreamt I flew.\n> I swim.")] == ["imagined", "reported"]


def test_the_quick_signs_hide_no_frame(monkeypatch):
    tests = Path(__file__).parents[2]
    sources = (Path(__file__), tests / "conversations" / "cases.txt")
    texts = [part for path in sources for part in re.split(r'\n|: |", "', path.read_text(encoding="utf-8"))]
    quick = [find_frames(text, previous) for previous, text in pairwise(texts)]
    monkeypatch.setattr(framing, "_has_any", lambda *_: True)
    assert quick == [find_frames(text, previous) for previous, text in pairwise(texts)]
    assert sum(map(bool, quick)) > 20
