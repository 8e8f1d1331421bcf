import json

from factmill.schemas import DeadLetter
from factmill.schemas.limits import MOST_BYTES, MOST_DEPTH, MOST_ITEMS
from tests.support.outputs import current, values

FACT = {"group_id": "g", "current_episode": "I joined in 2019.", "edge_fact": "I joined."}


def fragment(tail):
    return b'{"group_id": "g", "content": "Ines works at Orbel.", %b}' % tail


def fact(request_id, **fields):
    return json.dumps({"request_id": request_id, "input": FACT | {"reference_timestamp": 1.7e9} | fields}).encode()


# Each with words of its dead letter's message.
BAD_FRAGMENTS = [
    (None, "null"),
    (b"", "empty"),
    (b"\x80\x81\x82", "not UTF-8"),
    (b"\0\0\0\0\x07\x02a", "schema registry"),
    (b'{"content": "cut', "not JSON"),
    (b'{"content": "a\0b"}', "not JSON"),
    (b'[{"content": "a"}]', "a list"),
    (b"[" * 200_000, "nested"),
    (b"{}", "content"),
    (b'{"content": "\\u0000"}', "content: must not be blank"),
    (b'{"content": "cut \\ud83d"}', "content: holds half"),
    (b'{"content": "a", "group_id": "\\udc00"}', "group_id: holds half"),
    (b'{"content": "a", "group_id": "a\\u0000b"}', "NUL"),
    (b'{"content": "a", "group_id": {"a": 1}}', "group_id"),
    (b'{"op": "retract", "group_id": "g", "speeker_id": "s"}', "did you mean 'speaker_id'"),
    (b'{"op": ["retract"], "group_id": "g", "all": true}', "op"),
    (fragment(b'"\\ud800": 1'), "holds half"),
    (fragment(b'"content": "Other."'), "given twice"),
    (fragment(b'"GroupId": "h"'), "given twice"),
    (fragment(b'"score": NaN'), "score: is NaN"),
    (fragment(b'"score": 1e999'), "score: is NaN"),
    (fragment(b'"id": ' + b"9" * 100), "digits"),
    (fragment(b'"id": ' + b"9" * 100_000), "digits"),
    (fragment(b'"timestamp": "0000-01-01T00:00:00Z"'), "timestamp"),
    (fragment(b'"timestamp": "9999-12-31T23:59:59-23:00"'), "timestamp"),
    (fragment(b'"timestamp": 1e30'), "timestamp"),
    (fragment(b'"timezone": "zone.tab"'), "timezone"),
    (fragment(b'"extra": ' + b"[" * MOST_DEPTH + b"]" * MOST_DEPTH), "nested"),
    (fragment(b'"sources": [0%b]' % (b",0" * MOST_ITEMS)), "items"),
    (fragment(b'"extra": "%b"' % (b"x" * MOST_BYTES)), "bytes"),
]
BAD_FACTS = [
    (fact("year", reference_timestamp="0001-01-01T00:00:00+14:00"), "input.reference_timestamp"),
    (fact("half", edge_fact="\ud83d"), "input.edge_fact"),
    (fact("\ud83d"), "request_id"),
]
# As far as the limits allow.
EXTREMES = [
    b'"extra": ' + b"[" * (MOST_DEPTH - 1) + b"]" * (MOST_DEPTH - 1),
    b'"properties": ' + b'{"a":' * (MOST_DEPTH - 1) + b"1" + b"}" * (MOST_DEPTH - 1),
    b'"extra": [%b, 1.7e308, "\\u0000"]' % (b"9" * 40),
    b'"timestamp": "1000-01-03T00:00:00+23:59", "timezone": "America/New_York"',
    b'"timestamp": "2999-12-31T23:59:59-23:59"',
]


async def test_each_bad_record_is_one_dead_letter_and_the_next_gets_its_result(runner):
    async with runner:
        for number, (value, _) in enumerate(BAD_FRAGMENTS):
            await runner.send("fragments", value, key=b"g", headers=[("case", b"%d" % number)])
            await runner.send("fragments", fragment(b'"id": %d' % number))
        for number, (value, _) in enumerate(BAD_FACTS, len(BAD_FRAGMENTS)):
            await runner.send("facts", value, headers=[("case", b"%d" % number)])
        await runner.send("facts", fact("sound"))
        for number, tail in enumerate(EXTREMES, len(BAD_FRAGMENTS)):
            await runner.send("fragments", fragment(b'"id": %d, %b' % (number, tail)))
        letters = [DeadLetter.model_validate(value) for value in (await current(runner, "dead-letters")).values()]
        extractions = await values(runner, "extractions")
        answers = await values(runner, "fact-dates")

    letters.sort(key=lambda letter: int(dict(letter.original.headers)["case"]))
    for letter, (value, cause) in zip(letters, BAD_FRAGMENTS + BAD_FACTS, strict=True):
        assert letter.original.value == value
        assert cause in letter.error.message
        assert letter.error.error_code in ("INVALID_ARGUMENT", "TOO_LARGE")
    assert [int(found["fragment_id"]) for found in extractions] == list(range(len(BAD_FRAGMENTS) + len(EXTREMES)))
    assert [answer["status"] for answer in answers] == ["ERROR"] * len(BAD_FACTS) + ["OK"]


async def test_a_record_in_other_spellings_is_a_duplicate_and_can_be_retracted(runner, model):
    async with runner:
        plain = {"id": "7", "group_id": "5", "content": "Ines works at Orbel.", "timestamp": "2025-03-14T09:30:00Z"}
        await runner.send("fragments", plain)
        await runner.send("fragments", {"ID": 7, "groupId": 5, "Text": plain["content"], "Timestamp": 1741944600000})
        await runner.drain()
        await runner.send("fragments", {"OP": "Retract", "GROUP_ID": 5, "Id": 7.0})
        extractions = await values(runner, "extractions")

    assert [(found["group_id"], found["status"]) for found in extractions] == [("5", "OK"), ("5", "RETRACTED")]
    assert model.extracted == [plain["content"]]
