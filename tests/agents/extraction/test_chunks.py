import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.extraction.chunks import chunk_spans
from factmill.agents.extraction.options import ExtractionOptions
from tests.support.model_server import ModelServer
from tests.support.served import code, extract, plain

STRATEGIES = ["paragraph", "section", "tokens"]
PIECES = ["word", " ", ". ", "\n", "\n\n", "\r\n", "\n# Title\n", "🐝", "東京。", "e\u0301", "x" * 150]


def chunks(text, **options):
    return [text[start:end] for start, end in chunk_spans(text, ExtractionOptions(**options))]


@given(st.lists(st.sampled_from(PIECES), max_size=120).map("".join), st.sampled_from(STRATEGIES))
def test_chunks_fit_and_lose_nothing(text, chunking):
    cut = chunks(text, chunking=chunking, chunk_size=100)
    assert all(len(chunk) <= 100 for chunk in cut)
    assert "".join("".join(cut).split()) == "".join(text.split())


def test_each_strategy_cuts_where_it_says():
    a, b, c = (" ".join([word] * 8) for word in ("aaaa", "bbbb", "cccc"))
    text = f"# One\n\n{a}\n\n# Two\n\n{b}\n\n{c}"
    assert chunks(text, chunk_size=100) == [f"# One\n\n{a}\n\n# Two\n\n{b}", c]
    assert chunks(text, chunk_size=100, chunking="section") == [f"# One\n\n{a}", f"# Two\n\n{b}\n\n{c}"]
    assert [len(chunk.split()) for chunk in chunks(f"{a}\n\n{b}\n\n{c}", chunking="tokens", chunk_size=100)] == [19, 5]


@pytest.mark.parametrize("chunking", STRATEGIES)
async def test_spans_count_in_the_original_and_usage_adds_up(chunking):
    text = "\n\n".join(f"# 🐝 Part {n}\n\nGuest{n} works at Orbel. {'Então nada. ' * 70}" for n in range(30))
    server = ModelServer()
    (short, long), _ = await extract(server, "Ada works at Kiln.", text, chunking=chunking)

    assert (len(short["relations"]), len(long["relations"]), len(long["entities"])) == (1, 30, 31)
    assert all(len(chunk) <= 10_000 for call in server.calls for chunk in call.texts)
    for span in (span for item in long["entities"] + long["relations"] for span in item["evidence"]):
        assert text[span["start"] : span["end"]] == span["quote"]
    spent = sum(extraction["provenance"]["usage"]["input_tokens"] for extraction in (short, long))
    assert spent == sum(len(call.prompt) // 4 for call in server.calls)


async def test_one_failed_chunk_fails_its_fragment_and_no_other():
    server = ModelServer(rule=lambda call: "No." if "Poison" in "".join(call.texts) else None)
    text = f"Ines works at Orbel. {'Fine. ' * 12}\n\nPoison. {'Fine. ' * 12}"
    [extraction], [letter] = await extract(server, text, "Ada works at Kiln.", chunk_size=100)
    assert (extraction["fragment_id"], letter["record_id"], code(letter)) == ("f1", "f0", "MODEL_INVALID_REPLY")


async def test_a_pronoun_reaches_into_the_chunk_before():
    offered = {"from_entity": "Ines", "relation_type": "WORKS_AT", "to_entity": "Orbel", "quote": "She works at Orbel"}
    server = ModelServer(rule=lambda call: plain(relations=[offered] if "She" in call.texts[0] else []))
    [extraction], _ = await extract(server, f"Ines called. {'Fine. ' * 14}\n\nShe works at Orbel.", chunk_size=100)
    assert [relation["from_entity"] for relation in extraction["relations"]] == ["Ines"]


async def test_text_over_the_limit_is_refused_without_a_call():
    server = ModelServer()
    _, [letter] = await extract(server, "x" * 101, max_text_length=100)
    assert (code(letter), server.calls) == ("TOO_LARGE", [])
