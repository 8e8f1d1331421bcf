import base64
import json

import pytest

from factmill.schemas import RecordError
from factmill.schemas.decoding import decode

RECORD = {"id": "1", "groupId": "g", "content": "Zoë keeps bees."}
FIELDS = {"id": "1", "group_id": "g", "content": "Zoë keeps bees."}
EVENT = {"specversion": "1.0", "id": "e1", "source": "/chat", "type": "turn"}


def encoded(value):
    return json.dumps(value, ensure_ascii=False).encode()


@pytest.mark.parametrize("schema_id", [0, 7, ord("{"), 100_001, 2**31 - 1])
def test_json_in_a_schema_registry_frame_is_read(schema_id):
    assert decode(b"\0" + schema_id.to_bytes(4) + encoded(RECORD)) == FIELDS


@pytest.mark.parametrize("encoding", ["utf-16-be", "utf-32-be"])
def test_a_wide_encoding_is_not_taken_for_a_frame(encoding):
    assert decode((" " + json.dumps(RECORD)).encode(encoding)) == FIELDS


def test_a_cloud_events_data_is_the_record():
    assert decode(encoded(EVENT | {"data": RECORD})) == FIELDS
    assert decode(encoded(EVENT | {"data_base64": base64.b64encode(encoded(RECORD)).decode()})) == FIELDS
    assert decode(encoded(EVENT | {"data": RECORD, "content": "Mine."}))["content"] == "Mine."


def test_an_event_that_is_delivered_twice_is_one_record():
    first, again, other = (decode(encoded(EVENT | {"id": n, "data": {"content": "Yes."}})) for n in "112")
    assert first["idempotency_key"] == again["idempotency_key"] != other["idempotency_key"]


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"\0\0\0\0\x07\x02a", "Avro"),
        (b'\0\0\0\0\x07{"content": ', "not JSON"),
        (encoded(EVENT | {"data": "Hi"}), "data: "),
        (encoded(EVENT | {"data_base64": "?"}), "data_base64: "),
    ],
)
def test_what_holds_no_record_says_why(value, cause):
    with pytest.raises(RecordError, match=cause):
        decode(value)
