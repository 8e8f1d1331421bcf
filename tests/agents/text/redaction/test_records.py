import base64
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from factmill.agents.text.redaction import RedactionOptions, Redactor
from factmill.schemas import RecordError
from factmill.schemas.decoding import decode

REDACTOR = Redactor(RedactionOptions(redact="secrets,email"))
SAID = "🐝 My password is\nplum-otter-42, ok?"
MASKED = "🐝 My password is\n*************, ok?"


def masked(fields):
    return json.loads(REDACTOR.record(json.dumps(fields).encode()))


def test_only_the_masked_value_changes_in_a_record():
    record = b'{ "a":1.50, "a" : "caf\\u00e9",\n"content": "pw: hunter2" }'
    assert REDACTOR.record(record) == record.replace(b"hunter2", b"*******")


def test_fields_are_masked_by_their_names_and_at_any_depth():
    data = {"userPassword": "two words", "pin": 1234, "card": 4111111111111111, "max_token": 4000, "key": "colour"}
    assert masked({"content": data, "sources": [{"citation": SAID}]}) == {
        "content": data | {"userPassword": "*********", "pin": "****", "card": "*" * 16},
        "sources": [{"citation": MASKED}],
    }


def test_ids_stay_so_that_groups_stay_apart_and_can_be_forgotten():
    ids = {"groupId": "ann@example.com", "id": 4111111111111111, "speaker": "ann@example.com"}
    assert masked(ids | {"properties": {"id": "ann@example.com", "bob@example.com": 1}}) == ids | {
        "properties": {"id": "*" * 15, "*" * 15: 1}
    }


def test_an_asserted_triple_still_names_its_entity():
    entity, triple = (
        {"type": "Person", "external_id": "a@example.com"},
        {"subject": "a@example.com", "predicate": "mails"},
    )
    asserted = masked({"asserted": {"entities": [entity], "triples": [triple | {"object": "b@example.com"}]}})[
        "asserted"
    ]
    assert asserted == {"entities": [entity], "triples": [triple | {"object": "*" * 13}]}


def test_json_in_a_text_stays_json_and_a_curation_keeps_its_digests():
    content = masked({"content": json.dumps({"pin": 1234, "id": "a@example.com", "note": SAID})})["content"]
    assert json.loads(content) == {"pin": "****", "id": "*" * 13, "note": MASKED}
    curation = {"names": ["4111111111111111abcdefabcdefabcd"], "by": "a@example.com"}
    assert masked({"curation": curation | {"reason": SAID}}) == {"curation": curation | {"reason": MASKED}}


def test_a_secret_is_masked_where_another_field_repeats_it_with_no_label():
    fact = masked({"input": {"edge_fact": "Nadia uses plum-otter-42.", "previous_episodes": [SAID]}})["input"]
    assert fact == {"edge_fact": "Nadia uses *************.", "previous_episodes": [MASKED]}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32-le"])
def test_every_encoding_of_a_record_is_masked(encoding):
    record = json.dumps({"content": SAID}, ensure_ascii=False).encode(encoding)
    assert decode(REDACTOR.record(record))["content"] == MASKED


def test_a_frame_and_an_event_are_looked_into():
    record = json.dumps({"content": SAID}).encode()
    event = json.dumps({"specversion": "1.0", "data_base64": base64.b64encode(record).decode()}).encode()
    for value in (b"\0\0\0\0\xe7" + record, event):
        assert decode(REDACTOR.record(value))["content"] == MASKED


@pytest.mark.parametrize(
    "record",
    [
        json.dumps({"content": SAID}).encode()[:-2],
        b'{"content": "a "quote", password:\\n\\u0070lum-otter-42"}',
        b'{"content": "\xff My password is plum-otter-42"}',
        b'{"content": "\\ud83d My password is plum-otter-42"}',
        b"{'password': 'plum-otter-42',}",
        b"My password is plum-otter-42",
        b'["My password is plum-otter-42"]',
        '{"content": "My password is plum-otter-42"}'.encode("utf-16-le")[:-1],
    ],
)
def test_an_invalid_record_is_masked_and_stays_invalid(record):
    value = REDACTOR.record(record)
    assert b"otter" not in value.replace(b"\0", b"")
    assert b"password" in value.replace(b"\0", b"")
    if b"ud83d My" in record:
        assert b"\\ud83d" in value
    else:
        with pytest.raises(RecordError):
            decode(value)


def test_headers_are_masked():
    headers = [("Authorization", b"abc"), ("x-api-key", b"abc"), ("note", b"pw=hunter2"), ("a", None), ("b", b"\xff")]
    assert [value for _, value in REDACTOR.headers(headers)] == [b"***", b"***", b"pw=*******", None, b"\xff"]


PIECES = [
    "password",
    "PIN",
    " is ",
    "=",
    ":",
    " ",
    "\n",
    '"',
    "\\",
    "'",
    "a1b2c3d4",
    "4111 ",
    "é🐝",
    "</",
    ">",
    "*",
    ".",
]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join), st.binary(max_size=8))
def test_masking_moves_no_character_and_no_bytes_make_it_fail(text, noise):
    after = masked({"content": text})["content"]
    assert all(new in (old, "*") for old, new in zip(text, after, strict=True))
    assert isinstance(REDACTOR.record(noise + text.encode()), bytes)


def test_a_field_that_is_called_an_id_keeps_its_value_but_not_a_vendors_key():
    key = "AKIA" + "Q7ZT2LMV9XKC4RBN"
    record = {"content": "Hi", "properties": {"order_id": "4532015112830366", "n": "4111111111111111", "keyId": key}}
    masked = json.loads(REDACTOR.record(json.dumps(record).encode()))["properties"]
    assert masked == {"order_id": "4532015112830366", "n": "*" * 16, "keyId": "*" * 20}
