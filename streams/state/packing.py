"""Compresses state values on their way to Kafka and the cache. Agents only ever see them plain."""

import zlib

# No JSON starts with these. The last byte numbers the dictionary: a new one needs a new number, and this one stays.
_PREFIX = b"\xffFM\x01"
# The same dictionary without the key, for a value that lies under a sealed one.
_UNPRIMED = b"\xffFM\x02"
_LEAST_BYTES = 80
# Left plain, so that searching a state topic for something that was said still shows whether it has been erased.
_PLAIN_TABLES = ("/turn/", "/name/")
# Raw deflate with an 8 KB window, which is quick to set up.
_WINDOW_BITS, _MEMORY_LEVEL = -13, 5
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


def pack(key: str, value: bytes | None, *, sealed: bool = False) -> bytes | None:
    if value is None or len(value) < _LEAST_BYTES or any(table in key for table in _PLAIN_TABLES):
        return value
    prefix, primer = (_UNPRIMED, _DICTIONARY) if sealed else (_PREFIX, _primer(key))
    compressor = zlib.compressobj(wbits=_WINDOW_BITS, memLevel=_MEMORY_LEVEL, zdict=primer)
    return min(value, prefix + compressor.compress(value) + compressor.flush(), key=len)


def unpack(key: str, stored: bytes) -> bytes:
    if not stored.startswith((_PREFIX, _UNPRIMED)):
        return stored
    primer = _primer(key) if stored.startswith(_PREFIX) else _DICTIONARY
    return zlib.decompressobj(_WINDOW_BITS, primer).decompress(stored[len(_PREFIX) :])


def _primer(key: str) -> bytes:
    """Values often repeat the digests in their key."""
    return key.encode() + _DICTIONARY
