import json

from factmill.schemas import Topic

SETTINGS = {"file_group": "g", "file_timezone": "Europe/Vienna", "file_date": "2025-03-14", "file_user": "Ines"}


def test_settings_fill_only_what_a_record_lacks(read):
    own = {"content": "a", "speaker": "Olaf", "Group ID": "h", "timezone": "UTC", "timestamp": "2020-01-01"}
    lines = [{"content": "a"}, own, {"op": "retract", "id": "1"}]
    filled = {"speaker": "Ines", "speaker_id": "Ines", "timezone": "Europe/Vienna", "timestamp": "2025-03-14T00:00:00"}
    assert read("\n".join(map(json.dumps, lines)), **SETTINGS) == [
        lines[0] | filled | {"group_id": "g"},
        own,
        lines[2] | {"group_id": "g"},
    ]


def test_the_group_reaches_facts_and_documents(read):
    [fact] = read('{"fact": "a", "episode": "b"}', topic=Topic.FACTS, **SETTINGS)
    [document] = read("Ines keeps bees.", topic=Topic.DOCUMENTS, **SETTINGS)
    assert fact["input"]["group_id"] == document["group_id"] == "g"
    assert "timestamp" not in document
