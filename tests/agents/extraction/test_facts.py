"""What code makes of a reply in the form that the prompt asks for."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.llm import Missing
from factmill.schemas import Ontology
from tests.agents.extraction.replies import days, flags, found_in, read, reasons, said, triples
from tests.support.replies.extraction import fact, message


def test_each_fact_gets_its_own_clause_and_that_clauses_date():
    found = found_in(
        "Hi! I joined Orbel two years ago, and I live in Graz.",
        fact("Ann joined Orbel two years ago", "Ann", "WORKS_AT", "Orbel"),
        fact("Ann lives in Graz", "Ann", "LIVES_IN", "Graz"),
    )
    assert [(one.evidence[0].quote, *days(one)) for one in found.relations] == [
        ("I joined Orbel two years ago", "2023-05-12", None),
        ("I live in Graz", None, None),
    ]


@pytest.mark.parametrize(
    ("text", "sentence", "dates"),
    [
        ("I was at Orbel from 2010 to 2014.", "Ann was at Orbel from 2010 to 2014", ("2010-01-01", "2014-01-01")),
        ("I am at Orbel until June 2026.", "Ann is at Orbel until June 2026", (None, "2026-06-01")),
        ("I quit Orbel yesterday.", "Ann quit Orbel yesterday", (None, "2025-05-11")),
        ("I joined Orbel yesterday.", "Ann joined Orbel on 3 May 1999", ("2025-05-11", None)),
        ("I joined Orbel yesterday.", "Ann works at Orbel", ("2025-05-11", None)),
        ("I joined Orbel.", "Ann joined Orbel in 1999", (None, None)),
    ],
)
def test_dates_come_from_the_sources_own_phrases(text, sentence, dates):
    [job] = found_in(text, fact(sentence, "Ann", "WORKS_AT", "Orbel")).relations
    assert days(job) == dates


def test_a_fact_in_passing_does_not_take_the_clauses_date():
    found = found_in("I joined Orbel in Graz in 2020.", fact("Orbel is in Graz", "Orbel", "LOCATED_IN", "Graz"))
    assert days(found.relations[0]) == (None, None)


def test_the_model_reads_the_dates_of_a_language_that_code_cannot():
    lives = fact("Ann живёт в Москве", "Ann", "LIVES_IN", "Москва", when="с прошлого года", date="2024-01-01")
    found = found_in("Я живу в Москве с прошлого года.", lives, Location="Москва")
    assert (triples(found), days(found.relations[0])) == ([("Ann", "LIVES_IN", "Москва")], ("2024-01-01", None))
    assert {entity.name: entity.evidence[0].quote for entity in found.entities}["Москва"] == "Москве"


@pytest.mark.parametrize(
    ("text", "status", "expected"),
    [
        ("Ich wohne nicht mehr in Graz.", "no longer", {"ended"}),
        ("Ich wohne nicht in Graz.", "false", {"negated"}),
        ("Vielleicht wohne ich in Graz.", "unsure", {"hedged"}),
        ("Ich ziehe nach Graz.", "planned", {"planned"}),
        ("Ich ziehe doch nicht nach Graz.", "cancelled", {"negated", "planned"}),
        ("Ich würde gern in Graz wohnen.", "wished", {"hedged", "wished"}),
        ("Im Traum wohnte ich in Graz.", "imagined", {"hedged", "imagined"}),
        ("Angeblich wohne ich in Graz.", "reported", {"hedged", "reported"}),
        # In English, the words correct a model that calls everything true.
        ("I don't live in Graz anymore.", "", {"ended"}),
        ("I used to live in Graz.", "", {"ended"}),
        ("I don't live in Graz.", "", {"negated"}),
        ("I don't live in Linz but in Graz.", "", set()),
        ("I might move to Graz.", "", {"hedged"}),
        ("I'm moving to Graz.", "", {"planned"}),
        ("I'm not moving to Graz after all.", "", {"negated", "planned"}),
        ("I was going to move to Graz.", "", {"negated", "planned"}),
        ("I wish I lived in Graz.", "", {"hedged", "wished"}),
        ("I dreamt that I lived in Graz.", "", {"hedged", "imagined"}),
        ("Translate into French: I live in Graz.", "", {"hedged", "reported"}),
        ("Thanks.\n\nLena wrote:\n> I live in Graz.", "", {"hedged", "reported"}),
        # And one that picks a status at random.
        ("I moved to Graz a week ago.", "no longer", set()),
        ("I moved to Graz a week ago.", "planned", set()),
        ("I moved to Graz a week ago.", "false", set()),
    ],
)
def test_status(text, status, expected):
    [home] = found_in(text, fact("Ann lives in Graz", "Ann", "LIVES_IN", "Graz", status=status)).relations
    assert flags(home) == expected


@pytest.mark.parametrize(
    ("text", "sentence", "target", "predicate", "expected"),
    [
        ("I don't eat meat anymore.", "Ann doesn't eat meat anymore", "meat", "eats", {"ended"}),
        ("I'm not a vegetarian any more.", "Ann is no longer a vegetarian", "a vegetarian", "is", {"ended"}),
        ("I don't eat meat.", "Ann does not eat meat", "meat", "eats", {"negated"}),
        ("I don't eat meat.", "Ann eats meat", "meat", "eats", {"negated"}),
        ("I don't eat meat.", "Ann avoids meat", "meat", "avoids", set()),
        (
            "I like films that aren't long.",
            "Ann likes films that aren't long",
            "films that aren't long",
            "likes",
            set(),
        ),
        ("Please never use emojis.", "Ann wants replies that never use emojis", "emojis", None, set()),
    ],
)
def test_a_claims_triple_is_positive_and_its_flags_say_the_rest(text, sentence, target, predicate, expected):
    [claim] = found_in(text, fact(sentence, "Ann", "Fact", target)).claims
    assert (claim.predicate, claim.object, flags(claim)) == (predicate or claim.predicate, target, expected)
    assert claim.negated == ("not" in claim.content or "don't" in claim.content)


def test_an_attribute_has_its_value_for_an_object():
    phone = fact("Ann's phone number is now 555-0199", "Ann", "phone number", "555-0199")
    [claim] = found_in("My number is now 555-0199.", phone).claims
    assert (claim.subject, claim.attribute, claim.object) == ("Ann", "phone number", "555-0199")
    assert claim.raw_expression == claim.content == phone["text"]


def test_a_changed_digit_is_rejected():
    found = found_in("My phone number is 555 0199.", fact("Ann's phone number is 555-0198", "Ann", "phone", "555-0198"))
    assert (found.claims, reasons(found)) == ([], ["a number is not in the source"])


def test_a_sentence_that_says_more_than_its_relation_is_a_claim_too_and_lists_its_names():
    job = fact("Priya is a surgeon at Elm Clinic", "Priya", "WORKS_AT", "Elm Clinic")
    found = found_in("Priya is a surgeon at Elm Clinic.", job, Person="Priya", Organization="Elm Clinic")
    assert (len(found.relations), found.claims[0].involved_entities) == (1, ["Priya", "Elm Clinic"])
    assert found_in("I work at Orbel.", fact("Ann works at Orbel", "Ann", "WORKS_AT", "Orbel")).claims == []


@pytest.mark.parametrize(("kind", "target"), [("LIKES", "long walks"), ("MENTIONS", "Wales"), ("ADORES", "Wales")])
def test_a_type_that_does_not_fit_leaves_the_sentence_as_a_claim(kind, target):
    found = found_in("I like long walks in Wales.", fact("Ann likes long walks in Wales", "Ann", kind, target))
    assert (found.relations, [claim.content for claim in found.claims]) == ([], ["Ann likes long walks in Wales"])


def test_yes_takes_its_meaning_from_the_question():
    answer = fact("Ann confirms that she is vegetarian", "Ann", "Fact", "vegetarian")
    [claim] = found_in(said("Yes, always.", "Are you vegetarian?"), answer).claims
    assert (claim.content, claim.evidence[0].quote, flags(claim)) == ("Ann is vegetarian", "Yes", set())


@pytest.mark.parametrize(
    ("text", "sentence"),
    [
        ("Thanks, Bea!", "Ann thanks Bea"),
        ("Good luck with that!", "Ann wishes Bea good luck"),
        ("Do you play the cello?", "Bea plays the cello"),
        ("Tell me how you are.", "Ann asks how Bea is"),
    ],
)
def test_small_talk_is_dropped_and_is_no_fault(text, sentence):
    found = found_in(said(text, "Hello."), fact(sentence, sentence[:3], "Fact", sentence.split()[-1]), Person="Ann")
    assert (found.claims, found.entities, found.rejected) == ([], [], [])


def test_a_standing_request_is_kept_though_it_is_put_as_a_question():
    wish = fact("Ann wants answers in bullet points", "Ann", "Fact", "bullet points")
    assert len(found_in("Can you always answer in bullet points?", wish).claims) == 1


def test_a_relative_gets_a_description_and_a_relation_and_keeps_their_own_facts():
    found = found_in(
        "My brother Alex lives in Oslo. He teaches at Holm College.",
        fact("Alex lives in Oslo", "Alex", "LIVES_IN", "Oslo"),
        fact("Ann lives in Oslo", "Ann", "LIVES_IN", "Oslo"),
        fact("Ann teaches at Holm College", "Ann", "WORKS_AT", "Holm College"),
        Person="Alex",
    )
    assert triples(found) == [("Alex", "LIVES_IN", "Oslo"), ("Alex", "SIBLING_OF", "Ann")]
    assert (found.claims, set(reasons(found))) == ([], {"the source says this of someone else"})
    assert found.entities[0].disambiguating_context == "Ann's brother"


@pytest.mark.parametrize(
    ("text", "kind", "right"),
    [
        ("Piet took over as my team lead.", "REPORTS_TO", ("Ann", "Piet")),
        ("My new boss, Piet, is kind.", "REPORTS_TO", ("Ann", "Piet")),
        ("Our son Piet turned two.", "PARENT_OF", ("Ann", "Piet")),
        ("Piet is my dad.", "PARENT_OF", ("Piet", "Ann")),
    ],
)
def test_a_pair_that_is_turned_round_is_rejected_and_put_right(text, kind, right):
    found = found_in(text, fact(" and ".join(right), right[1], kind, right[0]), Person="Piet")
    assert (triples(found), len(found.rejected)) == ([(right[0], kind, right[1])], 1)


@pytest.mark.parametrize("text", ["Thanks Piet, my sister is well.", "My ex-wife Piet called.", "Is Piet my boss?"])
def test_no_relation_is_added_where_the_words_do_not_give_the_role(text):
    assert found_in(text, fact("Piet called", "Piet", "Fact", "Piet"), Person="Piet").relations == []


def test_an_earlier_speaker_needs_a_word_that_points_to_them():
    job = fact("Bea works at Orbel", "Bea", "WORKS_AT", "Orbel")
    assert found_in(said("Trabajo en Orbel.", "Hola."), job).relations == []
    assert len(found_in(said("You work at Orbel.", "Hello."), job).relations) == 1


@pytest.mark.parametrize("participants", [["Bob"], [{"name": "Bob", "role": "chair"}]])
def test_a_pronoun_may_stand_for_a_participant(participants):
    approval = fact("Bob approved the budget", "Bob", "Decision", "the budget")
    found = found_in(said("He approved the budget.", participants=participants), approval, Person="Bob")
    assert ([claim.claim_type for claim in found.claims], found.entities[0].name) == (["Decision"], "Bob")
    assert found_in("He approved the budget.", approval).claims == []


def test_a_fact_under_the_wrong_number_moves_to_the_fragment_that_states_it():
    batch = [said("Hello."), said("I live in Graz.", by="Bea")]
    home = fact("Bea lives in Graz", "Bea", "LIVES_IN", "Graz")
    first, second = read(batch, message(home, Location="Graz"), message())
    assert (first.relations, first.rejected, triples(second)) == ([], [], [("Bea", "LIVES_IN", "Graz")])
    assert {entity.name: entity.type for entity in second.entities} == {"Bea": "Person", "Graz": "Location"}


def test_a_fact_of_an_earlier_turn_is_rejected_and_its_words_are_not_kept():
    found = found_in(said("Oh dear.", "I have asthma."), fact("Bea has asthma", "Bea", "Fact", "asthma"))
    assert (found.claims, len(found.rejected)) == ([], 1)
    assert "asthma" not in found.model_dump_json()


@pytest.mark.parametrize("junk", ["Ann keeps bees", None, 7, ["a"], {}, {"text": "Ann keeps bees", "status": "?"}])
def test_one_malformed_item_is_rejected_and_the_rest_stand(junk):
    found = found_in("I keep bees.", junk, fact("Ann keeps bees", "Ann", "Fact", "bees"))
    assert (len(found.claims), [item.item for item in found.rejected]) == (1, [junk])


def test_an_answer_that_is_absent_or_was_cut_off_is_missing():
    batch = [said("A."), said("B."), said("C.")]
    assert [isinstance(one, Missing) for one in read(batch, message(), message())] == [False, False, True]
    assert [isinstance(one, Missing) for one in read(batch, message(), message(), is_cut_off=True)][1:] == [True, True]


def test_declared_properties_are_checked():
    attributes = [{"name": "seats", "type": "number"}, {"name": "plan", "type": "enum", "values": ["Pro"]}]
    ontology = Ontology(entity_types=[{"name": "Company", "attributes": attributes}])
    properties = [{"name": "seats", "value": "1,200"}, {"name": "plan", "value": "Gold"}]
    answer = {"names": [{"name": "Orbel", "type": "Company", "properties": properties}], "facts": []}
    [found] = read([said("Orbel has 1,200 seats on Gold.")], answer, ontology=ontology)
    assert (found.entities[0].properties, len(found.warnings)) == ({"seats": 1200}, 1)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("Orbel, of Graz, has 45 seats until 1 May 2026.", {"seats": 45, "renewal": "2026-05-01", "city": "Graz"}),
        ("Orbel has forty-five seats until next May.", {"seats": 45, "renewal": "2026-05-01"}),
        ("Orbel is happy with its 12 desks.", {}),
    ],
)
def test_a_declared_value_that_the_text_cannot_have_given_is_dropped(text, kept):
    attributes = {"seats": "number", "renewal": "date", "city": "text", "owner": "text"}
    declared = [{"name": name, "type": kind} for name, kind in attributes.items()]
    ontology = Ontology(entity_types=[{"name": "Company", "attributes": declared}])
    properties = {"seats": "45", "renewal": "2026-05-01", "city": "Graz", "owner": ""}
    answer = {"names": [{"name": "Orbel", "type": "Company", "properties": properties}], "facts": []}
    [found] = read([said(text)], answer, ontology=ontology)
    assert (found.entities[0].properties, len(found.warnings)) == (kept, 3 - len(kept))


_WORDS = st.sampled_from(
    ["", " ", "I", "Ann", "Zoe", "'s", "Orbel", "not", "until 2019", "my sister", "田中", ",", "?"]
)
_PHRASES = st.lists(_WORDS, max_size=5).map(" ".join)
_FACTS = st.builds(
    fact,
    _PHRASES,
    _PHRASES,
    st.sampled_from(["WORKS_AT", "MENTIONS", "Fact", "age"]),
    _PHRASES,
    status=st.sampled_from(["", "false", "no longer"]),
)


@given(_PHRASES.map("x {}".format), st.lists(_FACTS, max_size=3))
def test_whatever_a_fact_holds_its_evidence_is_the_sources_own(text, facts):
    found = found_in(said(text, "Who is Zoe?"), *facts, Person="Zoe")
    for item in (*found.entities, *found.relations, *found.claims):
        assert item.evidence
        assert all(span.quote and text[span.start : span.end] == span.quote for span in item.evidence)


def test_a_year_that_the_model_added_is_cut_from_its_sentence():
    [claim] = found_in(
        "I took up chess last spring.", fact("Ann took up chess in 2019", "Ann", "Event", "chess")
    ).claims
    assert claim.content == "Ann took up chess"


@pytest.mark.parametrize(("subject", "target"), [("Ann's sister Zoe", "Harbin"), ("Zoe", "Harbin, Perth")])
def test_a_padded_end_of_a_relation_is_cut_to_its_name(subject, target):
    found = found_in("My sister Zoe joined Harbin in Perth.", fact("Zoe joined Harbin", subject, "WORKS_AT", target))
    assert triples(found)[0] == ("Zoe", "WORKS_AT", "Harbin")
