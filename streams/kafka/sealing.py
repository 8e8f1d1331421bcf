"""Keeps what outlives a forget from confirming a guess at a name: the state's keys, old retractions, and ids.

One secret serves all the pipelines on the same inputs, so they give the same ids and can read the same archive.
"""

import base64
import hmac
import os
import re
import uuid
from binascii import unhexlify
from typing import Self

from aiokafka import TopicPartition
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV

from factmill.schemas import SetupError
from factmill.streams.kafka.cluster import Cluster
from factmill.streams.kafka.connection import connected, new_producer
from factmill.streams.kafka.sender import confirm
from factmill.streams.kafka.topics import STATE_KEY

_MARK = "~"
_KEY_BYTES = 32
# For a broker that nothing outlives. Its ids are not keyed, so that two runs give the same.
NO_SECRET = bytes(_KEY_BYTES)
# Keys are ASCII, so this byte can stand before a digest that is packed to half its length.
_DIGEST, _PACKED = re.compile(rb"([0-9a-f]{32})"), re.compile(rb"\x80(.{16})", re.DOTALL)


class Seal:
    """A sealed key is `~/TABLE/CIPHERTEXT`. Equal keys give equal ones, as compaction needs."""

    def __init__(self, secret: bytes, topic: str) -> None:
        self._cipher = AESSIV(secret)
        self._topic = topic
        # What `State.keyed` mixes into ids.
        self.salt = hmac.digest(secret, b"ids", "sha256").hex().encode() if secret != NO_SECRET else None

    @classmethod
    async def of(cls, cluster: Cluster, *, create: bool = True, secret: bytes | None = None) -> Self:
        """With the inputs' secret. If several workers make one at once, the first on the topic counts."""
        settings = cluster.settings
        partition, secret = TopicPartition(settings.prefix + STATE_KEY, 0), secret or os.urandom(_KEY_BYTES)
        if not await cluster.has_topic(partition.topic):
            return cls(secret, partition.topic)
        if create and not (await cluster.ends([partition]))[partition]:
            async with connected(new_producer(settings), settings) as producer:
                # Under a key of its own, so that compaction never replaces it.
                sent = await producer.send(partition.topic, secret.hex().encode(), uuid.uuid4().hex.encode(), 0)
                await confirm([sent], settings)
            if sent.result().offset == 0:
                return cls(secret, partition.topic)
        first = await cluster.first_record(partition, 0, (await cluster.ends([partition]))[partition])
        return cls(bytes.fromhex(first.value.decode()) if first and first.value else secret, partition.topic)

    def close(self, key: str) -> str:
        parts = _DIGEST.split(key.encode())
        parts[1::2] = [b"\x80" + unhexlify(digest) for digest in parts[1::2]]
        ciphertext = base64.urlsafe_b64encode(self.encipher(b"".join(parts))).decode()
        return f"{_MARK}/{key.partition('/')[2].partition('/')[0]}/{ciphertext}"

    def open(self, stored: str) -> str:
        """A key that is not sealed is returned as it is."""
        if not stored.startswith(_MARK):
            return stored
        packed = self.decipher(base64.urlsafe_b64decode(stored.rpartition("/")[2]))
        return _PACKED.sub(lambda found: found[1].hex().encode(), packed).decode()

    def encipher(self, plain: bytes) -> bytes:
        return self._cipher.encrypt(plain, None)

    def decipher(self, sealed: bytes) -> bytes:
        try:
            return self._cipher.decrypt(sealed, None)
        except InvalidTag:
            raise SetupError(
                f"The state and the archive cannot be read with the secret on the topic {self._topic}, which must "
                "have been deleted. Restore it from a backup."
            ) from None
