import pytest

from tests.agents.claims.mill import Mill, claim, entity, works

INES, ORBEL = entity("Ines"), entity("Orbel", "Organization")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (claim("Ines keeps bees", "Ines|keeps|bees"), claim("INES keeps bees!", "INES|keeps|bees")),
        (claim("Ines keeps bees."), claim("ines keeps bees")),
        (claim("Ines keeps bees", "Ines|keeps|bees"), claim("Ines keeps bees.")),
        (works("Ines", "Orbel"), claim("Ines works at Orbel.")),
    ],
)
async def test_the_same_words_corroborate_with_no_model(first, second):
    mill = Mill()
    created = await mill.say(INES, ORBEL, first)
    corroborated = await mill.say(INES, ORBEL, second)

    [only] = mill.claims
    assert [one["claim_id"] for one in created["claims_created"] + corroborated["claims_corroborated"]] == [
        only["id"]
    ] * 2
    assert (only["change"], mill.model.prompts) == ("corroborated", [])


async def test_the_judge_is_asked_once_for_a_fragment_and_never_again(mill):
    await mill.say(INES, claim("Ines keeps bees"), claim("Ines loves jazz"), claim("The lift is broken"))
    await mill.say(INES, claim("Ines raises bees"), claim("Ines adores jazz"), id="again")
    assert sorted(len(one["provenance"]) for one in mill.claims) == [1, 2, 2]

    await mill.apply(mill.sent["again"], replay="r")
    await mill.repeat("again")
    await mill.say(INES, claim("Ines raises bees"))
    assert len(mill.model.prompts) == 1


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (claim("Ines has a dog", "Ines|has|a dog"), claim("Ines has a dog called Rex", "Ines|has|a dog")),
        (claim("Ines knows C", "Ines|knows|C"), claim("Ines knows C#", "Ines|knows|C#")),
        (claim("Ines got a B"), claim("Ines got a B-")),
        (works("Ines", "Orbel"), claim("Ines works at Orbel as a welder", "Ines|works at|Orbel")),
    ],
)
async def test_a_normal_form_loses_nothing_that_the_sentence_says(a, b):
    mill = Mill(most=0)
    await mill.say(INES, ORBEL, a)
    await mill.say(INES, ORBEL, b)
    assert mill.claims[-1]["raw_expression"] == b["content"]
    assert len(mill.claims) == 2


async def test_a_replay_under_another_judge_asks_again(mill):
    await mill.say(INES, claim("Ines keeps bees"))
    await mill.say(INES, claim("Ines raises bees"), id="merged")
    await mill.say(INES, claim("Ines raises bees"))

    async def different(prompt, **_):
        return "{}"

    mill.model.complete = different
    mill.restart(model="openai:stricter")
    await mill.apply(mill.sent["merged"], replay="r")
    assert [len(one["provenance"]) for one in mill.claims] == [1, 2]


async def test_the_judge_can_find_a_contradiction(mill):
    await mill.say(INES, claim("Ines loves jazz"))
    await mill.say(INES, claim("Ines hates jazz"))
    a, b = mill.claims
    assert (a["status"], a["contradicts"], b["contradicts"]) == ("contested", [b["id"]], [a["id"]])


async def test_figures_keep_claims_apart_whatever_the_judge_says(mill):
    mill.rules({("cats", "cats"): "same"})
    await mill.say(INES, claim("Ines has 2 cats", "Ines|has|cats"))
    await mill.say(INES, claim("Ines has 3 cats", "Ines|has|cats"))
    assert len(mill.claims) == 2


async def test_a_restatement_in_another_language_is_put_to_the_judge(mill):
    for text in ("Ines has two cats", "The lift is broken", "Ines hat zwei Katzen", "У Инес две кошки"):
        await mill.say(INES, claim(text))
    assert {("Ines has two cats", "Ines hat zwei Katzen"), ("Ines has two cats", "У Инес две кошки")} <= {*mill.judged}
    assert not any("lift" in a + b for a, b in mill.judged)


