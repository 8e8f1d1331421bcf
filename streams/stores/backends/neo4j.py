"""The store in Neo4j 5.26 or later. It touches only nodes whose labels start with `Factmill`."""

import logging
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from neo4j import GraphDatabase, ManagedTransaction
from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError

from factmill.schemas import SetupError
from factmill.schemas.errors import Overtaken, StoreUnavailable
from factmill.streams.stores.address import Address, no_store_yet
from factmill.streams.stores.backends.neo4j_graph import STORED_FIELDS, edge_of, item_of, links_of, node_of, tokens
from factmill.streams.stores.contract import (
    SCHEMA_VERSION,
    Changes,
    Mark,
    Partition,
    Position,
    Store,
    Vector,
    best,
    check_version,
)
from factmill.streams.stores.items import Item, Kind, Scope

T = TypeVar("T")

_OLDEST_NEO4J = (5, 26)
# What touches every node goes in parts, to fit a small heap.
_NODES_IN_A_PART = 2000
# What may go well another time, though the driver would not repeat it: a transaction that the server or an operator
# ended, a cluster's change of leader, and a node that another writer deleted while it was being read.
_PASSING = re.compile(
    r"\.Transaction\.(LockClientStopped|Terminated|Transaction(TimedOut|MarkedAsFailed|NotFound|StartFailed|CommitFailed))"
    r"|\.Cluster\.|\.EntityNotFound"
)
_SCHEMA = (
    "CONSTRAINT factmill_setting IF NOT EXISTS FOR (n:FactmillSetting) REQUIRE n.name IS UNIQUE",
    "CONSTRAINT factmill_key IF NOT EXISTS FOR (n:Factmill) REQUIRE n.key IS UNIQUE",
    "INDEX factmill_by_time IF NOT EXISTS FOR (n:Factmill) ON (n.group_id, n.kind, n.said_until)",
    "INDEX factmill_in_order IF NOT EXISTS FOR (n:Turn) ON (n.thread, n.place)",
    "INDEX factmill_unembedded IF NOT EXISTS FOR (n:Factmill) ON (n.unembedded_in)",
    "FULLTEXT INDEX factmill_words IF NOT EXISTS FOR (n:Factmill) ON EACH [n.word_tokens, n.label_tokens] "
    "OPTIONS {indexConfig: {`fulltext.analyzer`: 'whitespace'}}",
)
# Writers take turns. They would otherwise deadlock on the entities that their claims share.
_LOCK = "MATCH (s:FactmillSetting {name: 'schema_version'}) SET s.lock = true REMOVE s.lock"
_MOVE = """
    UNWIND $moves AS move
    MERGE (p:FactmillPosition {topic: move.topic, partition: move.partition}) ON CREATE SET p.next_offset = 0
    WITH p, move WHERE p.next_offset = move.expected
    SET p.next_offset = move.offset, p.stored_at = move.stored_at
    RETURN count(p)"""
_DROP_EDGES = """
    UNWIND $keys AS key
    MATCH (a)<-[:SUBJECT]-(c:Factmill {key: key})-[:OBJECT]->(b)
    WITH a, b, c MATCH (a)-[edge]->(b) WHERE edge.claim_id = c.id
    DELETE edge"""
_DROP_LINKS = """
    UNWIND $keys AS key
    MATCH (:Factmill {key: key})-[link:SUBJECT|OBJECT|INVOLVES|CITES]->(other:Factmill) WHERE link.claim_id IS NULL
    DELETE link
    RETURN DISTINCT other.key"""
# The topics have no common order, so a node that is linked to is a bare key while it has no record.
_EMPTY = "UNWIND $keys AS key MATCH (n:Factmill {key: key}) SET n = {key: key} REMOVE n:Claim:Entity:Turn:Passage"
_SWEEP = """
    UNWIND $keys AS key
    MATCH (n:Factmill {key: key}) WHERE n.kind IS NULL AND NOT EXISTS { (:Factmill)-->(n) }
    DETACH DELETE n"""
_PUT = """
    UNWIND $nodes AS node
    MERGE (n:Factmill {{key: node.key}})
    WITH n, node, CASE WHEN n.text = node.text THEN n.embedding END AS kept
    SET n = node, n:{label}, n.embedding = kept,
        n.unembedded_in = CASE WHEN kept IS NULL AND node.text <> '' THEN node.group_id END"""
_LINK = """
    UNWIND $links AS link
    MATCH (a:Factmill {{key: link.source}})
    MERGE (b:Factmill {{key: link.target}})
    CREATE (a)-[r:`{type}`]->(b) SET r = link.properties"""
