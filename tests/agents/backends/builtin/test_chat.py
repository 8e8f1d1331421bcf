"""Chat between people: what is kept, and how it is worded."""

import pytest


def contents(findings):
    return [claim.content for claim in findings.claims]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Super excited for my recital in Graz this month!", ["Ines is excited for their recital in Graz in 2021-06."]),
        (
            "As a night nurse, I can't do mornings.",
            ["As a night nurse, Ines cannot do mornings.", "Ines is a night nurse."],
        ),
        ("Great idea, except I don't like olives.", ["Ines does not like olives."]),
        ("I wrote my first sonata and published it.", ["Ines wrote their first sonata and published it."]),
        ("I grow herbs, like basil and sage.", ["Ines grows herbs, like basil and sage."]),
        ("My cellar flooded on Monday - so annoying!", ["Ines's cellar flooded on 2021-06-07."]),
        ("My plan for now is to open a bakery.", ["Ines's plan for now is to open a bakery."]),
        ("If I can't sleep, I usually bake bread.", ["When Ines cannot sleep, they usually bake bread."]),
        ("Be good and I'm excited for my recital in Graz.", ["Ines is excited for their recital in Graz."]),
        ("I built a shed, and it's finished now.", ["Ines built a shed."]),
        ("On Sundays I do some sewing or meditate.", ["On Sundays Ines does some sewing or meditates."]),
        ("Me and my aunt ran a cake stall.", ["Ines and their aunt ran a cake stall."]),
        ("Building model trains with my son is my hobby.", ["Building model trains with Ines's son is their hobby."]),
        ("The book that stood out was my atlas of Peru.", ["The book that stood out was Ines's atlas of Peru."]),
        (
            "I spent May on my boat, doing engine repairs and varnishing.",
            ["Ines spent May on their boat, doing engine repairs and varnishing."],
        ),
        ("I drink tea and water.", ["Ines drinks tea and water."]),
        ("I'm into kites and love building new ones.", ["Ines is into kites and loves building new ones."]),
    ],
)
async def test_the_wording(extract, text, expected):
    assert contents(await extract(text)) == expected


@pytest.mark.parametrize(
    "text",
    [
        "Living in a lighthouse must be stunning.",
        "Fighting for better buses in rural areas.",
        "Took some trial and error.",
        "Dogs always fill our hearts.",
        "Sailing with the spray in your face is so calming.",
    ],
)
async def test_a_scrap_or_a_saying_is_not_about_its_speaker_or_listener(extract, text):
    found = contents(await extract(text, earlier=[("Paul", "Hello again.")]))
    assert not [content for content in found if "Ines" in content or "Paul" in content]
    assert not any(content.startswith("Fighting") for content in found)


@pytest.mark.parametrize(
    "text",
    [
        "Thanks! I managed to fix it in the end. It took a while.",
        "Oh yes. I have been at it for two years now. Time flies!",
        "Right! I came up with a few new things. So pleased.",
        "Yes, I remember! I will look and let you know. Bye!",
    ],
)
async def test_between_people_a_claim_that_names_nothing_is_dropped(extract, text):
    assert contents(await extract(text, earlier=[("Paul", "Hello again.")])) == []


async def test_a_claim_holds_one_fact(extract):
    text = "Hi Paul! I hit a few bumps last month. Last Friday I failed my welding exam. Oh well."
    assert contents(await extract(text, earlier=[("Paul", "Hello again.")])) == [
        "Ines hit a few bumps in 2021-05.",
        "Ines failed their welding exam on 2021-06-04.",
    ]


async def test_it_is_what_the_question_was_about_only_in_the_same_place(extract):
    bought = await extract("I bought them in Graz.", earlier=[("Paul", "Where did you buy the boots?")])
    assert contents(bought) == ["Ines bought the boots in Graz."]
    other = await extract("It is a pottery class.", earlier=[("Paul", "What do you do with your evenings?")])
    assert not any("evenings is" in content for content in contents(other))


@pytest.mark.parametrize(
    ("earlier", "text"),
    [
        ("Vantor Systems has a lovely canteen.", "I haven't been there yet."),
        ("Hello again.", "Mia is my mother's lodger."),
        ("Hello again.", "As you know, I sold the shop."),
        ("Hello again.", "I loved my trip to the Oslo showroom of that firm."),
    ],
)
async def test_a_wording_that_only_looks_like_a_relation(relations, earlier, text):
    assert not await relations(text, earlier=[("Paul", earlier)])


async def test_it_is_the_one_thing_that_was_just_named(extract):
    found = await extract("I saw a flyer. It was for a welding class.")
    assert contents(found) == ["Ines saw a flyer.", "The flyer was for a welding class."]
