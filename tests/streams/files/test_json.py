import io
import json
import os
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.schemas import SetupError, Topic
from factmill.streams.files import json_values, read_records

TWO = [{"id": 1, "content": "Ines keeps bees."}, {"id": 2, "text": "Zoë left."}]
ONE, OTHER = (json.dumps(record, ensure_ascii=False) for record in TWO)


@pytest.mark.parametrize("name", ["in", "in.jsonl", "in.JSON", "in.csv", "in.txt"])
@pytest.mark.parametrize(
    "text",
    [
        f"{ONE}\n{OTHER}",
        f"\ufeff{ONE}\r\n  \r\n\ufeff{OTHER}\r\n\x1a",
        f"{ONE}\r{OTHER}\r",
        f"// exported\n```json\n{ONE},\n{OTHER},\n```\n",
        f"{ONE}{OTHER}",
        f"[{ONE},{OTHER}]",
        f"```\n[\n  // first\n  {ONE},\n  {OTHER},\n]\n```",
        json.dumps(TWO, indent=2),
        "\n".join(json.dumps(record, indent=2) for record in TWO),
        json.dumps({"count": 2, "message": "OK", "data": TWO}, indent=1),
    ],
)
def test_json_is_read_however_it_is_laid_out_or_named(read, text, name):
    assert read(text, name) == TWO


def test_a_broken_line_is_passed_on_as_it_is_with_its_place(records):
    lines = [b'{"content": "cut', b"", '{"content":  "é"}'.encode(), b"[1]", b'{"content": "\xff"}', b"[" * 5000]
    found = records(b"\n".join(lines), "in.jsonl")
    assert [(record.place, record.value) for record in found] == [
        (f"in.jsonl:{number}", line) for number, line in enumerate(lines, 1) if line
    ]


@pytest.mark.parametrize("first", ["{", "[1,2", '{"content":', "not json", "[" * 5000], ids=range(5))
def test_a_broken_first_line_does_not_cost_the_file(records, first):
    assert [record.value.decode() for record in records(f"{first}\n{ONE}\n{OTHER}\n")] == [first, ONE, OTHER]


def test_items_of_an_array_have_their_own_places(records):
    assert [record.place for record in records(f"[\n{ONE},\n\n{OTHER}, 5\n]")] == ["in:2", "in:4", "in:4 (item 3)"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[\n{ONE},\n{OTHER}", "in:3: .*ends before its array"),
        (f"[\n{ONE}\n{OTHER}]", "in:3: .*comma is missing"),
        (f'[\n{ONE},\n{{"content":\n"a",}}]', "in:4: .*comma after the last item"),
        (f"[\n{ONE},\n{{'content': 'a'}}]", "in:3: .*straight double quotes"),
        (f"[{ONE}," + "[" * 5000, "in:1: .*nested too deeply"),
        (
            '{"messages": [{"role": "user", "content": "a", "content": "b"}]}',
            r"in:1 \(message 1\): a key is given twice",
        ),
        ("<?xml version='1.0'?><a/>", "--kind documents"),
    ],
    ids=range(7),
)
def test_a_broken_file_is_refused_with_its_line(records, text, message):
    with pytest.raises(SetupError, match=message):
        records(text)


def test_a_fault_at_the_end_stops_the_file_before_its_first_record(tmp_path):
    path = tmp_path / "in.jsonl"
    path.write_text(f"{ONE}\n" + json.dumps({"content": "x" * 8_000_000}))
    with pytest.raises(SetupError, match=r"in.jsonl:2: the record has 8,000,015 bytes"):
        next(read_records(path, Topic.FRAGMENTS))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(SetupError, match="gone cannot be read: No such file"):
        next(read_records(tmp_path / "gone", Topic.FRAGMENTS))


def test_another_key_stands_in_for_a_field_only_if_that_is_missing_and_the_value_could_be_its(read):
    lines = [{"message": "a", "author": "Ines"}, {"content": "a", "message": "b", "user": {"id": 1}, "date": ""}]
    assert read("\n".join(map(json.dumps, lines))) == [{"content": "a", "speaker": "Ines"}, lines[1]]