# For these claims, and those of these entities. "Mel is proud of Uma" is about Uma, but its object is not Uma.
_RELATE = """
    UNWIND $keys AS key
    MATCH (:Factmill {key: key})-[link:OBJECT]-() WHERE link.predicate IS NOT NULL AND link.claim_id IS NULL
    WITH DISTINCT link, startNode(link) AS c, endNode(link) AS b
    MATCH (c)-[:SUBJECT]->(a)
    OPTIONAL MATCH (a)-[old:RELATES_TO {claim_id: c.id}]->(b)
    DELETE old
    WITH link, a, b, c WHERE any(name IN b.aliases + b.name WHERE toLower(name) = toLower(c.object))
    CREATE (a)-[edge:RELATES_TO]->(b) SET edge = properties(link), edge.claim_id = c.id"""
_IN_GROUP = "MATCH (n:Factmill {group_id: $group_id, kind: $kind}) WHERE n.said_until IS NOT NULL"
_MATCHING = "CALL db.index.fulltext.queryNodes('factmill_words', $lucene) YIELD node AS n, score WHERE n.kind = $kind"

# Its messages repeat the errors that are raised here, and warn of each label that is not in use yet.
if logging.getLogger("neo4j").level == logging.NOTSET:
    logging.getLogger("neo4j").setLevel(logging.CRITICAL)


