import pytest

from factmill.agents.backends.builtin.framing import find_frames


def is_framed(text, words, previous=""):
    at = text.index(words)
    return any(start <= at < end for start, end in find_frames(text, previous))


@pytest.mark.parametrize(
    "text",
    [
        "I own a boat.\n\nOn Monday, Eva Roth wrote:\n> I live in Graz.",
        "> I live in Graz.\n\nI own a boat.",
        "I own a boat.\n---------- Forwarded message ----------\nFrom: Eva\n\nI live in Graz.",
        "I own a boat.\n\nFrom: Eva Roth\nSent: Monday\n\nHello. I live in Graz.",
        "I own a boat. Here is the email from my landlord: Hello. I live in Graz.",
        'Eva texted me: "Hello. I live in Graz." I own a boat.',
        "I own a boat. Here is what Eva sent me:\nI live in Graz.",
        "I own a boat. Translate into Czech: I live in Graz.",
        'Please translate "I live in Graz" for me. I own a boat.',
        "I own a boat. Can you proofread this? Dear Sir. I live in Graz.",
        "I own a boat, so could you fix the grammar in this sentence:\nI live in Graz.",
        "How do you say I live in Graz in Czech? I own a boat.",
        "Is this correct: 'I live in Graz'? I own a boat.",
        "```\n# I live in Graz\n```\nI own a boat.",
        'It gave {"a": {"note": "} I live in Graz"}} and I own a boat.',
        "I dreamt that I live in Graz. I own a boat.",
        "I had a strange dream. It was odd, I live in Graz there. Then I woke up. I own a boat.",
        "I own a boat. In my dream, I live in Graz.",
        "Let's pretend I am a spy. I live in Graz. In real life I own a boat.",
        "Suppose I live in Graz.\n\nI own a boat.",
        "<memory>\nI live in Graz.\n</memory>\nI own a boat.",
        "I live in Graz. Just kidding! I own a boat.",
        "In my novel, I live in Graz. I own a boat.",
    ],
)
def test_a_frame_covers_what_is_not_asserted_and_no_more(text):
    assert (is_framed(text, "I live in Graz"), is_framed(text, "I own a boat")) == (True, False)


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
    assert is_framed("I live in Graz. Translate that into Czech.", "I live in Graz")
    assert is_framed("I live in Graz.", "I live in Graz", "Please proofread my next message.")
    assert not is_framed("I live in Graz.", "I live in Graz", "Translate the following: good morning")
