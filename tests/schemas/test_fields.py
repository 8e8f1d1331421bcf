import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.schemas import Address, FactRequest, Fragment, RecordError, Retraction
from factmill.schemas.decoding import decode, validate
from factmill.schemas.limits import MOST_BYTES, MOST_DEPTH, MOST_ITEMS

FACT = {"group_id": "g", "current_episode": "I left.", "edge_fact": "I left.", "reference_timestamp": 1741944600}


def read(record, model=Fragment):
    return validate(model, decode(record if isinstance(record, bytes) else json.dumps(record).encode()))


def refusal(record, model=Fragment):
    with pytest.raises(RecordError) as caught:
        read(record, model)
    return caught.value.info


def test_one_payload_has_one_digest_however_it_is_spelt():
    spellings = [
        {"id": "7", "group_id": "Zoë", "content": "Hi", "timestamp": "2025-03-14T09:30:00Z", "mood_now": 1},
        {"ID": 7, "groupId": "Zoe\u0308", "Text": "Hi", "TIMESTAMP": 1741944600, "moodNow": 1, "tier": None},
        {"Id": 7.0, "Group ID": " Zoë ", "text": "Hi", "content": "Hi", "timestamp": 1741944600000, "MOOD_NOW": 1},
        {"id": 7, "group-id": "Zoë", "content": "Hi", "timestamp": "2025-03-14 09:30", "mood_now": 1, "op": None},
    ]
    assert len({read(record).digests() for record in spellings}) == 1


def test_the_writers_offset_is_part_of_the_payload_unless_a_zone_is_named():
    times = ("2025-03-14T23:30:00Z", "2025-03-15T01:30:00+02:00")
    assert len({read({"content": "Hi", "timestamp": time}).digests() for time in times}) == 2
    zoned = [read({"content": "Hi", "timestamp": t, "timezone": "europe/tallinn"}) for t in (*times, "2025-03-15 1:30")]
    assert len({fragment.digests() for fragment in zoned}) == 1
    assert zoned[0].timezone == "Europe/Tallinn"


def test_text_is_kept_to_the_code_point():
    content = " Zoe\u0308\u00a0left.\r\n\0"
    assert read({"content": content}).content == content


def test_unknown_fields_are_kept_and_named():
    fragment = read({"content": "Hi", "_id": "x", "timestmap": 1})
    assert (fragment.id, fragment.model_extra) == (None, {"_id": "x", "timestmap": 1})
    assert fragment.unknown_field_warnings() == [
        "unknown field '_id'",
        "unknown field 'timestmap'; did you mean 'timestamp'?",
    ]
    assert read({"input": FACT | {"mood": 1}}, FactRequest).unknown_field_warnings() == ["unknown field 'mood'"]
    assert len(read({"content": "Hi"} | {f"x{n}": n for n in range(500)}).unknown_field_warnings()) == 21


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"text": "Other"}, "content: is given twice with different values, as 'content' and 'text'"),
        ({"group_id": "a", "groupId": "b"}, "group_id: is given twice"),
        ({"content": " \0"}, "content: must not be blank"),
        ({"group_id": ""}, "group_id: must not be blank"),
        ({"group_id": True}, "group_id: must be text or a whole number"),
        ({"id": 1.5}, "id: must be text or a whole number"),
        ({"id": 1e17}, "id: must be text or a whole number"),
        ({"id": "x" * 1025}, "id: has 1,025 characters"),
        ({"speaker": "a\0b"}, "speaker: must not hold a NUL"),
        ({"id": "\ud83d"}, "id: holds half of a character"),
        ({"extra": [{"\udc00": 1}]}, "extra.0.\\udc00: holds half of a character"),
        ({"timestamp": "soon"}, "timestamp: 'soon' is not a timestamp"),
        ({"timezone": "../../x"}, "timezone: '../../x' is not an IANA time zone"),
        ({"tier": "forever"}, "tier: Input should be"),
        ({"confidence": 0.9}, "confidence: must be a NATO code"),
        ({"namespace": "a/b/c/d/e/f/g"}, "namespace: may have 5 slashes"),
        ({"properties": {"score": float("nan")}}, "properties.score: is NaN"),
        ({"extra": 10**40}, "extra: is a number of more than 40 digits"),
    ],
)
def test_a_value_that_fails_is_an_error_that_names_its_field(fields, message):
    assert refusal({"content": "Hi"} | fields).message.startswith(message)


