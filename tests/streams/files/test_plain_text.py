import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

LONG = "Ines moved to Graz in the spring, where her brother and Dr. Lind run a bakery that supplies the Hotel Adler."


def contents(records):
    return [record["content"] for record in records]


@pytest.mark.parametrize(
    "lines",
    [
        ["Ines keeps bees.", "She sells the honey."],
        ["ines keeps bees", "olaf lives in graz"],
        ["Notes", "Ines keeps bees, wasps and ants."],
        ["Thanks for the message, text, and call.", "Fine, thanks, bye."],
        ["Note: I keep bees.", "Monday: we fed them."],
        ["Ines moved her hives to the orchard behind the old mill in Graz"] * 3,
        ["ines moved her hives to the orchard behind the old mill in graz"] * 3,
        ["Ines moved her hives to the orchard behind the old mill in Graz", "She sells the honey."],
        ["# Bees", "- two hives", "- one queen"],
        ["Ines keeps bees.", "| Date | Notes |", "| May | swarmed |"],
        ["Hi, message", "Ok, sure"],
        ["{sic} Ines keeps bees."],
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n \r\n"])
def test_each_line_is_a_fragment(read, lines, end):
    assert contents(read(end.join(lines))) == lines


@pytest.mark.parametrize("width", range(62, 100, 3))
def test_a_wrapped_sentence_is_one_fragment(records, read, width):
    text = f"Bees.\n\n{textwrap.fill(LONG, width)}\nWasps."
    assert contents(read(text)) == ["Bees.", LONG, "Wasps."]
    assert [record.place for record in records(text)] == ["in:1", "in:3", "in:5"]


def test_front_matter_dates_the_notes_and_names_their_author(read):
    [note] = read("---\ntitle: Bees\ndate: 18 April 2024\nauthor: Ines\n---\n\nI moved yesterday.\n", "in.md")
    assert (note["content"], note["timestamp"], note["speaker"]) == (
        "I moved yesterday.",
        "2024-04-18T00:00:00",
        "Ines",
    )


def test_an_empty_file_is_said_to_be_empty(read, capsys):
    assert read(" \n") == []
    assert "holds no records" in capsys.readouterr().err


@given(st.lists(st.sampled_from(["Ines", "keeps", "bees.", "the", "Graz,", "\n", "\n\n", "x" * 60])))
def test_no_word_is_lost_or_moved(read, words):
    text = " ".join(words)
    assert " ".join(contents(read(text, "in.txt"))).split() == text.split()
