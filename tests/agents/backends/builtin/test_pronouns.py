from factmill.schemas import BlockRef


async def test_pronouns_follow_gender(relations):
    found = await relations("My brother Paul met my sister Clara. She lives in Oslo. He lives in Graz.")
    assert {"Clara LIVES_IN Oslo", "Paul LIVES_IN Graz"} <= found


async def test_a_known_gender_outranks_an_unknown_one(relations):
    assert "Paul LIVES_IN Graz" in await relations("Birgit phoned my brother Paul. He lives in Graz.")


async def test_a_pronoun_reaches_into_context_which_gives_nothing_else(extract):
    text = "She works at Vantor Systems."
    findings = await extract(text, earlier=[("Paul", "Clara Dahl lives in Oslo.")])
    assert [(r.from_entity, r.to_entity) for r in findings.relations] == [("Clara Dahl", "Vantor Systems")]
    assert {e.name: e.evidence[0].quote for e in findings.entities} == {
        "Clara Dahl": "She",
        "Vantor Systems": "Vantor Systems",
    }


async def test_context_is_not_extracted_again(extract):
    findings = await extract("ok, thanks", earlier=[("Paul", "Clara lives in Graz")])
    assert (findings.entities, findings.relations, findings.claims) == ([], [], [])


async def test_someone_without_a_name_is_not_mistaken_for_an_earlier_name(extract):
    findings = await extract("Clara called. My mother is ill. She lives in Graz.")
    assert not findings.relations
    assert "Ines's mother lives in Graz." in [claim.content for claim in findings.claims]


async def test_it_and_there_point_at_the_firm(relations):
    found = await relations("Vantor Systems is in Oslo. Clara Dahl founded it.")
    assert "Clara Dahl FOUNDED Vantor Systems" in found
    assert "Ines WORKS_AT Vantor Systems" in await relations(
        "I work there.", earlier=[("Paul", "I like Vantor Systems.")]
    )


async def test_we_takes_in_only_someone_spoken_of_together(relations):
    assert "Paul LIVES_IN Oslo" in await relations("Paul and I are married. We live in Oslo.")
    assert "Paul LIVES_IN Oslo" not in await relations("Paul is my manager. We live in Oslo.")


async def test_you_is_the_other_speaker(relations):
    assert await relations("You live in Oslo.", earlier=[("Paul", "Hello.")]) == {"Paul LIVES_IN Oslo"}


async def test_without_a_speaker_i_is_the_user(relations):
    assert await relations("I live in Oslo.", speaker=None) == {"user LIVES_IN Oslo"}


async def test_the_assistant_is_an_agent(extract):
    findings = await extract("I booked the flight.", speaker="assistant")
    assert [(entity.name, entity.type) for entity in findings.entities] == [("assistant", "Agent")]


async def test_a_document_is_not_the_user_speaking(extract):
    findings = await extract("I measured the samples.", speaker=None, document=BlockRef(doc_id="d", start=0, end=23))
    assert not findings.entities
    assert [claim.content for claim in findings.claims] == ["The author measured the samples."]


async def test_a_quoted_i_is_not_the_speaker(relations):
    assert await relations('The sign said: "I live in Oslo".') == set()


async def test_short_names_join_the_full_one(extract):
    findings = await extract("Clara Dahl founded Vantor Systems. Dahl still owns Vantor.")
    assert {e.name: e.aliases for e in findings.entities} == {"Clara Dahl": ["Dahl"], "Vantor Systems": ["Vantor"]}