def test_a_flat_fact_gets_its_envelope_and_a_nested_one_is_untouched(read):
    inner = {"groupId": "g", "current_episode": "I left.", "edge_fact": "I left.", "reference_timestamp": 1e9}
    nested = {"request_id": "r", "input": inner}
    retraction = {"op": "retract", "group_id": "g", "all": True}
    text = "\n".join(map(json.dumps, [{"request_id": "r"} | inner, nested, retraction]))
    assert read(text, topic=Topic.FACTS) == [nested, nested, retraction]


@pytest.fixture
def pipe(monkeypatch):
    """The end to write to of a pipe that is standard input."""
    reading, writing = os.pipe()
    with open(reading, "rb") as source, open(writing, "wb", buffering=0) as sink:
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(source))
        yield sink


def test_json_lines_on_a_pipe_are_passed_on_as_they_arrive(pipe):
    found = read_records(Path("-"), Topic.FRAGMENTS)
    for number, line in enumerate((ONE, OTHER), 1):
        pipe.write(f"{line}\n".encode())
        record = next(found)
        assert (record.place, record.value.decode()) == (f"stdin:{number}", line)
    pipe.close()
    assert list(found) == []


def test_a_pipe_takes_the_other_formats_too(pipe):
    pipe.write("id;content\r\n1;Zoë left.\r\n".encode("utf-16"))
    pipe.close()
    [record] = read_records(Path("-"), Topic.FRAGMENTS)
    assert json.loads(record.value) == {"id": "1", "content": "Zoë left."}


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=5,
)
fragments = st.lists(st.fixed_dictionaries({"content": st.text(), "extra": values}), min_size=1, max_size=4)


@given(fragments, st.sampled_from([None, 0, 2]), st.booleans(), st.integers(1, 40))
def test_an_array_is_read_whole_wherever_its_chunks_end(read, monkeypatch, items, indent, escaped, chunk):
    monkeypatch.setattr(json_values, "_CHUNK", chunk)
    assert read(json.dumps(items, indent=indent, ensure_ascii=escaped)) == items


@given(fragments, st.sampled_from(["\n", "\r\n", "\n\n"]))
def test_json_lines_come_back_as_they_were_written(read, items, end):
    assert read(end.join(json.dumps(item, ensure_ascii=False) for item in items)) == items


pieces = [*'{}[]":,;\t\n\r\\#\0 ', "content", '"content"', '{"role":', "timestamp", "1/2/2003", "é", "```", "id"]


@given(
    st.binary() | st.lists(st.sampled_from(pieces), max_size=20).map(lambda parts: "".join(parts).encode()),
    st.sampled_from(["in", "in.json", "in.jsonl", "in.csv", "in.txt"]),
    st.sampled_from([Topic.FRAGMENTS, Topic.FACTS, Topic.LINKS]),
)
def test_any_bytes_give_records_or_an_error_that_names_the_file(records, data, name, topic):
    try:
        assert all(record.place.startswith(f"{name}:") for record in records(data, name, topic))
    except SetupError as error:
        assert str(error).startswith(name)


@pytest.mark.parametrize("wrap", [lambda record: record, lambda record: {"events": [record]}])
@pytest.mark.parametrize(
    "record",
    [
        {"id": "1", "asserted": {"entities": [{"type": "Person", "name": "Ines"}], "triples": []}},
        {"id": "1", "content": {"text": "Paid", "items": [{"name": "Hive"}]}},
    ],
)
def test_data_in_a_record_is_passed_on_as_it_is(read, record, wrap):
    assert read(json.dumps(wrap(record))) == [record]


def test_a_cloud_event_in_a_file_gives_its_data(read):
    event = {"specversion": "1.0", "id": "e", "time": "2025-03-14T09:30:00Z", "data": {"id": "1", "message": "Hi"}}
    assert read(json.dumps(event)) == [{"id": "1", "content": "Hi"}]
