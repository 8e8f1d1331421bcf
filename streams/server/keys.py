"""API keys. They lie hashed on a compacted topic, so they need no store, and outlive a store's rebuild."""

import hashlib
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase

from aiokafka import TopicPartition
from pydantic import BaseModel, Field, ValidationError

from factmill.agents.core import clock
from factmill.schemas import RecordError, UtcTime
from factmill.schemas.errors import NotFound
from factmill.schemas.fields import Identifier
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_producer
from factmill.streams.kafka.sender import confirm
from factmill.streams.kafka.topics import KEYS, ensure_keys

USUAL_RATE = 100

_AS_GLOB = {"\\*": "[*]", "?": "[?]", "[": "[[]"}
_SPECIAL = re.compile(r"\\\*|[?[]")
_WILDCARD = re.compile(r"(?<!\\)\*")


class Key(BaseModel):
    """What is known of a key. Its secret has 256 random bits, so a quick hash is as safe as a slow one."""

    id: str
    name: Identifier | None = None
    # `*` stands for any characters, slashes too, and `\*` for an asterisk. Nothing else is special.
    groups: list[Identifier] = Field(min_length=1)
    read_only: bool = False
    # Requests a second, on each server.
    rate: int = Field(USUAL_RATE, ge=1, le=1_000_000)
    created_at: UtcTime
    revoked_at: UtcTime | None = None
    sha256: str

    def reaches(self, group_id: str) -> bool:
        return any(fnmatchcase(group_id, _SPECIAL.sub(lambda m: _AS_GLOB[m[0]], one)) for one in self.groups)

    @property
    def only_group(self) -> str | None:
        first, *others = self.groups
        return None if others or _WILDCARD.search(first) else first.replace("\\*", "*")


class Keyring:
    """The keys as of the last `refresh`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._partition = TopicPartition(cluster.settings.prefix + KEYS, 0)
        self._by_hash: dict[str, Key] = {}
        self._reached = 0

    async def open(self) -> None:
        await ensure_keys(self._cluster)
        await self.refresh()

    @property
    def keys(self) -> list[Key]:
        return sorted(self._by_hash.values(), key=lambda key: key.created_at)

    def find(self, secret: str) -> Key | None:
        """None if it is unknown or revoked."""
        key = self._by_hash.get(_hash(secret))
        return key if key and not key.revoked_at else None

    async def end(self) -> int:
        return (await self._cluster.ends([self._partition]))[self._partition]

    async def refresh(self, end: int | None = None) -> None:
        """Reads whatever was written since the last time, which is nearly always nothing."""
        cluster, partition = self._cluster, self._partition
        if (end := await self.end() if end is None else end) == self._reached:
            return
        if end < self._reached:
            # The topic was made anew.
            self._by_hash, self._reached = {}, 0
        start = max(self._reached, (await cluster.starts([partition]))[partition])
        async for records in cluster.read({partition: start}, {partition: end}):
            for record in records:
                with suppress(ValidationError):
                    key = Key.model_validate_json(record.value or b"")
                    self._by_hash[key.sha256] = key
        self._reached = end

    async def create(
        self, groups: Sequence[str], *, read_only: bool = False, name: str | None = None, rate: int = USUAL_RATE
    ) -> tuple[Key, str]:
        """Returns the key, and its secret, which is kept nowhere."""
        id = secrets.token_hex(6)
        secret = f"fm_{id}_{secrets.token_hex(32)}"
        given = {"name": name, "groups": groups, "read_only": read_only, "rate": rate}
        try:
            key = Key.model_validate(given | {"id": id, "created_at": clock.now(), "sha256": _hash(secret)})
        except ValidationError as error:
            raise RecordError.invalid(error) from None
        await self._write(key)
        return key, secret

    async def revoke(self, given: str) -> Key:
        """By its id, or by the key itself. Every server refuses it from the moment that this returns."""
        await self.refresh()
        key = self._by_hash.get(_hash(given)) or next((key for key in self.keys if key.id == given), None)
        if key is None:
            raise NotFound("There is no such key. `factmill keys list` shows their ids.")
        if not key.revoked_at:
            await self._write(key := key.model_copy(update={"revoked_at": clock.now()}))
        return key

    async def _write(self, key: Key) -> None:
        settings = self._cluster.settings
        async with connected(new_producer(settings), settings) as producer:
            sent = await producer.send(self._partition.topic, key.model_dump_json().encode(), key.id.encode(), 0)
            await confirm([sent], settings)


def _hash(secret: str) -> str:
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
