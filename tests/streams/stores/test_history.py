"""What was believed at a time, when some of its grounds are forgotten afterwards."""

from tests.support.memory import claim
from tests.support.stored import at


def porto(*sources, end=None, **fields):
    entries = [claim("Ines", "LIVES_IN", "Porto", fragment_id=one, text="In Porto").provenance[0] for one in sources]
    return claim("Ines", "LIVES_IN", "Porto", "2010-01-01", end, provenance=entries, **fields)


async def believed(store, day):
    """The claim's end and its sources, or None if it was not known."""
    for hit in (await store.search("Porto", known_at=day)).hits:
        return hit.claim.invalid_at and hit.claim.invalid_at.year, [quote.fragment_id for quote in hit.evidence]
    return None


async def fill(store, *versions):
    for month, version in enumerate(versions, 1):
        await store.add(at(f"2025-{month:02}-01T09:00:00Z", version))


async def test_each_time_has_the_evidence_of_that_time(sqlite):
    await fill(sqlite, porto("a"), porto("a", "b"), porto("a", "b", "c", end="2020-01-01"))
    assert [await believed(sqlite, f"2025-0{month}-15") for month in (1, 2, 3)] == [
        (None, ["a"]),
        (None, ["a", "b"]),
        (2020, ["a", "b", "c"]),
    ]


async def test_an_end_that_was_forgotten_was_never_believed(sqlite):
    await fill(sqlite, porto("a"), porto("a", "b", end="2020-01-01"), porto("a"))
    assert await believed(sqlite, "2025-02-15") == (None, ["a"])


async def test_a_claim_is_known_from_its_first_source_that_stays(sqlite):
    await fill(sqlite, porto("a"), porto("a", "b"), porto("b"))
    assert (await believed(sqlite, "2025-01-15"), await believed(sqlite, "2025-02-15")) == (None, (None, ["b"]))


async def test_a_forgotten_successor_leaves_no_date_behind_but_a_late_arrival_keeps_the_old_belief(sqlite):
    by_rome = porto("a", end="2020-01-01", status="superseded", superseded_by="rome")
    by_oslo = porto("a", end="2015-01-01", status="superseded", superseded_by="oslo")
    await fill(sqlite, porto("a"), by_rome, by_oslo)
    assert await believed(sqlite, "2025-02-15") == (2020, ["a"])

    await sqlite.add(at("2025-04-01T09:00:00Z", by_rome))
    assert await believed(sqlite, "2025-03-15") == (2020, ["a"])
    assert "2015" not in str(await sqlite.run(lambda store: store.get([f"claim:{by_rome.id}"]).popitem()[1].record))


async def test_later_words_do_not_show_before_their_time(sqlite):
    await fill(sqlite, porto("a"), porto("a", "b", raw_expression="Correction: since 2011."))
    assert "Correction" not in (await sqlite.search("Porto", known_at="2025-01-15")).model_dump_json()


async def test_endless_corroboration_keeps_the_history_short_and_its_start(sqlite):
    sources = [f"s{n}" for n in range(120)]
    await sqlite.add(at("2025-01-01T09:00:00Z", porto("s0")))
    await sqlite.add(*(at("2025-02-01T09:00:00Z", porto(*sources[:n][-50:])) for n in range(2, 121)))
    [item] = (await sqlite.run(lambda store: store.get([f"claim:{porto().id}"]))).values()
    assert len(item.record["history"]) == 32
    assert await sqlite.states("Porto", known_at="2025-01-15") == {"Porto": "current"}
