"""What is found, and what is not."""

import pytest

from factmill.agents.backends.local.models import LocalModels
from factmill.schemas import SetupError
from factmill.streams.stores.items import Scope
from tests.support.memory import claim, entity, extraction, rejection

LONG = "The survey of the roof took all morning. " * 30 + "My puppy is afraid of ladders. " + "It rained. " * 90


def notes(*texts, **fields):
    return [extraction(text, f"t{n}", conversation_id=f"c{n}", **fields) for n, text in enumerate(texts)]


async def test_an_exact_identifier_wins_and_an_unknown_one_finds_nothing(store):
    tickets = ("OPS-4171 is the export.", "ops-4177 is the invoices.", "OPS-4178 is ops alerts on ops dashboards.")
    await store.add(*notes(*tickets, "Order 4471-9920-1183 has shipped.", "Order 4471-9920-1138 is late."))
    assert await store.turns("What is OPS-4177 about?") == await store.turns("OPS4177") == ["t1"]
    assert await store.turns("order 4471-9920-1183") == ["t3"]
    assert await store.turns("OPS 4177") == ["t1"] and await store.turns("4471 9920 1183") == ["t3"]
    assert await store.turns("OPS-4179") == []


async def test_inflected_and_unspaced_words_match(store):
    said = ("Mieszkam w Krakowie.", "ذهبت وللمستشفى", "Я живу в Москве.", "Asun Helsingissä.", "東京に住んでいます")
    await store.add(*notes(*said))
    found = [(await store.turns(query))[:1] for query in ("Kraków", "مستشفى", "Москва", "Helsinki", "東京")]
    assert found == [[f"t{n}"] for n in range(len(said))]


async def test_an_entitys_other_names_find_its_turns(sqlite):
    await sqlite.add(entity("Robert Lindqvist", aliases=["Bobby"]), *notes("Lindqvist rang twice.", "Uma rang."))
    assert await sqlite.turns("Bobby") == ["t0"]


async def test_a_long_turn_is_found_by_the_meaning_of_a_passage_and_leaves_with_all_of_them(store):
    turn = extraction(LONG)
    await store.add(turn)
    [hit] = (await store.search("puppy ladders")).hits
    assert "afraid of ladders" in hit.text and len(hit.text) < 510
    assert await store.run(lambda s: len(s.latest(Scope("g", "passage"), 50))) > 3

    await store.add(rejection(turn, "My puppy is afraid of ladders."))
    assert await store.turns("puppy ladders") == [] and await store.turns("roof survey")
    await store.add(extraction("Short now.", revision=2))
    assert await store.run(lambda s: s.latest(Scope("g", "passage"), 50)) == []
    await store.add(extraction(LONG, revision=3))
    await store.add(extraction("", revision=4, status="RETRACTED"))
    assert "roof" not in str(await store.run(lambda s: s.scan("", 50)))


async def test_the_users_words_come_before_an_assistants_advice_which_is_still_found(sqlite):
    advice = extraction("For a tomato budget, a budget of 50 is usual.", "advice", role="assistant")
    await sqlite.add(advice, *notes("My budget for the garden is 80."))
    assert await sqlite.turns("budget") == ["t0", "advice"]
    assert "advice" in await sqlite.turns("tomato")


async def test_a_past_fact_never_comes_without_what_stands_in_its_place(sqlite):
    places = [claim("Ines", "LIVES_IN", "Oslo", "2024-01-01", fragment_id="c")]
    for name, start, end in (("Rome", "2022-01-01", "2024-01-01"), ("Porto", "2020-01-01", "2022-01-01")):
        places.append(claim("Ines", "LIVES_IN", name, start, end, fragment_id=name, superseded_by=places[-1].id))
    await sqlite.add(*places)
    contexts = [(await sqlite.search("Porto", tokens=tokens)).context for tokens in range(15, 60, 5)]
    assert "[past] Ines lives in Porto" in contexts[-1]
    assert all("[current] Ines lives in Oslo" in context for context in contexts if "Porto" in context)


