import json

import pytest

from factmill.schemas import Fragment
from factmill.schemas.asserted import Asserted, AssertedEntity
from factmill.streams.config.settings import Settings
from factmill.streams.runners.direct import DirectRunner
from tests.support.outputs import current, replay, values
from tests.support.replies.extraction import texts

ONTOLOGY = """\
entity_types:
  Person: {ner_label: PER, attributes: {born: date}}
  Organization: {ner_label: ORG, attributes: {seats: number, plan: [Starter, Pro]}}
  Location: {ner_label: LOC}
  Order: {attributes: {status: [open, shipped], total: number}}
relation_types:
  WORKS_AT: {domain: Person, range: Organization, attributes: {title: text}}
  LIVES_IN: {domain: Person, range: Location, exclusive: true}
  PLACED: {domain: Person, range: Order}
  PLACED_BY: {domain: Order, range: Person}
"""
INES = {"type": "Person", "name": "Ines Weber", "external_id": "c-7"}


@pytest.fixture
async def mill(model, tmp_path):
    (path := tmp_path / "ontology.yaml").write_text(ONTOLOGY)
    async with DirectRunner(Settings(model="openai:fake", ontology=path), model) as runner:
        yield runner


def known(*items, day=1, **fields):
    entities = [item for item in items if "type" in item]
    asserted = {"entities": entities, "triples": [item for item in items if item not in entities]}
    return {"asserted": asserted, "timestamp": f"2025-03-{day:02}T09:00:00Z"} | fields


def triple(subject, predicate, target, **fields):
    return {"subject": subject, "predicate": predicate, "object": target} | fields


async def send(runner, *fragments):
    for fragment in fragments:
        await runner.send("fragments", fragment)
    await runner.drain()


async def claims(runner):
    found = (await current(runner, "claims")).values()
    return sorted((one["subject"], one["predicate"], one["object"], one["status"]) for one in found)


async def entities(runner):
    return [one for one in (await current(runner, "entities")).values() if not one["merged_into"]]


async def test_known_facts_take_no_call_and_follow_timelines_replay_and_forgetting(mill, model):
    job = triple("c-7", "works_at", "Orbel", valid_at="2019-06-01", properties={"Title": "surgeon"})
    await send(
        mill,
        known(INES, job, triple("Ines Weber", "LIVES_IN", "Graz"), id="a", source_id="crm"),
        known({"type": "Person", "external_id": "c-7"}, triple("c-7", "LIVES_IN", "Linz"), id="b", day=2),
    )
    assert await claims(mill) == [
        ("Ines Weber", "LIVES_IN", "Graz", "superseded"),
        ("Ines Weber", "LIVES_IN", "Linz", "active"),
        ("Ines Weber", "WORKS_AT", "Orbel", "active"),
    ]
    before = await current(mill, "claims")
    [work] = [one for one in before.values() if one["object"] == "Orbel"]
    assert (work["properties"], work["valid_at"]) == ({"title": "surgeon"}, "2019-06-01T00:00:00Z")
    assert [(one["source_id"], one["fragment_id"]) for one in work["provenance"]] == [("crm", "a")]

    await replay(mill, "fragments")
    assert await current(mill, "claims") == before
    await send(mill, {"op": "retract", "id": "b"})
    assert ("Ines Weber", "LIVES_IN", "Graz", "active") in await claims(mill)
    await send(mill, {"op": "retract", "id": "a"})
    assert (await claims(mill), await entities(mill), model.prompts) == ([], [], [])


@pytest.mark.parametrize("speaker", [{"speaker": "user", "speaker_id": "c-7"}, {"speaker": "Ines Weber"}])
@pytest.mark.parametrize("order", [1, -1])
async def test_the_customer_and_the_speaker_are_one_entity(mill, speaker, order):
    chat = {"content": "I live in Graz.", "timestamp": "2025-03-05T09:00:00Z"} | speaker
    await send(mill, *[known(INES, triple("c-7", "WORKS_AT", "Orbel")), chat][::order])
    [person] = [one for one in await entities(mill) if one["type"] == "Person"]
    assert (person["name"], person["external_id"]) == ("Ines Weber", "c-7")
    assert {one["subject_id"] for one in (await current(mill, "claims")).values()} == {person["id"]}


async def test_different_ids_never_merge(mill):
    others = INES | {"external_id": "c-8"}, {"type": "Order", "external_id": "c-7"}
    await send(mill, known(INES, *others, triple("c-7", "LIVES_IN", "Graz"), triple("c-8", "LIVES_IN", "Linz")))
    assert sorted(filter(None, (one["external_id"] for one in await entities(mill)))) == ["c-7", "c-7", "c-8"]
    assert [status for *_, status in await claims(mill)] == ["active", "active"]


async def test_an_entity_has_the_name_and_properties_that_were_said_last(mill):
    def orbel(day, name, **properties):
        return known({"type": "Organization", "id": 1, "name": name, "properties": properties}, day=day, id=day)

    await send(mill, orbel(3, "Orbel", seats="1,200", plan=None), orbel(1, "Orbel Labs", seats=5, plan="pro"))
    assert [(one["name"], one["properties"]) for one in await entities(mill)] == [("Orbel", {"seats": 1200})]
    await send(mill, {"op": "retract", "id": 3})
    assert [(one["name"], one["properties"]) for one in await entities(mill)] == [
        ("Orbel Labs", {"plan": "Pro", "seats": 5})
    ]


