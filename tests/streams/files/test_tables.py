import csv
import io
import json
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.schemas import FactRequest, Fragment, LinkRequest, SetupError, Topic

CLEAN = 'id,speaker,content\n1,Zoë,"Bees, mostly."\n2,,"She said ""no"".\nThen she left."\n'
MEANT = [
    Fragment(id="1", speaker="Zoë", content="Bees, mostly."),
    Fragment(id="2", content='She said "no".\nThen she left.'),
]
SECOND = '"She said ""no"".\nThen she left."'


@pytest.mark.parametrize("name", ["in", "in.CSV", "in.txt"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        unicodedata.normalize("NFD", CLEAN),
        f"Notes\nAll of them.\nExported:,today\n\n{CLEAN},,\n  \n",
        f"```csv\n{CLEAN}```\n",
        f"sep=;\nID ;Speaker ;Text ;\n1.0;Zoë;Bees, mostly.;\n;;;\n2.0;;{SECOND};\n",
        f"Message\tAuthor\tId\nBees, mostly.\tZoë\t1\nMessage\tAuthor\tId\n{SECOND}\t\t2\n",
        f',id, speaker, content\n0,1, Zoë, "Bees, mostly." \n1,2, , {SECOND} \n',
    ],
    ids=range(8),
)
def test_a_table_is_read_however_it_was_saved(read, text, name):
    assert [Fragment.model_validate(record) for record in read(text, name)] == MEANT


def test_a_row_is_placed_at_the_line_where_it_starts(records):
    assert [record.place for record in records(f"Title\n\n{CLEAN}3,Ines,\n")] == ["in:4", "in:5", "in:7"]


def test_a_quote_is_text_in_a_file_that_does_not_quote(read):
    assert read('id\tcontent\n1\t"No" she said.\n2\t"Why\n') == [
        {"id": "1", "content": '"No" she said.'},
        {"id": "2", "content": '"Why'},
    ]


def test_a_single_column_may_hold_any_separator(read):
    assert read('content\nBees, mostly; wasps.\n"A ""b"""\n', "in.csv") == [
        {"content": "Bees, mostly; wasps."},
        {"content": 'A "b"'},
    ]


def test_ids_that_only_look_like_numbers_are_kept(read):
    assert [row["id"] for row in read("id,text\n1.0,a\n1.1,b\n007,c")] == ["1.0", "1.1", "007"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,content\n1,a\n2,Bees, mostly\n", "in.csv:3: the row has more cells than the 2"),
        ('id,content\n1,a\n2,"open\n3,c\n', "in.csv:3: a quoted cell"),
        ("id,speaker,words\n1,a,b\n", "in.csv:1: the table needs a header with a column 'content'"),
        ("1,Ines,Bees\n", "in.csv:1: the table needs a header"),
        ("1,Ines,Bees\n2,Olaf,note\n3,Ines,Wasps", "in.csv:1: the table needs a header"),
        ("content,id,content\na,1,b\n", "in.csv:1: two columns are named 'content'"),
        ("id,content\n1.23457E+17,a\n", "in.csv:2: id is '1.23457E.17', a long number that a spreadsheet has rounded"),
        ("date,text\n03/04/2025,a\n", "in.csv:2: the timestamp '03/04/2025' could have .* date_order=DMY"),
        ("date,text\n3/14/25 9:30,a\n", "in.csv:2: .* no year of four digits"),
        ("date,text\n14/03/2025,a\n03/14/2025,b\n", "in.csv:3: .* has the month first, but line 2 has the day first"),
    ],
)
def test_a_table_that_would_need_a_guess_is_refused(records, text, message):
    with pytest.raises(SetupError, match=message):
        records(text, "in.csv")


@pytest.mark.parametrize(
    ("dates", "order", "first"),
    [
        (["03/04/2025", "14/04/2025"], None, "2025-04-03"),
        (["03/04/2025", "04/14/2025"], None, "2025-03-04"),
        (["03.04.2025", "04.14.2025"], None, "2025-03-04"),
        (["03.04.2025"], None, "2025-04-03"),
        (["3/4/25"], "MDY", "2025-03-04"),
    ],
)
def test_the_file_or_the_option_settles_the_order_of_day_and_month(read, dates, order, first):
    rows = read("Date,Time,Text\n" + "".join(f"{date},9:30,a\n" for date in dates), date_order=order)
    assert Fragment.model_validate(rows[0]).timestamp.isoformat() == f"{first}T09:30:00+00:00"


def test_a_place_in_a_recording_is_not_a_timestamp(read):
    assert read("time,text\n00:12,a\n12.5,b") == [{"time": "00:12", "text": "a"}, {"time": "12.5", "text": "b"}]


def test_facts_and_links_come_from_tables_with_lists_in_cells(read):
    header = "request_id,input.group_id,fact,episode,timestamp,previous_episodes\n"
    cells = ['"[""a"", ""b""]"', "\"['a', 'b']\"", "[laughs] a", ""]
    rows = read(header + "".join(f"r,g,I left.,I left.,2025-03-14,{cell}\n" for cell in cells), topic=Topic.FACTS)
    earlier = [FactRequest.model_validate(row).input.previous_episodes for row in rows]
    assert earlier == [["a", "b"], ["a", "b"], ["[laughs] a"], []]

    [row] = read('artifactId,text,candidates\na.md,See b.,"[""b.py""]"', topic=Topic.LINKS)
    request = LinkRequest.model_validate(row)
    assert (request.artifact_id, request.chunks[0].text, request.candidates[0].id) == ("a.md", "See b.", "b.py")


cells = st.text('ab é,;|\t"\n\\', min_size=1).map(str.strip).filter(bool)


@given(st.lists(st.tuples(cells, cells), min_size=1, max_size=5), st.sampled_from(",;\t|"), st.booleans())
def test_what_a_csv_writer_wrote_is_read_back(read, rows, separator, quote_all):
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL)
    writer.writerows([("speaker", "content"), *rows])
    assert json.dumps(read(text.getvalue())) == json.dumps([{"speaker": who, "content": what} for who, what in rows])
