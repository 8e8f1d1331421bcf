import json
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256

from factmill.streams.state import packing
from factmill.streams.state.packing import pack, unpack


def test_a_value_comes_back_as_it_was_and_is_never_larger():
    typical = json.dumps([{"evidence": [{"start": n, "end": n + 5, "quote": "Ines"}]} for n in range(9)]).encode()
    for value in (b"{}", typical, typical * 1000, bytes(range(200))):
        assert unpack("g/result/k", stored := pack("g/result/k", value)) == value
        assert len(stored) <= len(value)
    assert len(pack("g/result/k", typical)) < len(typical) / 2
    assert (pack("g/turn/k", typical), pack("g/result/k", None)) == (typical, None)


def test_threads_may_pack_at_once():
    values = [json.dumps(list(range(size))).encode() for size in range(1000, 1200)]
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda value: unpack("g/mark/k", pack("g/mark/k", value)), values)) == values


def test_the_dictionary_of_stored_values_never_changes():
    assert sha256(packing._DICTIONARY).hexdigest()[:16] == "015573a69109d5fd"
