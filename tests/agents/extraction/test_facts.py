"""What code makes of a reply in the form that the prompt asks for."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.llm import Missing
from factmill.schemas import Ontology
from tests.agents.extraction.replies import days, flags, found_in, read, reasons, said, triples
from tests.support.replies.extraction import fact, message


def test_each_fact_has_the_sentence_that_it_cites_and_only_its_own_date():
    found = found_in(
        "I live in Graz. I joined Orbel two years ago.",
        fact("Ann lives in Graz", "Ann", "LIVES_IN", "Graz", at=1, when=""),
        fact("Ann works at Orbel", "Ann", "WORKS_AT", "Orbel", at=2, when="two years ago"),
    )
    assert [(one.evidence[0].quote, *days(one)) for one in found.relations] == [
        ("I live in Graz.", None, None),
        ("I joined Orbel two years ago.", "2023-05-12", None),
    ]


@pytest.mark.parametrize(
    ("text", "status", "when", "dates"),
    [
        ("I was at Orbel from 2010 to 2014.", "no longer", "from 2010 to 2014", ("2010-01-01", "2014-01-01")),
        ("I am at Orbel until June 2026.", "true", "until June 2026", (None, "2026-06-01")),
        ("I quit Orbel yesterday.", "no longer", "yesterday", (None, "2025-05-11")),
        ("I joined Orbel yesterday.", "true", "yesterday", ("2025-05-11", None)),
        ("I joined Orbel yesterday.", "true", "", (None, None)),
        ("I joined Orbel.", "true", "in 1999", (None, None)),
        ("Im März fange ich bei Orbel an.", "planned", "Im März", ("2026-03-01", None)),
        ("Trabajo en Orbel los martes.", "true", "los martes", (None, None)),
    ],
)
def test_dates_come_from_the_words_that_the_model_cites(text, status, when, dates):
    [job] = found_in(text, fact("Ann works at Orbel", "Ann", "WORKS_AT", "Orbel", status, when=when)).relations
    assert days(job) == dates


def test_a_span_in_which_a_true_fact_began_does_not_end_it():
    home = fact(
        "Ann живёт в Москве", "Ann", "LIVES_IN", "Москва", when="На прошлой неделе", date="2025-05-05/2025-05-11"
    )
    found = found_in("На прошлой неделе я переехала в Москву.", home, Location="Москва")
    assert (days(found.relations[0]), flags(found.relations[0])) == (("2025-05-05", None), set())


def test_a_relative_date_in_a_sentence_becomes_the_date():
    sale = fact("Ann sold her kayak yesterday", "Ann", "Event", "her kayak", when="yesterday")
    assert found_in("I sold my kayak yesterday.", sale).claims[0].content == "Ann sold her kayak (2025-05-11)"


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
        # No word of the source overrules it.
        ("I don't regret moving to Graz.", "true", set()),
        ("I have got used to living in Graz.", "true", set()),
        ("Will and Hope said that I might like Graz, and I do, now that I live here.", "true", set()),
        ("Graz and I have parted ways.", "no longer", {"ended"}),
    ],
)
def test_status(text, status, expected):
    [home] = found_in(text, fact("Ann lives in Graz", "Ann", "LIVES_IN", "Graz", status=status)).relations
    assert flags(home) == expected


@pytest.mark.parametrize(
    ("text", "sentence", "status"),
    [
        ("Dairy is out for me.", "Ann eats dairy", "false"),
        ("I haven't touched a drink since the wedding.", "Ann is teetotal", "true"),
        ("The jury thanked me and gave me the prize.", "Ann won the prize", "true"),
        ("Ich habe mein Boot verkauft.", "Ann besitzt ein Boot", "no longer"),
        ("Tengo tres perros.", "Ann tiene 3 perros", "true"),
        ("He comprado un piso en Valencia.", "Ann ha comprado un piso en Valencia", "true"),
        ("Bitte duze mich immer.", "Ann möchte geduzt werden", "true"),
        ("Мы с женой Ольгой купили дачу.", "Ольга — жена Ann", "true"),
        ("Moja mama mieszka w Kielcach, a brat Marka też.", "Marek ma brata w Kielce", "true"),
        ("Tu Marek. Abonament kosztuje mnie 35 zł.", "Abonament Marka kosztuje 35 zł", "true"),
        ("Mam Opla Astrę, mam też motocykl.", "Ann ma samochód Opel Astra", "true"),
        ("Tom drives a blue Honda Jazz.", "Tom drives a blue Honda Jazz", "true"),
    ],
)
def test_a_right_fact_is_published_unchanged(text, sentence, status):
    found = found_in(text, fact(sentence, sentence.split()[0], "Fact", sentence.split()[-1], status))
    expected = {"true": set(), "false": {"negated"}, "no longer": {"ended"}}[status]
    assert [(claim.content, flags(claim)) for claim in found.claims] == [(sentence, expected)]


@pytest.mark.parametrize(
    ("offered", "reason"),
    [
        (fact("Ann keeps bees with Olga", "Ann", "Fact", "bees"), "a name is not in the source"),
        (fact("Olga keeps bees", "Olga", "Fact", "bees"), "a name is not in the source"),
        (fact("Ann keeps 40 hives", "Ann", "Fact", "40 hives"), "a number is not in the source"),
        (fact("Ann has kept bees since 2019", "Ann", "Fact", "bees"), "a number is not in the source"),
        (fact("Ann keeps bees", "Ann", "Fact", "bees", at=3), "the sentence that it cites is not in the source"),
    ],
)
def test_what_is_invented_is_rejected_with_its_reason(offered, reason):
    found = found_in("Hello. I keep bees in 4 hives.", offered)
    assert (found.claims, reasons(found)) == ([], [reason])


@pytest.mark.parametrize("sentence", ["Ann trinkt Kaffee", "Ann trinkt keinen Kaffee"])
def test_a_denial_is_negated_once(sentence):
    [claim] = found_in("Ich trinke keinen Kaffee.", fact(sentence, "Ann", "Fact", "Kaffee", "false")).claims
    assert (claim.predicate, claim.object, claim.negated) == ("", "Kaffee", True)


def test_a_request_to_forget_is_no_claim():
    found = found_in("Forget that I said I smoke.", fact("Ann smokes", "Ann", "Fact", "", "forget"))
    assert (found.claims, [one.content for one in found.forget_requests]) == ([], ["Ann smokes"])


def test_an_attribute_has_its_value_for_an_object():
    phone = fact("Ann's phone number is now 555-0199", "Ann", "phone number", "555-0199")
    [claim] = found_in("My number is now 555-0199.", phone).claims
    assert (claim.subject, claim.attribute, claim.object) == ("Ann", "phone number", "555-0199")
    assert claim.raw_expression == claim.content == phone["text"]


def test_a_changed_digit_is_rejected():
    found = found_in("My phone number is 555 0199.", fact("Ann's phone number is 555-0198", "Ann", "phone", "555-0198"))
    assert (found.claims, reasons(found)) == ([], ["a number is not in the source"])


def test_a_fact_is_one_record_and_a_relation_keeps_its_sentence():
    job = fact("Priya is a surgeon at Elm Clinic", "Priya", "WORKS_AT", "Elm Clinic")
    found = found_in("Priya is a surgeon at Elm Clinic.", job, Person="Priya", Organization="Elm Clinic")
    assert ([one.content for one in found.relations], found.claims) == ([job["text"]], [])


@pytest.mark.parametrize(("kind", "target"), [("LIKES", "long walks"), ("ADORES", "Wales")])
def test_a_type_that_does_not_fit_leaves_the_sentence_as_a_claim(kind, target):
    found = found_in("I like long walks in Wales.", fact("Ann likes long walks in Wales", "Ann", kind, target))
    assert (found.relations, [claim.content for claim in found.claims]) == ([], ["Ann likes long walks in Wales"])


def test_yes_takes_its_meaning_from_the_question():
    answer = fact("Ann is vegetarian", "Ann", "Fact", "vegetarian")
    [claim] = found_in(said("Yes, always.", "Are you vegetarian?"), answer).claims
    assert (claim.content, claim.evidence[0].quote, flags(claim)) == ("Ann is vegetarian", "Yes, always.", set())


def test_a_standing_request_is_kept_though_it_is_put_as_a_question():
    wish = fact("Ann wants answers in bullet points", "Ann", "Fact", "bullet points")
    assert len(found_in("Can you always answer in bullet points?", wish).claims) == 1


def test_only_a_relation_can_do_without_its_sentence():
    found = found_in("I work at Orbel.", fact("", "Ann", "WORKS_AT", "Orbel"), fact("", "Ann", "Fact", "Orbel"))
    assert ([one.content for one in found.relations], reasons(found)) == (
        ["Ann works at Orbel."],
        ["the fact has no text"],
    )


def test_the_checks_add_no_fact():
    found = found_in("My brother Alex called.", fact("Alex called", "Alex", "Event", ""), Person="Alex")
    assert (found.relations, len(found.claims)) == ([], 1)


@pytest.mark.parametrize("participants", [["Bob"], [{"name": "Bob", "role": "chair"}]])
def test_a_pronoun_may_stand_for_a_participant(participants):
    approval = fact("Bob approved the budget", "Bob", "Decision", "the budget")
    found = found_in(said("He approved the budget.", participants=participants), approval, Person="Bob")
    assert ([claim.claim_type for claim in found.claims], found.entities[0].name) == (["Decision"], "Bob")
    assert found_in("He approved the budget.", approval).claims == []


def test_a_fact_under_the_wrong_number_moves_to_the_later_fragment_that_states_it():
    batch = [said("Hello."), said("I live in Graz.", by="Bea")]
    home = fact("Bea lives in Graz", "Bea", "LIVES_IN", "Graz")
    first, second = read(batch, message(home, Location="Graz"), message())
    assert (first.relations, first.rejected, triples(second)) == ([], [], [("Bea", "LIVES_IN", "Graz")])


def test_a_small_models_slips_of_form_lose_nothing():
    job = fact("Ann joined Orbel two years ago", "Ann", "WORKS_AT", "Orbel, Graz", at=1, when="2019")
    [found] = found_in("Nice. I joined Orbel in Graz two years ago.", job, Organization="Orbel").relations
    assert (found.to_entity, found.evidence[0].start, days(found)) == ("Orbel", 6, ("2023-05-12", None))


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
