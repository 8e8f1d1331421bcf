import pytest


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("My younger brother Paul lives in Oslo.", "Ines's brother"),
        ("Paul, our new accountant, lives in Oslo.", "Ines's accountant"),
        ("Paul lives in Oslo.", None),
    ],
)
async def test_a_name_keeps_the_relation_that_introduced_it(extract, text, expected):
    assert [e.disambiguating_context for e in (await extract(text)).entities if e.name == "Paul"] == [expected]


async def test_namesakes_in_one_turn_stay_apart(relations):
    text = "My brother Paul lives in Oslo and your husband Paul lives in Graz."
    found = await relations(text, earlier=[("Clara", "Hello.")])
    assert {"Paul LIVES_IN Oslo", "Paul (Clara's husband) LIVES_IN Graz"} <= found


@pytest.mark.parametrize("text", ["Bill is William Roth.", "William Roth, also known as Bill, is a vet."])
async def test_two_names_said_to_be_one_give_an_alias(extract, text):
    assert [(entity.name, entity.aliases) for entity in (await extract(text)).entities] == [("William Roth", ["Bill"])]


async def test_a_city_is_not_the_person_or_the_club_of_its_name(relations):
    earlier = [("Ines", "Adelaide Roth is a vet.")]
    assert await relations("I visited Adelaide in 2019.", earlier=earlier) == {"Ines VISITED Adelaide"}
    assert await relations("I moved to Leeds yesterday.") == {"Ines LIVES_IN Leeds"}


async def test_a_relative_with_the_speakers_name_is_someone_else(relations):
    assert await relations("My cousin Ines lives in Graz.") == {"Ines (Ines's cousin) LIVES_IN Graz"}
