import pytest

from factmill.streams import DirectRunner, Settings
from tests.support.outputs import values


@pytest.mark.parametrize(
    ("fields", "code"),
    [
        ({"sources": [{"reliability": "b", "credibility": 1}]}, "B1"),
        ({"sources": [{"reliability": "D", "credibility": "1"}, {"reliability": "B", "credibility": "5"}]}, "B5"),
        ({"sources": [{"reliability": "B"}]}, "B3"),
        ({"sources": [{"reliability": "B", "credibility": "12"}]}, "B3"),
        ({"sources": [{"reliability": "A", "credibility": 1}], "confidence": "c2"}, "C2"),
        ({"sources": [{"id": "s"}]}, None),
    ],
)
async def test_source_confidence_is_the_fragments_own_code_or_its_best_sources(model, fields, code):
    async with DirectRunner(Settings(model="openai:fake"), model) as runner:
        await runner.send("fragments", {"content": "Ines works at Orbel.", **fields})
        [extraction] = await values(runner, "extractions")

    assert extraction["source_confidence"] == code