def test_a_key_given_twice_must_agree_with_itself():
    assert read(b'{"content": "a", "content": "a"}').content == "a"
    assert refusal(b'{"content": "a", "content": "b"}').message == "content: is given twice, with different values"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_record_may_be_in_any_unicode_encoding(encoding):
    assert read('{"content": "Zoë"}'.encode(encoding)).content == "Zoë"


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


@pytest.mark.parametrize(
    ("within", "past"),
    [
        (lambda: nested(MOST_DEPTH - 1), lambda: nested(MOST_DEPTH)),
        (lambda: [0] * MOST_ITEMS, lambda: [0] * (MOST_ITEMS + 1)),
        (lambda: "x" * (MOST_BYTES - 100), lambda: "x" * MOST_BYTES),
    ],
    ids=["depth", "items", "bytes"],
)
def test_a_record_past_a_limit_is_refused_but_keeps_its_address(within, past):
    record = {"group_id": "g", "content": "Hi"}
    assert read(record | {"extra": within()}).model_extra == {"extra": within()}
    assert refusal(record | {"extra": past()}).error_code == "TOO_LARGE"
    assert Address.of(decode(json.dumps(record | {"extra": past()}).encode())).group_id == "g"


def test_a_retraction_is_known_in_any_spelling_and_refuses_strays():
    fields = decode(b'{"OP": "Retract", "groupId": 5, "Conversation ID": "c"}')
    assert "op" in fields
    assert validate(Retraction, fields) == Retraction(group_id="5", conversation_id="c")
    stray = refusal({"op": "retract", "speaker_id": "s", "converstion_id": "c"}, Retraction)
    assert stray.message == "'converstion_id' is not a field of a retraction; did you mean 'conversation_id'?"
    assert 'op: must be "retract"' in refusal({"op": "add", "content": "Hi"}, Retraction).message


def test_only_an_envelope_gives_its_record_a_group():
    assert Address.of(decode(b'{"Input": {"GroupId": 0}}')).group_id == "0"
    assert Address.of({"content": "Hi", "input": {"group_id": "g"}}).group_id == "default"
    assert "differs" in refusal({"group_id": "other", "input": FACT}, FactRequest).message


def spellings(name):
    first, *rest = name.split("_")
    return st.sampled_from([name, name.upper(), first + "".join(map(str.title, rest)), f" {name.replace('_', ' ')} "])


names = st.sampled_from(["group_id", "namespace", "id", "idempotency_key", "conversation_id", "speaker", "speaker_id"])
addresses = st.dictionaries(names.flatmap(spellings), st.none() | st.integers() | st.text(max_size=4), max_size=5)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(st.characters(), max_size=3), inner),
    max_leaves=5,
)


@given(addresses)
def test_the_address_agrees_with_the_validated_fragment(fields):
    decoded = decode(json.dumps(fields | {"content": "Hi"}).encode())
    try:
        fragment = validate(Fragment, decoded)
    except RecordError:
        return
    assert Address.of(decoded) == Address(
        fragment.group_id or fragment.namespace or "default",
        tuple(filter(None, (fragment.id, fragment.idempotency_key))),
        fragment.conversation_id,
        tuple(filter(None, (fragment.speaker_id, fragment.speaker))),
    )


@given(st.dictionaries(st.sampled_from([*Fragment.model_fields, "extra", "input"]), values, max_size=2))
def test_any_fields_are_refused_or_survive_being_written_and_read_again(fields):
    record = json.dumps({"content": "Hi"} | fields).encode()
    assert Address.of(decode(record)).group_id.encode()
    try:
        fragment = read(record)
    except RecordError as error:
        assert error.info.model_dump_json()
    else:
        assert read(fragment.model_dump_json().encode()).digests() == fragment.digests()


@given(st.binary() | st.text('{}[]":,\\ud80 1e-\0').map(str.encode))
def test_any_bytes_are_an_object_or_a_record_error(value):
    try:
        assert isinstance(decode(value), dict)
    except RecordError as error:
        assert error.info.message.startswith("the record")
