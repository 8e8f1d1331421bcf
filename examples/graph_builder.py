"""Keeps a Ladybug graph in step with factmill's claims and entities, and says what held on a date.

`factmill sink` does this for SQLite, PostgreSQL and Neo4j. This shows how to build a graph of your own.

    pip install ladybug
    python examples/graph_builder.py memory.lbug                                # follow until Ctrl-C
    python examples/graph_builder.py memory.lbug --on 2025-06-01 --group story  # catch up, then answer

Every update is a whole record, and every write here is an upsert or a delete. So an update that is
repeated after a crash does no harm.
"""

import argparse
import sys
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Any

import ladybug

from factmill import BlockingClient, Claim, Entity, FactmillError, Topic, Update

# A claim is a node, since its object need not be an entity, and since it must outlive a merge of its entities.
TABLES = [
    "CREATE NODE TABLE IF NOT EXISTS Reader(consumer_group STRING PRIMARY KEY)",
    "CREATE NODE TABLE IF NOT EXISTS Entity(id STRING PRIMARY KEY, name STRING, type STRING)",
    """CREATE NODE TABLE IF NOT EXISTS Claim(
        id STRING PRIMARY KEY, group_id STRING, subject STRING, predicate STRING, object STRING, negated BOOLEAN,
        status STRING, valid_at TIMESTAMP, invalid_at TIMESTAMP, over_by TIMESTAMP)""",
    # Added apart, for databases that were made without them.
    "ALTER TABLE Claim ADD IF NOT EXISTS hedged BOOLEAN DEFAULT false",
    "ALTER TABLE Claim ADD IF NOT EXISTS first_said TIMESTAMP",
    "CREATE REL TABLE IF NOT EXISTS NAMES(FROM Claim TO Entity, role STRING)",
    "CREATE REL TABLE IF NOT EXISTS MERGED_INTO(FROM Entity TO Entity)",
]

# A claim with no known start is only known to have held from when it was first said.
HELD_ON = """
    MATCH (c:Claim {group_id: $group_id})
    WHERE NOT c.negated AND NOT c.hedged
      AND coalesce(c.valid_at, c.first_said, $moment) <= $moment
      AND (c.over_by IS NULL OR c.over_by > $moment)
    OPTIONAL MATCH (c)-[:NAMES {role: 'subject'}]->(:Entity)-[:MERGED_INTO*0..10]->(s:Entity)
    WHERE NOT EXISTS { MATCH (s)-[:MERGED_INTO]->() }
    OPTIONAL MATCH (c)-[:NAMES {role: 'object'}]->(:Entity)-[:MERGED_INTO*0..10]->(o:Entity)
    WHERE NOT EXISTS { MATCH (o)-[:MERGED_INTO]->() }
    RETURN DISTINCT coalesce(s.name, c.subject) AS subject, c.predicate AS predicate,
        coalesce(o.name, c.object) AS object
    ORDER BY subject, predicate, object
"""


