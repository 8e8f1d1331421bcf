"""Compresses state values on their way to Kafka and the cache. Agents only ever see them plain."""

import re
import threading
import zlib

import zstandard

# No JSON starts with these. The last byte numbers the codec and its dictionary: a new one needs a new number.
_PREFIX = b"\xffFM\x03"
# Raw deflate, which is only read. The first has the value's key before the dictionary.
_DEFLATED_WITH_KEY, _DEFLATED = b"\xffFM\x01", b"\xffFM\x02"
_LEAST_BYTES = 80
# Left plain, so that searching a state topic for something that was said still shows whether it has been erased.
_PLAIN_TABLES = re.compile("/turn/|/name/")
# Values are too short to repeat their own field names, so the compressor is primed with the usual ones.
_DICTIONARY = (
    b'{"model":"sentence-transformers/all-MiniLM-L6-v2","base64":"{"holder":"","saying":{"sentence":"","entities":["'
    b'"],"pools":[""]},"judge":"","negated":true,"hedged":true,"ended":true,"valid_at":"","invalid_at":"'
    b'-01-01T00:00:00Z","precision":"year","aliases":["","conversation_id":"","conversation":"'
    b'{"id":"","labels":{"ids":[""],"speakers":[""]},"revision":1,"payload":"","origin":{"topic":"memory.fragments",'
    b'"partition":0,"offset":,"time":"000Z"},"latest":{"topic":"","fingerprint":"'
    b'{"entities":[{"evidence":[{"start":"}],"name":"","type":"Person"},{"evidence":[{"start":"}],"relations":[{'
    b'"}],"confidence":0.9,"confidence_tier":"high","from_entity":"","to_entity":"","relation_type":"LIVES_IN"}],'
    b'"claims":[{"content":"","involved_entities":[""],"provenance":{"model":"openai:","template_id":"extraction",'
    b'"template_version":"2","prompt_hash":"","usage":{"input_tokens":,"output_tokens":,"cached_tokens":'
    b'{"revision":1,"rank":"","mentions":[{"key":"","type":"Person","kind":"person","spelling":"","speaker":{"name":"'
    b'"}},{"key":"","type":"Location","kind":"place"}],"contributions":[""],"receipt":{"id":"","group_id":"'
    b'"},"results":[[0,"",true,0.6,0.9],[1,"",false,]],"is_complete":true,"rules":"'
    b'{"mention":{"key":"","type":"Organization","kind":"organization","spelling":"","links":[""]},"variant":"'
    b'","bearer":"{"timeline":"","course":{"voice":""},"sources":{"900":},"latest":[[""]],"founder":"","published":"'
    b'{"namespace":"default","subject":"","predicate":"WORKS_AT","object":"","raw_expression":"","subject_name":"'
    b'","object_name":"","relation":"","mark":{"stance":{"thread":"","timed":true,"revises":true},"rank":"00000000'
    b'","said":17,"source":"","confidence":900,"claim":""},"provenance":{"source_id":"","timestamp":"20'
    b'Z","confidence_contribution":0.9,"context":"Extracted from text block by ","fragment_id":"","said_at":"20'
    b'Z","evidence":[{"start":,"end":,"quote":""}],"speaker":""},"placed":{"timeline":"","subject_id":"'
    b'","object_id":"","pair":"","link":">'
)


class _Zstandard(threading.local):
    """Unlike deflate it reads the dictionary once, and not for each value. Threads cannot share it."""

    def __init__(self) -> None:
        dictionary, bare = zstandard.ZstdCompressionDict(_DICTIONARY), zstandard.FORMAT_ZSTD1_MAGICLESS
        options = zstandard.ZstdCompressionParameters.from_level(3, format=bare)
        self.compress = zstandard.ZstdCompressor(dict_data=dictionary, compression_params=options).compress
        self.decompress = zstandard.ZstdDecompressor(dictionary, format=bare).decompress


_zstandard = _Zstandard()


def pack(key: str, value: bytes | None) -> bytes | None:
    if value is None or len(value) < _LEAST_BYTES or _PLAIN_TABLES.search(key):
        return value
    return min(value, _PREFIX + _zstandard.compress(value), key=len)


def unpack(key: str, stored: bytes) -> bytes:
    prefix, packed = stored[: len(_PREFIX)], stored[len(_PREFIX) :]
    if prefix == _PREFIX:
        return _zstandard.decompress(packed)
    if prefix in (_DEFLATED_WITH_KEY, _DEFLATED):
        primer = key.encode() + _DICTIONARY if prefix == _DEFLATED_WITH_KEY else _DICTIONARY
        return zlib.decompressobj(-zlib.MAX_WBITS, primer).decompress(packed)
    return stored
