"""`factmill run` fills the store, and `factmill search` reads it with no broker."""

import json
import subprocess

from factmill.streams import Settings
from tests.support.processes import COMMAND, environment, factmill

OF_ALL = {"group_id": "g", "metadata": {"app": "chat"}}
TURNS = [
    {
        "id": "a",
        "speaker": "Ines",
        "timestamp": "2024-03-03T09:00:00Z",
        "content": "I have worked at Orbel since 2019.",
    },
    {"id": "b", "speaker": "Ines", "timestamp": "2024-05-02T09:00:00Z", "content": "I left Orbel yesterday."},
    {"id": "c", "speaker": "Ines", "timestamp": "2024-06-02T09:00:00Z", "content": "We adopted a puppy.\x1b[2J"},
]


async def test_run_fills_the_store_and_search_answers_a_query_a_line(tmp_path):
    settings = Settings(store=f"sqlite:{tmp_path}/memory.db")
    assert "factmill sink" in (await factmill(settings, "search", "Ines", expect=2)).stderr
    (tmp_path / "turns.jsonl").write_text("\n".join(json.dumps(turn | OF_ALL) for turn in TURNS))
    await factmill(settings, "run", tmp_path / "turns.jsonl", "--direct", "--json")

    queries = "\ufeffWhere does Ines work?\r\n\nany dogs?\n".encode() + b"\xff"
    command = [*COMMAND, "search", "-", "--group", "g", "--json", "--tokens", "100"]
    done = subprocess.run(command, input=queries, env=environment(settings), capture_output=True, check=True)
    work, dogs, _ = map(json.loads, done.stdout.splitlines())
    assert work["query"] == "Where does Ines work?" and "[past] Ines works at Orbel" in work["context"]
    assert "puppy" in dogs["hits"][0]["text"] and len(dogs["context"]) <= 400

    then = await factmill(settings, "search", "--group", "g", "--on", "2020-01-01", "--entity", "Ines")
    assert "Linked to: Orbel" in then.stdout and "[true then] Ines works at Orbel" in then.stdout
    assert "has nothing for the group 'G'" in (await factmill(settings, "search", "--group", "G")).stderr

    asked = ("search", "What did I do yesterday?", "--group", "g", "--group", "G", "--now", "2024-06-03T08:00:00+02:00")
    assert "puppy" in (await factmill(settings, *asked, "--metadata", "app=chat")).stdout
    assert "Nothing in the memory answers" in (await factmill(settings, *asked, "--metadata", "app=mail")).stderr
    profile = await factmill(settings, "profile", "--group", "g", "--now", "2020-01-01", "--json")
    assert "[current] Ines works at Orbel" in json.loads(profile.stdout)["context"]
