import gzip
import io
import json
from pathlib import Path

import pytest

from factmill.schemas import SetupError
from factmill.streams.files.documents import read_documents
from tests.agents.documents.samples import STUDY, pubmed, pubmed_article, study


@pytest.fixture
def requests_in(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def read(name, data):
        (path := tmp_path / name).parent.mkdir(exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
        return [json.loads(record.value) for record in read_documents(path)]

    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_each_article_of_a_set_is_one_request(requests_in, pack):
    articles = [pubmed_article(str(pmid)) for pmid in range(1, 120)]

    requests = requests_in("download", pack(pubmed(*articles).encode()))

    assert [request["id"] for request in requests] == [str(pmid) for pmid in range(1, 120)]


@pytest.mark.parametrize("join", [json.dumps, lambda all: json.dumps({"studies": all}, indent=1), None])
def test_each_study_of_a_list_a_page_or_json_lines_is_one_request(requests_in, join):
    studies = [study("NCT00000001"), study("NCT00000002")]

    requests = requests_in("studies.json", join(studies) if join else "\r\n".join(map(json.dumps, studies)))

    assert [request["id"] for request in requests] == ["NCT00000001", "NCT00000002"]


def test_ready_requests_pass_as_they_are(requests_in):
    ready = [{"content": "Hello\u2028there", "group_id": "g"}, {"op": "retract", "id": "a"}]

    assert requests_in("r.jsonl", "\n\n".join(json.dumps(line, ensure_ascii=False) for line in ready)) == ready


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252"])
def test_usual_encodings_are_read(requests_in, encoding):
    text = "plain " * 20_000 + "Åsa’s café"

    assert requests_in("note.txt", text.encode(encoding))[0]["content"] == text


def test_xml_is_read_in_the_encoding_that_it_declares(requests_in):
    declared = '<?xml version="1.0" encoding="KOI8-R"?>' + pubmed_article(abstract="Привет").replace("Å", "A")

    assert "Привет" in requests_in("a.xml", declared.encode("koi8-r"))[0]["payload"]["abstract"]


def test_files_of_one_name_in_two_folders_are_two_documents(requests_in):
    names = ["notes.md", "a/notes.md"]

    assert [requests_in(name, "Hello")[0]["id"] for name in names] == names


def test_standard_input_is_read(monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(STUDY.encode())))

    assert [json.loads(record.value)["id"] for record in read_documents(Path("-"))] == ["NCT00000042"]


def test_a_broken_article_is_still_sent_and_spares_the_others(requests_in):
    cut_short = pubmed(pubmed_article("1"), pubmed_article(""), pubmed_article("3"), pubmed_article("4"))[:-40]

    first, unnamed, third, whole = requests_in("set.xml", cut_short)

    assert (first["id"], third["id"], whole["id"], whole["content"]) == ("1", "3", "set.xml", cut_short)
    assert unnamed["content"].startswith("<PubmedArticle>")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"%PDF-1.7", "is a damaged PDF"),
        (bytes(range(256)), "not a text file"),
        ("Жук".encode("cp1251"), "Save it as UTF-8"),
        ("Hello".encode("utf-16")[:-1], "cut short"),
        (gzip.compress(b"hello", mtime=0)[:-6], "cannot be read"),
    ],
)
def test_a_file_that_cannot_be_read_without_guessing_is_refused(requests_in, data, cause):
    with pytest.raises(SetupError, match=cause):
        requests_in("file", data)
