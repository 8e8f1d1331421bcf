import json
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


def test_a_digest_that_is_in_the_key_is_not_stored_again():
    digests = [sha256(bytes([n])).hexdigest()[:32] for n in range(4)]
    key, value = "g/mark/" + "/".join(digests), json.dumps(digests).encode()

    assert unpack(key, stored := pack(key, value)) == value
    assert len(stored) < len(pack("g/mark/k", value)) / 2


def test_the_dictionary_of_stored_values_never_changes():
    assert sha256(packing._DICTIONARY).hexdigest()[:16] == "015573a69109d5fd"