async def test_a_claim_with_the_same_rare_word_is_met_among_many_with_the_same_subject(mill):
    await mill.say(claim("Orbel does not use Terraform"))
    for tool in ("Slack", "Jira", "Figma", "Notion", "Zoom", "Linear", "Sentry", "Miro"):
        await mill.say(claim(f"Ines's team uses {tool}"))
    await mill.say(claim("Ines's team uses Terraform"))
    assert ("Orbel does not use Terraform", "Ines's team uses Terraform") in mill.judged


async def test_a_rare_word_brings_together_what_the_embedder_does_not(mill):
    await mill.say(claim("The orders table is stored in MySQL."))
    await mill.say(claim("Ana and others dropped the orders table."))
    assert len(mill.judged) == 1


async def test_an_unusable_verdict_keeps_both_claims(mill):
    mill.model.broken.add("raises")
    await mill.say(INES, claim("Ines keeps bees"))
    receipt = await mill.say(INES, claim("Ines raises bees"))
    assert (len(receipt["claims_created"]), len(mill.claims)) == (1, 2)


async def test_namespaces_are_never_compared(mill):
    await mill.say(INES, ORBEL, claim("Ines sings in the Orbel choir"), namespace="a/b")
    await mill.say(INES, ORBEL, claim("Ines sings with the Orbel choir"), namespace="a/c")
    assert ([one["namespace"] for one in mill.claims], mill.judged) == (["a/b", "a/c"], [])


@pytest.mark.parametrize("step", [1, -1])
async def test_free_words_meet_the_relation_that_they_state(mill, step):
    for said, item in [
        ("2020", works("Ines", "Orbel", quote="I work at Orbel")),
        ("2021", claim("Ines is employed by Orbel")),
    ][::step]:
        await mill.say(INES, ORBEL, item, id=said, said=said)
    assert [(one["predicate"], one["source_count"]) for one in mill.claims] == [("WORKS_AT", 2)]

    await mill.forget("2020")
    assert [(one["predicate"], one["raw_expression"]) for one in mill.claims] == [("", "Ines is employed by Orbel")]


async def test_a_claim_that_only_restates_a_relation_does_not_double_it(mill):
    await mill.say(INES, ORBEL, works("Ines", "Orbel"), claim("Ines works at Orbel"), claim("Ines hates Orbel"))
    assert mill.holding == ["Ines hates Orbel", "WORKS_AT Orbel"]


async def test_matching_goes_on_under_another_embedding_model(mill):
    await mill.say(INES, claim("Ines keeps bees"))
    await mill.say(INES, claim("Ines loves jazz"))
    # As if another model, with vectors of another length, had stored them.
    stored = [key for key in mill.store.changes if "/vector/" in key or "/embedding/" in key]
    mill.store.changes.update(dict.fromkeys(stored, b'{"model": "other", "base64": "AQID"}'))
    mill.restart()

    receipt = await mill.say(INES, claim("Ines raises bees"))
    assert (len(stored), len(receipt["claims_corroborated"])) == (2, 1)
    assert not mill.holds('"other"')


async def test_similar_text_does_not_merge_opposites(local_models):
    mill = Mill(local_models=local_models)
    for text in ("Ines eats fish", "Ines does not eat fish", "Ines bought a new car", "Ines purchased a new car"):
        await mill.say(INES, claim(text, negated="not" in text))
    assert [(one["status"], len(one["provenance"])) for one in mill.claims] == [("contested", 1)] * 2 + [("active", 2)]


async def test_unrelated_facts_do_not_end_each_other(local_models):
    mill = Mill(local_models=local_models)
    await mill.say(INES, ORBEL, works("Ines", "Orbel"))
    await mill.say(INES, ORBEL, claim("Ines runs Orbel's choir"))
    assert [(one["status"], one["invalid_at"]) for one in mill.claims] == [("active", None)] * 2


async def test_a_subject_matches_whether_or_not_it_was_listed_as_an_entity(mill):
    await mill.say(INES, claim("Ines keeps bees", "Ines|keeps|bees"))
    await mill.say(claim("Ines keeps bees", "Ines|keeps|bees"))
    assert (len(mill.claims), mill.judged) == (1, [])
