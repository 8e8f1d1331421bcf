import pytest

from benchmarks.chaos.checker import check, planted_faults
from benchmarks.chaos.faults import SHORT
from benchmarks.chaos.run import run


@pytest.mark.kafka
@pytest.mark.timeout(480)
def test_each_result_is_seen_once_and_in_order_through_kill_9_and_every_other_fault(tmp_path):
    done = run(tmp_path, fragments=2000, groups=40, plan=SHORT, seed=7)

    verdict = check(done.topics, done.replays)
    assert len(done.topics["fragments"]) == done.sent
    assert len(done.topics["extractions"]) > 1900
    assert verdict.passed, verdict
    for name, topics in planted_faults(done.topics, done.replays).items():
        assert getattr(check(topics, done.replays), name) > 0, f"the checker missed a planted fault: {name}"
