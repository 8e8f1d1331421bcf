import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.core.state import Layer
from factmill.streams.kafka.sealing import Seal
from factmill.streams.state.cache import CacheError, StateCache, sweep
from factmill.streams.state.recent import RecentValues

SEAL = Seal(bytes(range(32)), "key")

keys = st.text("ab/", min_size=1, max_size=4)
changes = st.dictionaries(keys, st.none() | st.binary(min_size=1, max_size=3), max_size=60)


@given(changes, changes, changes, keys, keys)
def test_layers_over_a_cache_read_like_one_dictionary(tmp_path_factory, stored, middle, top, low, high):
    with closing(StateCache(tmp_path_factory.mktemp("cache"), "p", SEAL)) as cache:
        cache.write(stored.items(), 0)
        below = Layer(cache)
        below.changes.update(middle)
        layer = Layer(below)
        layer.changes.update(top)
        merged = stored | middle | top

        assert list(layer.between(low, high)) == sorted((k, v) for k, v in merged.items() if v and low <= k < high)
        assert {key: layer.get(key) for key in merged} == merged


@given(st.lists(st.tuples(st.integers(0, 1), changes, st.booleans()), max_size=5), st.integers(0, 9000))
def test_recent_values_are_never_stale_or_another_partitions(tmp_path_factory, writes, room):
    folder, recent = tmp_path_factory.mktemp("cache"), RecentValues(room)
    with closing(StateCache(folder, "p", SEAL, recent)) as p, closing(StateCache(folder, "q", SEAL, recent)) as q:
        every_key, expected = {key for _, written, _ in writes for key in written}, {p: {}, q: {}}
        for which, written, is_at_hand in writes:
            (cache := (p, q)[which]).write(written.items(), 0, written if is_at_hand else None)
            expected[cache] |= written

            assert all(one.get(key) == expected[one].get(key) for one in (p, q) for key in sorted(every_key))
            assert len(recent.values) <= room / 400
        p.clear()

        assert not any(map(p.get, every_key))


def test_a_damaged_file_is_replaced(tmp_path):
    StateCache(tmp_path, "p", SEAL).close()
    [path] = tmp_path.glob("*.db")
    path.write_bytes(b"not a database" * 100)

    with closing(StateCache(tmp_path, "p", SEAL)) as cache:
        assert cache.position() is None


def test_two_owners_never_share_a_file_and_unused_copies_are_swept(tmp_path):
    with closing(StateCache(tmp_path, "p", SEAL)) as first:
        first.write([("k", b"v")], 1)
        with closing(StateCache(tmp_path, "p", SEAL)) as second:
            assert second.get("k") is None
        sweep(tmp_path, idle_seconds=0)

        assert len(list(tmp_path.glob("*.db"))) == 1
        assert first.get("k") == b"v"


def test_a_deleted_value_leaves_the_disk(tmp_path):
    with closing(StateCache(tmp_path, "p", SEAL)) as cache:
        cache.write([("k", b"zanzibar" * 1000), ("other", b"v")], 1)
        cache.write([("k", None)], 2)
        cache.scrub()

        assert not any(b"zanzibar" in path.read_bytes() for path in tmp_path.iterdir())


@pytest.mark.parametrize("change", ["value = x'7b7d'", "value = 'text'", "value = 7", "key = 'kk'"])
def test_an_altered_row_is_noticed(tmp_path, change):
    with closing(StateCache(tmp_path, "p", SEAL)) as cache:
        cache.write([("k", b"v")], 1)
        with closing(sqlite3.connect(next(tmp_path.glob("*.db")))) as db, db:
            db.execute(f"UPDATE state SET {change}")

        with pytest.raises(CacheError, match="altered"):
            list(cache.between("a", "z"))