class Neo4jStore(Store):
    """Users' text is only ever a parameter."""

    def __init__(self, address: Address, *, create: bool) -> None:
        self._address = address
        place, question, parameters = address.location.partition("?")
        host, _, database = place.partition("/")
        self._database = database.strip("/") or None
        with self._errors():
            self._driver = GraphDatabase.driver(
                f"{address.scheme}://{host}{question}{parameters}",
                auth=address.login,
                connection_timeout=10,
                max_transaction_retry_time=0,
            )
        try:
            self._prepare(create)
        except BaseException:
            self._driver.close()
            raise

    def close(self) -> None:
        self._driver.close()

    def setting(self, name: str, default: str | None = None) -> str | None:
        found = self._read("MATCH (s:FactmillSetting {name: $name}) RETURN s.value", name=name)
        if not found and default is not None:
            merge = "MERGE (s:FactmillSetting {name: $name}) ON CREATE SET s.value = $value RETURN s.value"
            found = self._change(merge, name=name, value=default)
        return found[0][0] if found else None

    def positions(self) -> dict[Partition, Position]:
        rows = self._read("MATCH (p:FactmillPosition) RETURN p.topic, p.partition, p.next_offset, p.stored_at")
        return {(topic, partition): Position(offset, stored_at) for topic, partition, offset, stored_at in rows}

    def write(self, changes: Changes) -> None:
        moves = [
            {"topic": topic, "partition": partition, "expected": expected, **position._asdict()}
            for (topic, partition), (expected, position) in changes.moves.items()
        ]
        claims = [item for item in changes.puts if item.kind == "claim"]
        relinked = [item.key for item in claims] + [key for key in changes.deletes if key.startswith("claim:")]
        links = [link for claim in claims for link in links_of(claim)]
        edges = [edge for claim in claims if (edge := edge_of(claim))]

        def work(tx: ManagedTransaction) -> None:
            if tx.run(_MOVE, moves=moves).value() != [len(moves)]:
                raise Overtaken("an offset has moved")
            tx.run(_DROP_EDGES, keys=relinked)
            unlinked = tx.run(_DROP_LINKS, keys=relinked).value()
            tx.run(_EMPTY, keys=changes.deletes)
            for kind in {item.kind for item in changes.puts}:
                tx.run(
                    _PUT.format(label=kind.title()), nodes=[node_of(one) for one in changes.puts if one.kind == kind]
                )
            # The links come first, since they make the nodes that the edges join.
            for rows in (links, edges):
                for name in {row["type"] for row in rows}:
                    tx.run(_LINK.format(type=name), links=[row for row in rows if row["type"] == name])
            tx.run(_RELATE, keys=[item.key for item in changes.puts if item.kind in ("claim", "entity")])
            tx.run(_SWEEP, keys=list({*changes.deletes, *unlinked}))

        self._write(work)

    def clear(self) -> None:
        # The source goes last, so that a clearing cut short is refused.
        flag = "MERGE (s:FactmillSetting {name: 'source'}) SET s.value = 'a rebuild that was interrupted'"
        self._change(flag)
        for label in ("Factmill", "FactmillPosition", "FactmillSetting {name: 'source'}"):
            part = f"MATCH (n:{label}) WITH n LIMIT {_NODES_IN_A_PART} DETACH DELETE n RETURN count(*)"
            while self._change(part) != [[0]]:
                pass

    def get(self, keys: Collection[str]) -> dict[str, Item]:
        found = self._items("UNWIND $keys AS key MATCH (n:Factmill {key: key}) WHERE n.kind IS NOT NULL", keys=[*keys])
        return {item.key: item for item in found}

    def latest(self, scope: Scope, limit: int) -> list[Item]:
        match, values = _scoped(scope)
        return self._items(
            f"{match} WITH n ORDER BY n.said_until DESC, n.place DESC LIMIT $limit", **values, limit=limit
        )

    def marks(self, scope: Scope, before: Mark | None, limit: int) -> list[Mark]:
        match, values = _scoped(scope)
        if before:
            match += " AND n.said_until <= $before[0] AND [n.said_until, n.place, n.key] < $before"
        match += " RETURN n.said_until, n.place, n.key ORDER BY n.said_until DESC, n.place DESC, n.key DESC"
        rows = self._read(f"{match} LIMIT $limit", **values, before=list(before or ()), limit=limit)
        return [Mark(*row) for row in rows]

    def groups(self, start: str) -> list[str]:
        # The last two conditions let it use the index.
        below = "n.group_id STARTS WITH $start AND n.kind IS NOT NULL AND n.said_until IS NOT NULL"
        rows = self._read(f"MATCH (n:Factmill) WHERE {below} RETURN DISTINCT n.group_id", start=start)
        return sorted(group_id for (group_id,) in rows)

    def around(self, turn: Item, reach: int) -> tuple[list[Item], list[Item]]:
        side = """MATCH (n:Turn {{thread: $thread}}) WHERE n.place {0} $place
            WITH n ORDER BY n.thread {1}, n.place {1} LIMIT $reach"""
        both = f"CALL () {{ {side.format('<', 'DESC')} RETURN n UNION ALL {side.format('>', 'ASC')} RETURN n }}"
        found = self._items(both, thread=turn.thread, place=turn.place, reach=reach)
        return [one for one in found if one.place < turn.place], [one for one in found if one.place > turn.place]

    def by_words(self, scope: Scope, terms: Collection[str], limit: int) -> dict[str, float]:
        if not terms:
            return {}
        match, values = _scoped(scope, terms)
        # The index yields its best first.
        return best(dict(self._read(f"{match} RETURN n.key, score LIMIT $limit", **values, limit=limit)), limit)

    def by_meaning(self, scope: Scope, vector: Vector, limit: int) -> dict[str, float]:
        if not vector.any():
            return {}
        match, values = _scoped(scope)
        rows = self._read(
            f"""{match} AND n.embedding IS NOT NULL
            RETURN n.key, 2 * vector.similarity.cosine(n.embedding, $vector) - 1 AS cosine
            ORDER BY cosine DESC LIMIT $limit""",
            **values,
            vector=vector.tolist(),
            limit=limit,
        )
        return best(dict(rows), limit)

    def frequencies(self, group_id: str, kind: Kind, terms: Collection[str]) -> tuple[int, dict[str, float]]:
        [[size, counts]] = self._read(
            f"""RETURN COUNT {{ {_IN_GROUP} }}, [token IN $tokens | COUNT {{
                CALL db.index.fulltext.queryNodes('factmill_words', 'word_tokens:' + token, {{limit: 5000}})
                YIELD node RETURN node }}]""",
            group_id=group_id,
            kind=kind,
            tokens=tokens(group_id, kind, terms),
        )
        return size, dict(zip(terms, counts, strict=True))

    def scan(self, after: str, limit: int) -> list[Item]:
        match = "MATCH (n:Factmill) WHERE n.key > $after AND n.kind IS NOT NULL WITH n ORDER BY n.key LIMIT $limit"
        return self._items(match, after=after, limit=limit)

    def raise_version(self) -> None:
        self._change("MATCH (s:FactmillSetting {name: 'schema_version'}) SET s.value = $to", to=str(SCHEMA_VERSION))

    def use_embedder(self, name: str) -> None:
        if self.setting("embedder", name) == name:
            return
        # Under this name no vector is stored or searched, and a change that is cut short begins again.
        interim = f"none, during a change to {name}"
        setting = "MATCH (s:FactmillSetting {name: 'embedder'})"
        self._change(f"{setting} SET s.value = $interim", interim=interim)
        part = f"""MATCH (n:Factmill) WHERE n.key > $after WITH n ORDER BY n.key LIMIT {_NODES_IN_A_PART}
            SET n.embedding = null, n.unembedded_in = CASE WHEN n.text <> '' THEN n.group_id END
            RETURN max(n.key)"""
        after = ""
        while after is not None:
            [[after]] = self._change(part, after=after)
        self._change(f"{setting} WHERE s.value = $interim SET s.value = $name", interim=interim, name=name)

    def unembedded(self, limit: int, group_id: str | None = None) -> list[Item]:
        which = "IS NOT NULL WITH n" if group_id is None else "= $group_id WITH n ORDER BY n.known_from DESC"
        match = f"MATCH (n:Factmill) WHERE n.unembedded_in {which} LIMIT $limit"
        return self._items(match, group_id=group_id, limit=limit)

    def put_vectors(self, embedder: str, vectors: Sequence[tuple[Item, Vector]]) -> None:
        # Neo4j refuses the cosine of a vector of zeros.
        rows = [{"key": one.key, "text": one.text, "vector": v.tolist() if v.any() else None} for one, v in vectors]
        put = """MATCH (:FactmillSetting {name: 'embedder', value: $embedder})
            UNWIND $rows AS row MATCH (n:Factmill {key: row.key}) WHERE n.text = row.text
            SET n.embedding = row.vector, n.unembedded_in = null"""
        self._change(put, embedder=embedder, rows=rows)

    def _prepare(self, create: bool) -> None:
        if (version := self.setting("schema_version")) is None:
            if not create:
                raise no_store_yet(self._address)
            [[found]] = self._read("CALL dbms.components() YIELD versions RETURN versions[0] LIMIT 1")
            if tuple(int(part) for part in found.replace("-", ".").split(".")[:2]) < _OLDEST_NEO4J:
                raise SetupError(f"The store {self._address} is Neo4j {found}. Upgrade it to 5.26 or later.")
            with self._errors(), self._driver.session(database=self._database) as session:
                for statement in _SCHEMA:
                    try:
                        session.run(f"CREATE {statement}").consume()
                    except Neo4jError as error:
                        # Another sink has made it in the same moment.
                        if "AlreadyExists" not in (error.code or ""):
                            raise
                session.run("CALL db.awaitIndexes()").consume()
            version = self.setting("schema_version", str(SCHEMA_VERSION))
        check_version(version, str(self._address))

    def _items(self, match: str, **parameters: Any) -> list[Item]:
        return [item_of(stored) for (stored,) in self._read(f"{match} RETURN n {STORED_FIELDS}", **parameters)]

    def _read(self, cypher: str, **parameters: Any) -> list[Any]:
        # A write session, so that in a cluster the leader answers, which has all that was committed.
        with self._errors(), self._driver.session(database=self._database) as session:
            return session.run(cypher, parameters).values()

    def _change(self, cypher: str, **parameters: Any) -> list[Any]:
        return self._write(lambda tx: tx.run(cypher, parameters).values())

    def _write(self, work: Callable[[ManagedTransaction], T]) -> T:
        def locked(tx: ManagedTransaction) -> T:
            tx.run(_LOCK)
            return work(tx)

        with self._errors(), self._driver.session(database=self._database) as session:
            return session.execute_write(locked)

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except (Neo4jError, DriverError, OSError) as error:
            code = getattr(error, "code", None) or ""
            reason = self._address.redact(error.message if isinstance(error, Neo4jError) else error).rstrip(".")
            cause = f"The store {self._address} cannot be used: {reason}."
            if "Memory" in code:
                raise StoreUnavailable(f"{cause} Raise the server's server.memory.heap.max_size.") from None
            if isinstance(error, Neo4jError) and (error.is_retryable() or _PASSING.search(code)):
                raise StoreUnavailable(f"{cause} The server's log may say more.") from None
            if isinstance(error, AuthError) or ".Security." in code:
                raise SetupError(f"{cause} Check the user and the password in FACTMILL_STORE.") from None
            if isinstance(error, ConfigurationError) or code.endswith("DatabaseNotFound"):
                raise SetupError(f"{cause} Write FACTMILL_STORE as neo4j://USER:PASSWORD@HOST/DATABASE.") from None
            if isinstance(error, Neo4jError):
                raise
            raise StoreUnavailable(f"{cause} Check that the server is up, and its address in FACTMILL_STORE.") from None


def _scoped(scope: Scope, terms: Collection[str] = ()) -> tuple[str, dict[str, Any]]:
    """Cypher that binds `n` to the scope's items and ends in a WHERE, and its parameters."""

    def any_of(field: str, choice: Collection[str]) -> str:
        return f"{field}:({' '.join(tokens(scope.group_id, scope.kind, choice)) or 'nothing'})"

    lucene = [f"+{any_of('label_tokens', choice)}^0" for choice in scope.labels]
    if terms:
        lucene.append(f"+{any_of('word_tokens', terms)}")
    match = f"{_MATCHING} AND n.group_id = $group_id" if lucene else _IN_GROUP
    values: dict[str, Any] = {"group_id": scope.group_id, "kind": scope.kind, "lucene": " ".join(lucene)}
    for name, operator, value in scope.comparisons():
        match += f" AND n.{name} {operator} ${name}"
        values[name] = value
    return match, values
