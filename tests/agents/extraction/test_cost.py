import pytest

from benchmarks.cost import STORY, TARGETS, measure


@pytest.mark.parametrize(("batch_size", "target"), TARGETS.items())
async def test_a_turn_costs_at_most_one_call_and_its_target(batch_size, target):
    cost = await measure(STORY, batch_size)
    assert cost.calls <= 1
    assert cost.input_tokens <= target
