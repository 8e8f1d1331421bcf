"""The check of meaning, with the real entailment model."""

import pytest

from factmill.agents.backends.verifier import LocalVerifier
from factmill.agents.extraction.meaning import MeaningCheck
from factmill.schemas import default_ontology
from tests.agents.extraction.replies import days, found_in, reasons, said, triples
from tests.support.replies.extraction import fact


class FixedVerifier:
    fingerprint = "fixed"

    def __init__(self, chance):
        self.chance, self.pairs = chance, []

    async def verify(self, pairs):
        self.pairs += pairs
        return [self.chance] * len(pairs)


async def checked(verifier, passage, *facts, **names):
    passage = said(passage) if isinstance(passage, str) else passage
    findings = found_in(passage, *facts, **names)
    await MeaningCheck(verifier, default_ontology()).apply(passage, findings)
    return findings


@pytest.fixture
def verifier(local_models):
    return LocalVerifier(local_models)


@pytest.mark.parametrize(
    ("passage", "subject", "kind", "target"),
    [
        (said("I'm a nurse at Elm Clinic."), "Ann", "WORKS_AT", "Elm Clinic"),
        (said("I quit Orbel last week."), "Ann", "WORKS_AT", "Orbel"),
        (said("Zoe called. She's moving to Accra next month."), "Zoe", "LIVES_IN", "Accra"),
        (said("Yes.", "Nice. Do you work at Orbel?"), "Ann", "WORKS_AT", "Orbel"),
        (said("I have worked there for years.", "Orbel is hiring."), "Ann", "WORKS_AT", "Orbel"),
        (said("You teach at Holm College.", "Guess my job."), "Bea", "WORKS_AT", "Holm College"),
        (said("Moved to Leeds!"), "Ann", "LIVES_IN", "Leeds"),
        (said("Tom proposed in 2015. We married a year later."), "Ann", "MARRIED_TO", "Tom"),
    ],
)
async def test_a_relation_that_is_said_in_other_words_stands(verifier, passage, subject, kind, target):
    sentence = default_ontology().relations[kind].sentence(subject, target)
    found = await checked(verifier, passage, fact(sentence, subject, kind, target))
    assert (triples(found), found.relations[0].hedged) == ([(subject, kind, target)], False)


@pytest.mark.parametrize(
    ("text", "kind", "target"),
    [
        ("I was treated at Elm Clinic.", "WORKS_AT", "Elm Clinic"),
        ("I met Rosa at a party.", "MARRIED_TO", "Rosa"),
        ("I fly to Rome on Monday.", "LIVES_IN", "Rome"),
        ("I quit Orbel last week.", "FOUNDED", "Orbel"),
    ],
)
async def test_a_relation_whose_names_alone_are_there_is_rejected(verifier, text, kind, target):
    sentence = default_ontology().relations[kind].sentence("Ann", target)
    found = await checked(verifier, text, fact(sentence, "Ann", kind, target))
    assert (found.relations, found.claims) == ([], [])
    assert reasons(found) == ["the source has these words, and does not say this"]


async def test_a_true_sentence_outlives_its_wrong_type_and_gets_the_right_one(verifier):
    trip = fact("Ann spent a week in Porto last summer", "Ann", "FOUNDED", "Porto")
    found = await checked(verifier, "I spent a week in Porto last summer.", trip)
    assert (triples(found), len(found.claims)) == ([("Ann", "VISITED", "Porto")], 1)
    assert (found.relations[0].confidence_tier, days(found.relations[0])) == ("medium", ("2024-06-01", None))


async def test_a_false_sentence_goes_with_its_relation(verifier):
    job = fact("Ann is a surgeon at Elm Clinic", "Ann", "WORKS_AT", "Elm Clinic")
    found = await checked(verifier, "I was treated at Elm Clinic.", job)
    assert (found.relations, found.claims, len(found.rejected)) == ([], [], 2)