class Graph:
    def __init__(self, path: Path) -> None:
        self._database = ladybug.Database(path)
        self._connection = ladybug.Connection(self._database)
        for table in TABLES:
            self.query(table)
        # The name lives in the database, so that a new database reads the topics from their start.
        if not self.query("MATCH (r:Reader) RETURN r"):
            self.query("CREATE (:Reader {consumer_group: $name})", name=f"graph-builder-{uuid.uuid4().hex}")
        [[self.consumer_group]] = self.query("MATCH (r:Reader) RETURN r.consumer_group")

    def close(self) -> None:
        self._connection.close()
        self._database.close()

    def query(self, cypher: str, **parameters: Any) -> list[Any]:
        """Users' text goes in as parameters, and never into the Cypher."""
        return self._connection.execute(cypher, parameters).get_all()

    def apply(self, update: Update[Claim | Entity]) -> None:
        with self._transaction():
            if isinstance(update.value, Claim):
                self._put_claim(update.value)
            elif isinstance(update.value, Entity):
                self._put_entity(update.value)
            elif update.topic is Topic.CLAIMS:
                self.query("MATCH (c:Claim {id: $id}) DETACH DELETE c", id=update.key)
            else:
                self._forget_entity(update.key)

    def held_on(self, group_id: str, day: date) -> list[tuple[str, str, str]]:
        """Subject, predicate and object of what held at the end of that day, in UTC."""
        moment = datetime.combine(day, time.max, UTC)
        return [tuple(row) for row in self.query(HELD_ON, group_id=group_id, moment=moment)]

    def _put_claim(self, claim: Claim) -> None:
        self.query(
            """MERGE (c:Claim {id: $id})
            SET c.group_id = $group_id, c.subject = $subject, c.predicate = $predicate, c.object = $object,
                c.negated = $negated, c.hedged = $hedged, c.status = $status, c.first_said = $first_said,
                c.valid_at = $valid_at, c.invalid_at = $invalid_at, c.over_by = $over_by""",
            **claim.model_dump(include={"id", "group_id", "subject", "predicate", "object", "negated", "status"}),
            hedged=claim.hedged,
            first_said=min((entry.said_at for entry in claim.provenance), default=None),
            valid_at=claim.valid_at,
            invalid_at=claim.invalid_at,
            # "I no longer work there" gives no date, but it was over by the time that was said.
            over_by=claim.invalid_at or claim.ended_by,
        )
        self.query("MATCH (:Claim {id: $id})-[link:NAMES]->() DELETE link", id=claim.id)
        for role, entity_id in (("subject", claim.subject_id), ("object", claim.object_id)):
            if entity_id:
                # The two topics have no common order. An entity that is still to come gets a node with no name.
                self.query("MERGE (:Entity {id: $id})", id=entity_id)
                self.query(
                    "MATCH (c:Claim {id: $id}), (e:Entity {id: $entity_id}) CREATE (c)-[:NAMES {role: $role}]->(e)",
                    id=claim.id,
                    entity_id=entity_id,
                    role=role,
                )

    def _put_entity(self, entity: Entity) -> None:
        fields = entity.model_dump(include={"id", "name", "type"})
        self.query("MERGE (e:Entity {id: $id}) SET e.name = $name, e.type = $type", **fields)
        # A retraction can undo a merge, so the merge is an edge, and no node is folded into another.
        self.query("MATCH (:Entity {id: $id})-[link:MERGED_INTO]->() DELETE link", id=entity.id)
        if entity.merged_into:
            self.query("MERGE (:Entity {id: $id})", id=entity.merged_into)
            self.query(
                "MATCH (a:Entity {id: $id}), (b:Entity {id: $into}) CREATE (a)-[:MERGED_INTO]->(b)",
                id=entity.id,
                into=entity.merged_into,
            )

    def _forget_entity(self, entity_id: str) -> None:
        # It may be mentioned again under the same id, and those new claims may have arrived already.
        self.query("MATCH (e:Entity {id: $id}) SET e.name = NULL, e.type = NULL", id=entity_id)
        self.query("MATCH (:Entity {id: $id})-[link:MERGED_INTO]->() DELETE link", id=entity_id)

    def sweep(self) -> None:
        """Deletes the nameless nodes that nothing points to."""
        self.query("MATCH (e:Entity) WHERE e.name IS NULL AND NOT EXISTS { MATCH ()-[]->(e) } DETACH DELETE e")

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        self.query("BEGIN TRANSACTION")
        try:
            yield
        except BaseException:
            # A statement that fails has rolled back already.
            with suppress(RuntimeError):
                self.query("ROLLBACK")
            raise
        self.query("COMMIT")


def build(graph: Graph, client: BlockingClient, *, follow: bool) -> None:
    """An update's offset is committed only once the loop has asked for the next, and so after it is stored."""
    with client.subscribe(Claim, Entity, consumer_group=graph.consumer_group, follow=follow) as updates:
        for update in updates:
            graph.apply(update)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("database", type=Path)
    parser.add_argument("--on", type=date.fromisoformat, metavar="YYYY-MM-DD", help="say what held on this date")
    parser.add_argument("--group", default="default", help="whose memory to ask about")
    arguments = parser.parse_args()
    with closing(Graph(arguments.database)) as graph, BlockingClient() as client:
        try:
            build(graph, client, follow=arguments.on is None)
        finally:
            graph.sweep()
        for fact in graph.held_on(arguments.group, arguments.on):
            # `repr` keeps control characters in a name away from the terminal.
            print(*(part if part.isprintable() else repr(part) for part in fact), sep="\t")


if __name__ == "__main__":
    try:
        main()
    except FactmillError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        pass
