import pytest

from factmill.agents.backends.builtin.relation_patterns import patterns_of
from factmill.schemas import Ontology, RelationType


def ontology(entities, *relations):
    return Ontology(
        entity_types=[{"name": name} for name in entities.split()],
        relation_types=[dict(zip(("name", "domain", "range", "phrase"), each, strict=False)) for each in relations],
    )


@pytest.mark.parametrize(
    ("name", "phrase", "expected"),
    [
        ("WORKS_FOR", None, [("work", False)]),
        ("EMPLOYS", None, [("work", True)]),
        ("JOB", "{to} employs {from}.", [("work", False)]),
        ("KIN", "{from} is the child of {to}.", [("parenthood", True)]),
        ("KIN", "{from} is {to}'s father.", [("parenthood", False)]),
        ("WORKS_AGAINST", None, []),
    ],
)
def test_a_phrase_picks_its_pattern_and_direction(name, phrase, expected):
    found = patterns_of(RelationType(name=name, phrase=phrase))
    assert [(pattern.name, backwards) for pattern, backwards in found] == expected


async def test_types_and_relations_need_only_names(relations):
    own = ontology("Employee Company", ("EMPLOYS", "Company", "Employee"))
    assert await relations("I joined Vantor Systems.", ontology=own) == {"Vantor Systems EMPLOYS Ines"}


async def test_an_unknown_relation_is_asked_by_its_phrase(relations):
    own = ontology("Company", ("RIVAL", "Company", "Company", "{from} supplies {to}."))
    assert await relations("Orbel Labs has supplied Vantor Systems for years.", ontology=own) == {
        "Orbel Labs RIVAL Vantor Systems"
    }
    assert await relations("Orbel Labs sued Vantor Systems.", ontology=own) == set()


async def test_common_nouns_fill_types_that_no_name_has(relations):
    own = ontology("Patient Drug Disease", ("TAKES", "Patient", "Drug"), ("TREATS", "Drug", "Disease"))
    assert await relations("Metformin treats diabetes.", ontology=own) == {"Metformin TREATS diabetes"}
    assert await relations("I don't take aspirin.", ontology=own) == {"Ines TAKES aspirin negated"}


async def test_the_model_chooses_among_types_of_one_label(extract):
    findings = await extract("Vienna is the capital of Austria.", ontology=ontology("City Country"))
    assert {entity.name: entity.type for entity in findings.entities} == {"Vienna": "City", "Austria": "Country"}


async def test_an_article_keeps_to_its_subject(relations):
    own = ontology(
        "Person Place Date",
        ("BORN_ON", "Person", "Date"),
        ("DIED_ON", "Person", "Date"),
        ("BORN_IN", "Person", "Place"),
    )
    text = (
        "Edda Marie Lorvik (3 May 1896 – 1970) was a Norwegian chemist. "
        "Her teacher was the mayor Anna Berg (1931–1935). She was born in Bergen."
    )
    assert {line.removesuffix(" ended") for line in await relations(text, speaker=None, ontology=own)} == {
        "Edda Marie Lorvik BORN_ON 3 May 1896",
        "Edda Marie Lorvik DIED_ON 1970",
        "Edda Marie Lorvik BORN_IN Bergen",
    }


async def test_claims_take_one_of_the_ontologys_types(extract):
    own = ontology("Person").model_copy(update={"claim_types": ("Note",)})
    assert [claim.claim_type for claim in (await extract("I sold my bike.", ontology=own)).claims] == ["Note"]


def test_options_that_start_alike_are_told_apart(local_models):
    question = "Is an apple a kind of fruit or a kind of metal?"
    fruit, metal = local_models.entailment.pick(question, ["kind of fruit", "kind of metal"])
    assert fruit > metal and fruit + metal == pytest.approx(1)
