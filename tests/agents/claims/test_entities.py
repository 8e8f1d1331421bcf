from itertools import permutations

import pytest

from factmill.schemas import Topic
from tests.agents.claims.mill import Mill, claim, entity, lives, relation, works


async def test_a_short_name_joins_the_full_one_that_is_known(mill):
    await mill.say(works("Oskar Ilves", "Norvik Freight"))
    receipt = await mill.say(works("Oskar", "Norvik"))

    assert {name: one["aliases"] for name, one in mill.entities.items()} == {
        "Oskar Ilves": ["Oskar"],
        "Norvik Freight": ["Norvik"],
    }
    assert len(mill.current(Topic.ENTITIES)) == 2
    assert [one["claim_id"] for one in receipt["claims_corroborated"]] == [one["id"] for one in mill.claims]


async def test_a_merge_redirects_the_entity_and_repoints_its_claims(mill):
    await mill.say(lives("Oskar", "Helsinki"), claim("Oskar keeps bees", "Oskar|keeps|bees"))
    short, before = mill.entities["Oskar"]["id"], {one["id"] for one in mill.claims}
    await mill.say(entity("Oskar Ilves"))

    full = mill.entities["Oskar Ilves"]["id"]
    assert mill.current(Topic.ENTITIES)[short]["merged_into"] == full
    assert {(one["id"], one["subject"], one["subject_id"]) for one in mill.claims} == {
        (id, "Oskar Ilves", full) for id in before
    }


async def test_a_merge_folds_two_claims_into_one(mill):
    await mill.say(works("Marta", "Norvik", "2019"), speaker="Marta")
    await mill.say(works("Marta Ilves", "Norvik Freight", None, "2025"), speaker="Dev")
    assert mill.timeline == [("Norvik Freight", "2019-01-01", "2025-01-01", "ended")]
    assert mill.claims[0]["source_count"] == 2


async def test_a_name_joins_only_while_one_person_could_be_meant():
    told = {
        "2020": lives("Oskar", "Graz"),
        "2021": entity("Oskar Ilves"),
        "2022": works("Oskar", "Aalto"),
        "2023": entity("Oskar Berg"),
        "2024": works("Oskar", "Orbel"),
    }
    for order in list(permutations(told))[::5]:
        mill = Mill()
        for said in order:
            await mill.say(told[said], said=said)
        assert {one["object"]: one["subject"] for one in mill.claims} == {
            "Graz": "Oskar",
            "Aalto": "Oskar Ilves",
            "Orbel": "Oskar",
        }
        assert (mill.entities["Oskar Ilves"]["aliases"], mill.entities["Oskar Berg"]["aliases"]) == (["Oskar"], [])
        assert "Oskar" in mill.entities


@pytest.mark.parametrize(
    ("kind", "a", "b", "count"),
    [
        ("Person", "José Núñez", "jose nunez", 1),
        ("Person", "Dr Lena Voigt", "Lena Voigt", 1),
        ("Person", "Lena Maria Voigt", "Lena Voigt", 1),
        ("Person", "Lena Voigt", "Voigt", 1),
        ("Person", "Lena Voigt", "L. Voigt", 1),
        ("Person", "Lena Voigt", "Lena V.", 1),
        ("Person", "Lena Voigt", "M. Voigt", 2),
        ("Person", "Lena Voigt", "Lena Berg", 2),
        ("Person", "Mr Voigt", "Mrs Voigt", 2),
        ("Person", "Tom Voigt Jr", "Tom Voigt", 2),
        ("Person", "Lena's mother", "Lena", 2),
        ("Organization", "Acme Corporation", "ACME Corp.", 1),
        ("Organization", "St Anne's Hospital", "St. Anne’s", 1),
        ("Organization", "Orbel's choir", "Orbel", 2),
        ("Organization", "University of Tartu", "University", 2),
        ("Organization", "Studio 54", "Studio", 2),
        ("Location", "Mexico City", "Mexico", 2),
        ("Location", "Porto, Portugal", "Porto", 1),
        ("Artifact", "C++", "C#", 2),
        ("Person", "कमल", "कोमल", 2),
    ],
)
async def test_which_names_are_one_entity(mill, kind, a, b, count):
    await mill.say(entity(a, kind))
    await mill.say(entity(b, kind))
    assert len(mill.entities) == count


async def test_a_place_does_not_join_a_person(mill):
    await mill.say(entity("Florence Adler"), entity("Florence", "Location"))
    assert len(mill.entities) == 2


async def test_a_chain_of_names_ends_at_the_fullest():
    for order in permutations(["Norvik", "Norvik Freight", "Norvik Freight Holdings"]):
        mill = Mill()
        for name in order:
            await mill.say(works("Marta", name))
        assert [one["object"] for one in mill.claims] == ["Norvik Freight Holdings"]
        assert mill.entities["Norvik Freight Holdings"]["aliases"] == ["Norvik", "Norvik Freight"]


async def test_an_alias_from_the_model_joins_too(mill):
    await mill.say(entity("Bob", "Person", "Robert Smith"))
    await mill.say(works("Bob", "Orbel"))
    assert mill.claims[0]["subject"] == "Robert Smith"


async def test_names_that_are_related_to_each_other_stay_apart(mill):
    names = entity("Norvik", "Organization"), entity("Norvik Freight", "Organization")
    await mill.say(*names, relation("Norvik", "OWNS", "Norvik Freight"))
    assert set(mill.entities) == {"Norvik", "Norvik Freight"}


async def test_a_bare_role_never_merges_across_conversations(mill):
    for conversation in "aab":
        said = works("user", "Orbel"), claim("I keep bees")
        await mill.say(*said, speaker="user", conversation_id=conversation)
    assert [len(one["provenance"]) for one in mill.claims] == [2, 2, 1, 1]
    assert len({one["subject_id"] for one in mill.claims}) == 2


async def test_a_speaker_id_says_who_is_who(mill):
    await mill.say(works("user", "Orbel"), speaker="user", speaker_id="u1", conversation_id="a")
    await mill.say(works("Alex", "Orbel"), speaker="Alex", speaker_id="u1", conversation_id="b")
    await mill.say(works("Alex", "Orbel"), speaker="Alex", speaker_id="u2", conversation_id="b")
    assert [(one["subject"], len(one["provenance"])) for one in mill.claims] == [("Alex", 2), ("Alex", 1)]


async def test_a_given_subject_is_not_taken_for_the_entity_that_it_names(mill):
    await mill.say(entity("Ines"), claim("Ines's cat died", "Ines's cat|died|"))
    assert "Ines" in mill.entities
    assert [(one["subject"], one["subject_id"]) for one in mill.claims] == [("Ines's cat", None)]
