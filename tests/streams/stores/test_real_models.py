"""Search and the profile with the real embedder and cross-encoder. The turns and the questions are model-written."""

from functools import partial

import pytest

from factmill.agents.backends.local.embedder import LocalEmbedder
from factmill.streams import Settings
from tests.support.memory import claim, extraction
from tests.support.stored import Stored

EMBEDDER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
PETS = ["I adopted a dog called Rufus.", "My cat sleeps all day.", "We keep two rabbits in the shed."]
CROWD = [
    "The bus was twenty minutes late again.",
    "I made a lentil soup with smoked paprika.",
    "My neighbour lent me a ladder to clean the gutters.",
    "I finished the quarterly budget and sent it to finance.",
    "We repainted the hallway a pale green.",
    "My laptop battery barely lasts two hours.",
    "I watched a documentary about volcanoes.",
    "The washing machine rattles on the spin cycle.",
    "I drive a blue Honda Jazz.",
    "Ich bin allergisch gegen Erdnüsse.",
]


@pytest.fixture
async def real(tmp_path, local_models):
    async with Stored(Settings(store=f"sqlite:{tmp_path}/m.db"), LocalEmbedder(local_models, EMBEDDER)) as stored:
        yield stored


async def test_it_answers_what_it_can_and_says_when_it_cannot(real):
    await real.add(*(extraction(text, text, conversation_id=text, speaker="Ana") for text in (*CROWD, *PETS)))

    pets = await real.search("Which pets do I have?", tokens=60)
    assert all(text in pets.context for text in PETS)
    car, nuts = [(await real.search(query)).hits for query in ("What car do I have?", "Can I eat peanuts?")]
    assert "Honda" in car[0].text and "Erdnüsse" in nuts[0].text
    assert min(car[0].relevance, nuts[0].relevance) > 0.5 > max(hit.relevance for hit in (*car[1:], *nuts[1:]))
    assert len(car) + len(nuts) <= 3, "a sure answer is not padded"
    assert "Rufus" in (await real.search("¿Tengo mascotas?")).context
    for query in ("What is my blood type?", "Who won the chess championship?", "¿Cuál es mi grupo sanguíneo?"):
        result = await real.search(query)
        assert (result.context, result.hits, result.note) == ("", [], "Nothing in the memory answers this.")


def test_a_verdict_does_not_depend_on_what_is_read_beside_it(local_models):
    scores = partial(local_models.reranker.scores, "Which pets do I have?")
    texts = [*PETS, " ".join(CROWD)]
    assert scores(texts) == pytest.approx([scores([text])[0] for text in texts], abs=0.1)


def says(sentence, claim_type="Fact", start=None, **fields):
    fields |= {"raw_expression": sentence, "claim_type": claim_type, "fragment_id": sentence}
    made = claim("Ana", "says", sentence, start, **fields)
    made.provenance[0].speaker = "Ana"
    return made


async def test_a_small_profile_keeps_an_old_allergy_in_any_language_and_runs_no_model(real, monkeypatch):
    await real.add(
        says("Ana verträgt keine Erdnüsse, sie hat eine Allergie.", said_at="2020-01-01T00:00:00Z"),
        says("Ana has asthma.", said_at="2020-01-01T00:00:00Z"),
        says("Ana is building a mobile app as a side project."),
        *(says(text.replace("I ", "Ana ").replace("My", "Ana's")) for text in CROWD[:-1]),
    )
    monkeypatch.delattr(LocalEmbedder, "embed")
    context = (await real.searcher.profile("g", tokens=70)).context
    assert "Erdnüsse" in context and "asthma" in context
    assert "Projects and plans:\n- [current] Ana is building a mobile app" in context


def turns(*texts, day="2025-03-01"):
    return [extraction(text, text, conversation_id=text, speaker="Ana", said_at=f"{day}T08:00:00Z") for text in texts]


async def test_a_broad_question_finds_what_names_only_an_instance(real):
    hobbies, job = ["I have been knitting a scarf.", "I go bouldering on Thursdays."], "I am a nurse at the hospital."
    await real.add(*turns(*CROWD, *PETS, *hobbies, job))
    assert {PETS[0], PETS[2]} <= set(await real.turns("What animals live with us?")) <= set(PETS)
    assert set(hobbies) <= set(await real.turns("List my hobbies"))
    assert (await real.turns("What do I do for a living?"))[0] == job
    for query in ("List my investments", "What are my upcoming plans?"):
        assert await real.turns(query) == []


async def test_plans_are_found_by_their_state_or_their_date(real):
    ahead = "The dentist sees me on 3 July."
    await real.add(*turns(*CROWD, ahead, day="2025-06-01"), claim("Ana", "VISITED", "Lima", modality="planned"))
    for query in ("What are my upcoming plans?", "Какие у меня планы?"):
        context = (await real.search(query, now="2025-06-11")).context
        assert "[planned] Ana visited Lima" in context and ahead in context
    assert ahead not in (await real.search("What are my upcoming plans?", now="2025-07-11")).context


async def test_time_is_read_in_languages_that_the_grammar_does_not_know(real):
    tap, bike, play, bank = "Я починила кран.", "Вчера я купила велосипед.", "Вчера я была в театре.", "Марта в банке."
    await real.add(
        *turns(*CROWD),
        *turns(play, bank, day="2025-06-04"),
        *turns(tap, day="2025-06-10"),
        *turns(bike, day="2025-06-11"),
    )
    found = partial(real.turns, now="2025-06-11T09:00:00Z")
    assert set(await found("Что я делала вчера?")) == {tap, bike}
    assert await found("Dün ne yaptım?") == await found("Wat heb ik gisteren gedaan?") == [tap]
    assert set(await found("Geçen hafta ne oldu?")) == {play, bank}
    assert await found("Что я делала три дня назад?") == []
    assert (await found("Где работает Марта?"))[0] == bank


async def test_a_long_reply_has_one_vector_and_its_end_is_found_by_its_words(real):
    advice = "Soak the chickpeas for twelve hours in cold water. Any type of bowl will do, if it is large."
    reply = "\n\n".join([" ".join(CROWD)[:490], " ".join(CROWD)[-490:], advice])
    await real.add(extraction(reply, role="assistant"), embed=False)

    assert len(await real.run(lambda store: store.unembedded(100))) == 1
    await real.add(*turns(*CROWD))
    assert "twelve hours" in (await real.search("How long should chickpeas soak?")).context
    assert (await real.search("Which blood type does Omar have?")).context == ""