async def test_a_triple_may_give_an_attribute_or_a_claim_in_free_words(mill):
    order = {"type": "Order", "name": "Order 5"}
    await send(
        mill,
        known(order, INES, triple("Order 5", "status", "open"), triple("c-7", "asked for", "gift wrap")),
        known(order, triple("Order 5", "status", "Shipped"), day=2),
    )
    assert await claims(mill) == [
        ("Ines Weber", "asked for", "gift wrap", "active"),
        ("Order 5", "has status", "open", "superseded"),
        ("Order 5", "has status", "shipped", "active"),
    ]


@pytest.mark.parametrize(
    ("items", "cause"),
    [
        ([INES | {"type": "Persn"}], "asserted.entities.0.type: the ontology has no entity type 'Persn'; did you"),
        ([INES | {"properties": {"born": "May"}}], "asserted.entities.0.properties.born: 'May' is not a date"),
        ([INES | {"nmae": "x"}], "asserted.entities.0.nmae: Extra"),
        ([triple("Ines", "WORK_AT", "Orbel")], "asserted.triples.0.predicate: the ontology has no relation"),
        ([INES, triple("Omar", "WORKS_AT", "c-7")], "asserted.triples.0.object: 'c-7' is of type Person, not Org"),
        ([INES, triple("c-7", "born", "soon")], "asserted.triples.0.object: 'soon' is not a date"),
        ([{"subject": "Ines", "predicate": "LIVES_IN"}], "asserted.triples.0.object: Field required"),
        ([triple("A", "LIVES_IN", "B", valid_at="2020-01-01", invalid_at="2019-01-01")], "triples.0.invalid_at: is"),
        ([INES, INES | {"external_id": 8}, triple("Ines Weber", "LIVES_IN", "B")], "subject: 'Ines Weber' could be"),
    ],
)
async def test_a_bad_item_is_named_in_a_dead_letter_or_beside_content_in_a_warning(mill, items, cause):
    await send(mill, known(*items), known(*items, content="Omar lives in Graz."))
    [letter] = await values(mill, "dead-letters")
    assert letter["error"]["error_code"] == "INVALID_ARGUMENT" and cause in letter["error"]["message"]
    [extraction] = await values(mill, "extractions")
    assert cause in extraction["warnings"][0]
    assert await claims(mill) == [("Omar", "LIVES_IN", "Graz", "active")]


@pytest.mark.parametrize("field", ["asserted", "curation"])
@pytest.mark.parametrize("value", [True, "by phone", [1], {"by": "Ann"}])
async def test_a_producers_own_field_of_that_name_is_still_passed_on(mill, field, value):
    await send(mill, {"content": "Omar lives in Graz.", field: value})
    [extraction] = await values(mill, "extractions")
    assert extraction["extra"] == {field: value}
    assert len(await claims(mill)) == 1


async def test_the_models_can_be_used_to_build_a_fragment(mill):
    await send(mill, Fragment(asserted=Asserted(entities=[AssertedEntity(**INES)])))
    assert [one["external_id"] for one in await entities(mill)] == ["c-7"]


@pytest.mark.parametrize("written", [dict, json.dumps])
async def test_a_json_object_is_read_as_data(mill, model, written):
    first = {"order_id": 5, "status": "open", "total": "12.50", "placed_by": {"id": "c-7", "name": "Ines Weber"}}
    later = {"type": "order", "id": 5, "status": "shipped", "delivery": {"note": "Omar lives in Graz."}}
    await send(mill, *({"content": written(one), "id": at} for at, one in enumerate((first, later), 1)))

    assert await claims(mill) == [
        ("Order 5", "PLACED_BY", "Ines Weber", "active"),
        ("Order 5", "has delivery note", "Omar lives in Graz.", "active"),
        ("Order 5", "has status", "open", "superseded"),
        ("Order 5", "has status", "shipped", "active"),
        ("Order 5", "has total", "12.50", "active"),
    ]
    properties = {one["external_id"]: one["properties"] for one in await entities(mill)}
    assert properties == {"5": {"status": "shipped", "total": 12.5}, "c-7": {}}
    for extraction in await values(mill, "extractions"):
        for evidence in (one for claim in extraction["claims"] for one in claim["evidence"]):
            assert extraction["content"][evidence["start"] : evidence["end"]] == evidence["quote"]
    await send(mill, {"content": "Omar works at Orbel."})
    [prompt] = [prompt for prompt in model.prompts if texts(prompt)]
    assert "delivery" not in prompt


async def test_objects_that_are_about_no_one_thing_supersede_nothing(mill):
    events = ({"event": "refund", "customer_id": 7, "order_id": at, "amount": 10 * at} for at in (1, 2))
    await send(mill, *({"content": event} for event in events))
    assert await claims(mill) == [
        ("refund", "has", "customer id: 7; order id: 1; amount: 10", "active"),
        ("refund", "has", "customer id: 7; order id: 2; amount: 20", "active"),
    ]
