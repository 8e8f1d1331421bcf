"""An expired turn is in no answer, even while no worker has forgotten it."""

from factmill.streams.stores.items import Scope
from tests.support.memory import claim, extraction
from tests.support.travel import in_an_hour


async def test_a_turn_its_passages_and_its_claims_go_at_their_time(store, travel):
    long = "I live in Linz. " + "The weather there is mild. " * 40
    turns = [extraction(long, speaker="Ines", expires_at=in_an_hour()), extraction("I work at Orbel.", "f2")]
    await store.add(*turns, claim("Ines", "LIVES_IN", "Linz", text=long))
    assert await store.states("Linz") == {"Linz": "current"}

    travel(hours=2)
    for arguments in ({"query": "Where does Ines live? Linz, weather"}, {"query": "Orbel"}, {}):
        shown = (await store.search(**arguments)).model_dump_json(exclude={"query"})
        assert "Linz" not in shown and "mild" not in shown
    assert await store.turns(limit=1) == ["f2"]
    assert (await store.searcher.profile("g")).context == ""

    await store.add(extraction(long, speaker="Ines", revision=2))
    assert await store.states("Linz") == {"Linz": "current"}
    assert not await store.run(lambda opened: opened.latest(Scope("g", "expiry"), 1))
