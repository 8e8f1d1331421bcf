"""Deletes the digests that a forget leaves in the state. Keying them is no use: one file would hold the key too."""

from factmill.agents.claims.memory import APPLIED
from factmill.agents.core.state import OUTLIVING
from factmill.schemas import Topic
from factmill.streams.lasting.journal import Journal

# Starts the note that a group has been taken over from the store. Its scope follows.
ADOPTED = "adopted/"
# These say in what form a group is stored, and so go only with the last of it.
_MARKS = ("/version/", "/backfill/")


def drop_remains(journal: Journal) -> None:
    """They keep a forgotten record from coming back. Call it when nothing is unfinished, since then none can."""
    with journal.transaction():
        keys = journal.state_keys()
        remains = {(topic, key) for topic, key in keys if _outlives(journal, topic, key)}
        in_use = {_scope(key) for topic, key in keys if (topic, key) not in remains}
        for topic, key in remains:
            if is_empty := _scope(key) not in in_use:
                journal.drop_note(ADOPTED + _scope(key))
            if is_empty or not any(mark in key for mark in _MARKS):
                journal.change_state(topic, {key: None})


def _outlives(journal: Journal, topic: Topic, key: str) -> bool:
    if APPLIED.name in key:
        return APPLIED.parse(journal.state(topic).get(key) or b"").receipt is None
    return any(table in key for table in OUTLIVING)


def _scope(key: str) -> str:
    return key.partition("/")[0]
