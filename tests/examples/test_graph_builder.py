import asyncio
import os
import sys
from contextlib import closing
from datetime import date

import pytest

from examples import graph_builder
from examples.graph_builder import Graph, build
from factmill.streams import BlockingClient, Client, Update
from factmill.streams.runners.kafka import KafkaRunner
from tests.support.memory import claim, entity, publish, published, tombstone

TODAY = date(2025, 6, 1)
JOB = claim("Ines", "WORKS_AT", "Orbel")


@pytest.fixture
def graph(tmp_path):
    with closing(Graph(tmp_path / "graph.lbug")) as opened:
        yield opened


def apply(graph, *messages, deleted=False):
    for message in messages:
        graph.apply(Update(published(message).topic, message.id, None if deleted else message, 0, 0, ()))


def test_it_answers_what_held_on_a_date(graph):
    said = "2018-03-01T09:00:00Z"
    apply(
        graph,
        claim("Ines", "WORKS_AT", "Orbel", "2019-06-01", "2025-04-01"),
        claim("Ines", "WORKS_AT", "Quill", "2025-04-01"),
        claim("Ines", "LIVES_IN", "Porto", said_at=said, ended=True, status="ended", ended_by="2024-01-01T00:00:00Z"),
        claim("Ines", "LIKES", "tea", said_at=said, object_id=None),
        claim("Ines", "OWNS", "Vela", said_at=said, hedged=True),
        claim("Ines", "OWNS", "Orbel", negated=True),
        claim("Uma", "WORKS_AT", "Orbel", group_id="another"),
    )

    def held(day):
        return {fact[2] for fact in graph.held_on("g", date.fromisoformat(day))}

    assert held("2018-02-28") == set()
    assert held("2019-05-31") == {"Porto", "tea"}
    assert held("2019-06-01") == {"Porto", "tea", "Orbel"}
    assert held("2025-03-31") == {"tea", "Orbel"}
    assert held("2025-04-01") == {"tea", "Quill"}


def test_a_claim_may_come_before_its_entity_and_may_come_twice(graph):
    apply(graph, JOB)
    graph.sweep()
    assert graph.held_on("g", TODAY) == [("Ines", "WORKS_AT", "Orbel")]
    apply(graph, entity("Ines Duarte", id="e-Ines"), JOB)
    assert graph.held_on("g", TODAY) == [("Ines Duarte", "WORKS_AT", "Orbel")]
    assert graph.query("MATCH ()-[link:NAMES]->() RETURN count(link)") == [[2]]


def test_merges_are_followed_and_can_be_undone(graph):
    apply(graph, JOB, entity("Ines", merged_into="e-Ines D"), entity("Ines D", merged_into="e-Ines Duarte"))
    apply(graph, entity("Ines Duarte"))
    assert graph.held_on("g", TODAY) == [("Ines Duarte", "WORKS_AT", "Orbel")]
    apply(graph, entity("Ines"))
    assert graph.held_on("g", TODAY) == [("Ines", "WORKS_AT", "Orbel")]


def test_tombstones_leave_nothing_in_either_order(graph):
    messages = [JOB, entity("Ines"), entity("Orbel")]
    for order in (messages, messages[::-1]):
        apply(graph, *messages)
        apply(graph, *order, deleted=True)
        graph.sweep()
        assert graph.query("MATCH (n:Entity:Claim) RETURN count(n)") == [[0]]


@pytest.mark.parametrize("name", ["x'}) DETACH DELETE c //", '$id "\\ 🙂', "[1, 2]", '{"a": 1}', "2020-01-01"])
def test_a_name_is_only_ever_text(graph, name):
    apply(graph, claim(name, "KNOWS", name, group_id=name), entity(name))
    assert graph.held_on(name, TODAY) == [(name, "KNOWS", name)]


@pytest.mark.kafka
def test_a_restart_goes_on_from_the_update_that_failed(kafka_settings, tmp_path):
    applied = []

    class Failing(Graph):
        def apply(self, update):
            applied.append(update.offset)
            if applied == [0, 1]:
                raise OSError("the disk is full")
            super().apply(update)

    asyncio.run(publish(kafka_settings, JOB, tombstone(JOB), claim("Ines", "WORKS_AT", "Quill", id=JOB.id)))
    with BlockingClient(kafka_settings) as client:
        with closing(Failing(tmp_path / "graph.lbug")) as graph, pytest.raises(OSError, match="full"):
            build(graph, client, follow=False)
        with closing(Failing(tmp_path / "graph.lbug")) as graph:
            build(graph, client, follow=False)
            assert graph.held_on("g", TODAY) == [("Ines", "WORKS_AT", "Quill")]
    assert applied == [0, 1, 1, 2]


@pytest.mark.kafka
async def test_the_program_follows_a_pipeline_through_a_retraction(kafka_settings, model, tmp_path):
    async def ask():
        arguments = [graph_builder.__file__, tmp_path / "graph.lbug", "--on", "2100-01-01", "--group", "g"]
        environment = os.environ | {"FACTMILL_BROKER": kafka_settings.broker, "FACTMILL_PREFIX": kafka_settings.prefix}
        program = await asyncio.create_subprocess_exec(
            sys.executable, *arguments, env=environment, stdout=asyncio.subprocess.PIPE
        )
        printed, _ = await program.communicate()
        assert program.returncode == 0
        return printed.decode().splitlines()

    settings = kafka_settings.model_copy(update={"model": "openai:fake"})
    async with KafkaRunner(settings, model), Client(settings) as client:
        await client.extract("Ines works at Orbel.", "g", id="a")
        await client.extract("Uma lives in Porto.", "g", id="b")
        assert await ask() == ["Ines\tWORKS_AT\tOrbel", "Uma\tLIVES_IN\tPorto"]
        await client.forget("g", id="a", kinds=["fragments"])
        assert await ask() == ["Uma\tLIVES_IN\tPorto"]
    with closing(Graph(tmp_path / "graph.lbug")) as graph:
        assert graph.query("MATCH (e:Entity) RETURN e.name ORDER BY e.name") == [["Porto"], ["Uma"]]
