import pytest

from factmill.agents.dates import find_time_phrases


@pytest.mark.parametrize(
    ("text", "phrases"),
    [
        ("She was born on May 19, 1896, in Graz.", ["May 19, 1896"]),
        ("🐝 I kept bees from 2017 to 2021 and since last May.", ["2017 to 2021", "last May"]),
        ("We met between March and August 2022.", ["between March and August 2022"]),
        ("I've lived here for nine years, and left a few days ago.", ["for nine years", "a few days ago"]),
        ("It was in May. 5 people came on the 17th.", ["May", "17th"]),
        ("Signed 03/04/2021.", ["03/04/2021"]),
        ("The siege (1277) ended it.", ["1277"]),
        ("It sold 5000 copies (1998), and then 9000 (most of them in 2001 alone).", ["1998", "2001"]),
        ("It opened in 1990 (1991 in Japan).", ["1990", "1991"]),
        ("Je suis arrivée à Lyon il y a trois ans.", ["il y a trois ans"]),
        ("Ich habe am 3. Oktober 1990 geheiratet.", ["3. Oktober 1990"]),
        ("我去年12月搬到了上海。", ["去年12月"]),
        ("私は3週間前に引っ越しました。", ["3週間前"]),
    ],
)
def test_phrases_are_found_with_their_places(text, phrases):
    found = find_time_phrases(text)
    assert [phrase.text for phrase in found] == phrases
    assert [text[phrase.start : phrase.end] for phrase in found] == phrases


@pytest.mark.parametrize(
    "text",
    [
        "This may be why we sat in the sun and then march on.",
        "April and June read the Sunday Times on Easter Island.",
        "It cost $1999 for 2000 people in room 1850.",
        "He runs Windows 2000 on 1900 machines.",
        "Good morning! I swim every Friday.",
        "She came second on the 18th hole, a year after his fall.",
        "It was the last day of school, and we left at the last minute.",
        "Mix 1/2 cup with 3 eggs; call 555-2019 or see version 3.11.",
        "I am at 5 percent now.",
        "The references are XK7P2Q, AB1Q and H2K9.",
        "The review is on Wednesday afternoons.",
        "Of the volunteers, 2500 (1240 in one arm and 1260 in the other) took the drug.",
        "We enrolled 3,900 adults (1948 to the drug and 1952 to placebo).",
        "Another 1850 were screened, and the rest (n = 1982) declined.",
    ],
)
def test_look_alikes_are_not_times(text):
    assert find_time_phrases(text) == []


def test_a_range_can_be_had_as_its_two_dates():
    found = find_time_phrases("Ada Lenz (3 May 1901 – 4 June 1980)", ranges=False)
    assert [phrase.text for phrase in found] == ["3 May 1901", "4 June 1980"]


def test_a_count_before_a_phrase_is_no_part_of_it():
    assert [phrase.text for phrase in find_time_phrases("I won two last year.")] == ["last year"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I work 30 hours a week starting today.", "today"),
        ("I am away for a week starting today.", "for a week starting today"),
        ("I ran 5 km a week ago.", "a week ago"),
        ("The plumber is coming on 18 July.", "18 July"),
    ],
)
def test_a_rate_or_a_verb_before_a_phrase_is_no_part_of_it(text, expected):
    [phrase] = find_time_phrases(text)
    assert phrase.text.removeprefix("starting ") == expected