async def test_nothing_is_said_twice(sqlite):
    said = "I work at Orbel. The canteen at Orbel is closed."
    await sqlite.add(
        claim("Ines", "WORKS_AT", "Orbel", text=said),
        claim("Ines", "works at", "Orbel", text=said, raw_expression="Ines works at Orbel."),
        extraction(said),
        *notes("Orbel pays well.", "Orbel pays well."),
    )
    context = (await sqlite.search("Orbel")).context
    assert [context.count(words) for words in ("work", "canteen", "pays well")] == [1, 1, 1]


async def test_a_quote_that_says_a_fact_and_more_takes_its_place(sqlite):
    said = "I flew to Lima with Uma and lost my bag."
    await sqlite.add(
        claim("Ines", "likes", "Lima", fragment_id="other"),
        claim("Ines", "went with", "Uma", text=said),
        extraction(said),
    )
    context = (await sqlite.search("Does Ines like Lima? And Uma?")).context
    assert "[current] Ines likes Lima" in context and said in context and context.count("Uma") == 1


async def test_a_relation_does_not_stand_for_a_sentence_that_says_something_else(sqlite):
    said = "I had lunch with Uma."
    await sqlite.add(claim("Ines", "KNOWS", "Uma", text=said), extraction(said))
    assert said in (await sqlite.search("Who is Uma?")).context


async def test_an_instruction_is_not_quoted_again(sqlite):
    said = "Morning! From now on, please answer briefly."
    await sqlite.add(
        claim("Ines", "wants you to", "answer briefly", text=said, claim_type="Instruction"), extraction(said)
    )
    context = (await sqlite.search("answer briefly")).context
    assert "Ines wants you to answer briefly" in context and "Quotes" not in context


async def test_the_reply_to_a_question_that_matches_is_found(sqlite):
    await sqlite.add(
        extraction("Can you give me a recipe for dinner?", "ask", said_at="2025-03-01T09:00:00Z"),
        extraction("Fry an onion and add chickpeas.", "reply", role="assistant", said_at="2025-03-01T09:01:00Z"),
    )
    assert await sqlite.turns("Which recipe did you give me?") == ["ask", "reply"]


async def test_plans_are_found_by_their_kind(sqlite):
    await sqlite.add(claim("Ines", "VISITED", "Lima", modality="planned"), claim("Ines", "VISITED", "Quito"))
    assert await sqlite.states("What are my plans?") == {"Lima": "planned"}


async def test_neither_part_of_a_code_nor_an_hour_is_read_as_a_day(sqlite):
    await sqlite.add(*notes("My booking is XK7P2Q.", "My booking lapses after 8 PM."))
    context = (await sqlite.search("booking")).context
    assert "XK7P2Q" in context and "8 PM" in context and " = " not in context


async def test_search_goes_on_without_its_reranker(sqlite, monkeypatch):
    def fail(_):
        raise SetupError("no network")

    monkeypatch.setattr(LocalModels, "reranker", property(fail))
    await sqlite.add(*notes("My puppy.", "The rent."))
    assert await sqlite.turns("hound") == ["t0"]


@pytest.mark.parametrize("query", ["?", "yesterday", "the latest", "in 9999", "a@" * 3000, "since 1 January 1000"])
async def test_any_query_is_answered(sqlite, query):
    await sqlite.add(*notes("Hello."), claim("Ines", "LIKES", "tea", "0001-01-01", "9999-12-31", precision="year"))
    result = await sqlite.search(query)
    assert result.query == query and bool(result.context) != bool(result.note)


async def test_a_reply_is_found_by_another_speakers_question_and_keeps_its_opening(sqlite):
    reply = "Margherita, of course! Nothing else comes close to it."
    await sqlite.add(
        *notes(*(f"I ate pizza in town number {n}." for n in range(16)), speaker="Ines"),
        extraction("Which pizza is your favourite?", "ask", speaker="Uma", said_at="2025-03-01T09:00:00Z"),
        extraction(reply, "reply", speaker="Ines", said_at="2025-03-01T09:01:00Z"),
    )
    assert reply in (await sqlite.search("Which pizza is Ines's favourite?")).context