@pytest.mark.parametrize(
    ("text", "target"),
    [("Ich wohne seit März in Bremen.", "Bremen"), ("Я живу в Москве.", "Москва"), ("東京に住んでいます。", "東京")],
)
async def test_other_languages_are_not_silenced_and_load_no_model(text, target):
    found = await checked(LocalVerifier(None), text, fact(text, "Ann", "LIVES_IN", target), Location=target)
    assert (triples(found), found.relations[0].hedged) == ([("Ann", "LIVES_IN", target)], False)


async def test_a_doubtful_relation_is_hedged_and_called_unverified():
    job = fact("Ann works at Orbel", "Ann", "WORKS_AT", "Orbel")
    found = await checked(FixedVerifier(0.75), "I'm with Orbel.", job)
    assert (found.relations[0].hedged, found.relations[0].confidence_tier) == (True, "low")
    assert found.warnings == ["WORKS_AT: unverified, since the source may not say it"]


async def test_plain_wording_and_roles_cost_no_entailment():
    facts = [
        fact("Ann works at Orbel", "Ann", "WORKS_AT", "Orbel"),
        fact("Zoe lives in Graz", "Zoe", "LIVES_IN", "Graz"),
    ]
    verifier = FixedVerifier(0)
    found = await checked(verifier, "I work at Orbel, and my sister Zoe lives in Graz.", *facts, Person="Zoe")
    assert (len(found.relations), verifier.pairs) == (3, [])


def test_a_name_is_published_as_the_turn_has_it():
    passage = said("Nora works at Elm.", "Nora Quist left Elm Clinic in May.")
    found = found_in(passage, fact("Nora Quist works at Elm Clinic", "Nora Quist", "WORKS_AT", "Elm Clinic"))
    assert triples(found) == [("Nora", "WORKS_AT", "Elm")]
    passage = said("Nora bakes at Elm.", "Nora Quist left Elm Clinic in May.")
    baking = fact("Nora Quist bakes at Elm Clinic", "Nora Quist", "Fact", "Elm Clinic")
    [claim] = found_in(passage, baking, Person="Nora Quist", Organization="Elm Clinic").claims
    assert (claim.content, claim.involved_entities) == ("Nora bakes at Elm", ["Nora", "Elm"])


def test_what_a_named_person_did_is_not_the_speakers():
    found = found_in("Piet interned at Orbel.", fact("Ann interned at Orbel", "Ann", "WORKS_AT", "Orbel"))
    assert (triples(found), reasons(found)) == ([], ["the source says this of someone else"])


def test_a_name_that_begins_like_a_denial_denies_nothing():
    found = found_in("I left Nordal yesterday.", fact("Ann left Nordal", "Ann", "Event", "Nordal", "cancelled"))
    assert [(claim.negated, claim.modality) for claim in found.claims] == [(False, "asserted")]


async def test_a_figure_from_another_sentence_is_checked():
    text = "Zoe is a baker. We got a puppy in 2019."
    moved, own = (
        fact("Zoe has been a baker since 2019", "Zoe", "Fact", "baker"),
        fact("Ann got a puppy in 2019", "Ann", "Event", "puppy"),
    )
    found = await checked(FixedVerifier(0.1), text, moved, own)
    assert [claim.content for claim in found.claims] == ["Ann got a puppy in 2019"]


async def test_a_plain_statement_mends_a_wrong_type_between_two_people():
    wrong = fact("Ann reports to Piet", "Ann", "MEMBER_OF", "Piet's team")
    found = await checked(FixedVerifier(0.0), "I report to Piet.", wrong, Person=["Ann", "Piet"])
    assert triples(found) == [("Ann", "REPORTS_TO", "Piet")]


async def test_a_greeting_states_no_relation():
    found = await checked(
        FixedVerifier(1.0), "Hey Piet! All well?", fact("Ann reports to Piet", "Ann", "REPORTS_TO", "Piet")
    )
    assert not found.relations
    answer = said("It's Leeds.", "Where do you live?")
    found = await checked(FixedVerifier(1.0), answer, fact("Ann lives in Leeds", "Ann", "LIVES_IN", "Leeds"))
    assert triples(found) == [("Ann", "LIVES_IN", "Leeds")]
