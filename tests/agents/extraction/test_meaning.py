"""The check of meaning, with the real entailment model."""

import pytest

from factmill.agents.backends.verifier import LocalVerifier
from factmill.agents.extraction.meaning import check_meaning
from factmill.schemas import default_ontology
from tests.agents.extraction.replies import found_in, reasons, said, triples
from tests.support.model_server import ModelServer
from tests.support.replies.extraction import fact, message, reply
from tests.support.served import extract


async def checked(models, passage, subject, kind, target):
    sentence = default_ontology().relations[kind].sentence(subject, target)
    findings = found_in(passage, fact(sentence, subject, kind, target))
    await check_meaning(LocalVerifier(models), default_ontology(), passage, findings)
    return findings


@pytest.mark.parametrize(
    ("passage", "subject", "kind", "target"),
    [
        (said("I'm a nurse at Elm Clinic."), "Ann", "WORKS_AT", "Elm Clinic"),
        (said("Zoe called. She has settled in Accra."), "Zoe", "LIVES_IN", "Accra"),
        (said("Yes.", "Nice. Do you work at Orbel?"), "Ann", "WORKS_AT", "Orbel"),
        (said("I have worked there for years.", "Orbel is hiring."), "Ann", "WORKS_AT", "Orbel"),
        (said("Moved to Leeds!"), "Ann", "LIVES_IN", "Leeds"),
        (said("Tom proposed in 2015. We married a year later."), "Ann", "MARRIED_TO", "Tom"),
    ],
)
async def test_a_relation_that_is_said_in_other_words_stands(local_models, passage, subject, kind, target):
    found = await checked(local_models, passage, subject, kind, target)
    assert (triples(found), found.relations[0].hedged) == ([(subject, kind, target)], False)


@pytest.mark.parametrize(
    ("text", "kind", "target"),
    [
        ("I was treated at Elm Clinic.", "WORKS_AT", "Elm Clinic"),
        ("I met Rosa at a party.", "MARRIED_TO", "Rosa"),
        ("I quit Orbel last week.", "FOUNDED", "Orbel"),
    ],
)
async def test_a_relation_whose_names_alone_are_there_is_rejected(local_models, text, kind, target):
    found = await checked(local_models, said(text), "Ann", kind, target)
    assert (found.relations, reasons(found)) == ([], ["the source has these words, and does not say this"])


@pytest.mark.parametrize(
    ("text", "target"), [("Ich wohne seit März in Bremen.", "Bremen"), ("Я живу в Москве.", "Москва")]
)
async def test_other_languages_are_not_silenced_and_load_no_model(text, target):
    assert triples(await checked(None, said(text), "Ann", "LIVES_IN", target)) == [("Ann", "LIVES_IN", target)]


async def test_a_fact_with_a_label_of_the_models_own_becomes_the_relation_that_is_said(local_models):
    passage = said("Elm Clinic hired me as a porter. I like chess.")
    job = fact("Ann was hired by Elm Clinic as a porter", "Ann", "HIRED_BY", "Elm Clinic")
    found = found_in(passage, job, fact("Ann likes chess", "Ann", "ENJOYS", "chess"), Organization="Elm Clinic")
    await check_meaning(LocalVerifier(local_models), default_ontology(), passage, found)
    assert (triples(found), found.relations[0].content) == ([("Ann", "WORKS_AT", "Elm Clinic")], job["text"])
    assert [claim.content for claim in found.claims] == ["Ann likes chess"]


@pytest.mark.parametrize(("provider", "kept"), [("openai", 1), ("anthropic", 1), ("ollama", 0)])
async def test_it_is_on_for_local_models_alone(provider, kept):
    wrong = reply(message(fact("Ann is married to Rosa", "Ann", "MARRIED_TO", "Rosa"), Person=["Ann", "Rosa"]))
    [extraction], _ = await extract(ModelServer(rule=lambda _: wrong), "Ann met Rosa at a party.", provider=provider)
    assert [one["relation_type"] for one in extraction["relations"]].count("MARRIED_TO") == kept
