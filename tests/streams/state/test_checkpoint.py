import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.schemas import SetupError
from factmill.streams.state.checkpoint import STATE_VERSION, Checkpoint, Progress

EMPTY = Checkpoint(version=STATE_VERSION, lineage="x", frontier=0)


@given(st.sets(st.integers(0, 60)), st.randoms(use_true_random=False))
def test_each_record_finishes_once_through_gaps_and_crashes(offsets, random):
    stored, done = EMPTY, []
    for last_life in (False, False, False, True):
        progress, admitted = Progress(Checkpoint.parse(stored.model_dump_json().encode())), set()
        while progress.position < 61 and (last_life or random.random() < 0.8):
            end = min(61, progress.position + random.randint(1, 15))
            needed = {o for o in offsets if progress.position <= o < end and progress.needs(o)}
            progress.advance(needed, end)
            admitted |= needed
            finished = [offset for offset in sorted(admitted) if last_life or random.random() < 0.5]
            admitted -= set(finished)
            stored = progress.finish(finished)
            done += finished
            assert all(offset >= stored.watermark for offset in offsets - set(done))

    assert sorted(done) == sorted(offsets)
    assert stored.watermark == 61


def test_a_record_compacted_away_does_not_pin_the_watermark():
    progress = Progress(EMPTY.model_copy(update={"frontier": 9, "unfinished": [(2, 3)]}))

    assert (progress.needs(3), progress.needs(8)) == (True, False)
    progress.advance([3], 9)
    assert progress.finish([3]).watermark == 9


def test_state_from_a_newer_release_is_refused():
    with pytest.raises(SetupError, match="newer factmill"):
        Checkpoint.parse(EMPTY.model_copy(update={"version": STATE_VERSION + 1}).model_dump_json().encode())
