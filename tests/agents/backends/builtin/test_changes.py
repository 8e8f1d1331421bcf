import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My phone number is now 555-0142.", ("Ines", "phone number", "555-0142")),
        ("You can reach me at 555-0142.", ("Ines", "phone number", "555-0142")),
        ("I changed my email address to ines@example.org.", ("Ines", "email", "ines@example.org")),
        ("My rent went up from $900 to $1,100.", ("Ines", "rent", "$1,100")),
        ("My locker code is 4471.", ("Ines", "locker code", "4471")),
        ("My blood type is B+.", ("Ines", "blood type", "B+")),
        ("My sister's current favourite colour is red.", ("Ines's sister", "favourite colour", "red")),
        ("I just turned 31.", ("Ines", "age", "31")),
        ("I weigh 70 kg now.", ("Ines", "weight", "70 kg")),
        ("Call me Nessa.", ("Ines", "preferred name", "Nessa")),
    ],
)
async def test_a_one_valued_property_is_an_attribute(extract, text, expected):
    assert [(claim.subject, claim.attribute, claim.object) for claim in (await extract(text)).claims] == [expected]


@pytest.mark.parametrize(
    "text", ["My phone is broken.", "My hobby is chess.", "My flight is on Friday.", "My old number is 555-0101."]
)
async def test_a_description_or_one_of_many_is_no_attribute(extract, text):
    assert [claim.attribute for claim in (await extract(text)).claims] == [None]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I'm not a vegan anymore.", ("is", "a vegan")),
        ("I no longer play squash.", ("plays", "squash")),
        ("I have stopped drinking coffee.", ("drinks", "coffee")),
        ("I gave up eating meat because of my health.", ("eats", "meat")),
        ("I used to keep bees.", ("keeps", "bees")),
    ],
)
async def test_an_ending_is_the_plain_statement_ended(extract, text, expected):
    [claim] = (await extract(text)).claims
    assert ((claim.predicate, claim.object), claim.ended, claim.negated) == (expected, True, False)


async def test_being_unable_to_stop_ends_nothing(statements):
    assert await statements("I can't stop eating mangoes.") == ["Ines cannot stop eating mangoes."]


async def test_an_old_value_and_the_next_in_one_sentence(statements):
    found = await statements("My favourite food used to be pizza, but now it's ramen.")
    assert found == ["Ines's favourite food is pizza. ended", "Ines's favourite food is ramen."]


async def test_a_sale_is_an_event(extract):
    assert [(c.predicate, c.claim_type) for c in (await extract("I sold my Volvo.")).claims] == [("sold", "Event")]
