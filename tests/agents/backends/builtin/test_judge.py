"""The tuned model, through the whole pipeline. None of these pairs is among those that it was tuned on."""

from benchmarks.changes.__main__ import ended
from factmill.agents.backends.local.inference import Inference
from factmill.agents.pipeline import ClaimMatcher
from factmill.streams.config.settings import Settings

OUTDATED = [
    ("The staging server listens on port 8080.", "The staging server listens on port 9090 now."),
    ("I work at Halden.", "I work at Orbel now."),
    ("My desk is on the third floor.", "They reshuffled everyone, so my desk's up on the seventh floor."),
    ("School pickup for Tayo is at 3:15.", "heads up, Tayo's pickup time changed to 3:45"),
    ("We run a showroom in Lille.", "We shut the Lille showroom permanently last Monday."),
    ("I have plantar fasciitis in my right foot.", "The plantar fasciitis has completely cleared up."),
    ("I am going to Seoul in May 2026.", "The Seoul trip is cancelled."),
    ("I own a kayak.", "I sold my kayak yesterday."),
    ("I live in Porto.", "I moved to Spain."),
    ("I live in Toronto with my husband and two kids.", "We moved to Ottawa last month."),
    ("I love Thai food.", "I hate Thai food."),
    ("I rent an allotment on Tanner Lane.", "I gave up the allotment."),
    ("I live in York.", "I moved to New York."),
]
STANDING = [
    ("I'm on 75 mcg of levothyroxine.", "Mum's levothyroxine got changed to 125."),
    ("My work laptop is a ThinkPad.", "My personal laptop is a MacBook Air now."),
    ("I own a Fender bass.", "I sold my Yamaha keyboard yesterday."),
    ("I work at Halden.", "First week at Halden is done."),
    ("I went to work today.", "I was at work."),
    ("I have a car.", "Paul sold his car."),
    ("I bank with Harrow Mutual.", "I might move my account to Monzo."),
    ("I live in Portugal.", "I live in Porto."),
    ("I live in Denver.", "I live in Colorado."),
    ("I live in Denver.", "I grew up in Tulsa."),
]


async def test_a_change_ends_the_earlier_fact_and_a_further_fact_does_not():
    pairs = OUTDATED + STANDING
    results = await ended(pairs, Settings())
    assert [pair for pair, is_over in zip(pairs, results, strict=True) if is_over != (pair in OUTDATED)] == []


async def test_a_rewording_is_the_same_and_unlike_statements_are_not_put_to_a_slow_model(monkeypatch):
    assert await ClaimMatcher().compare("Ines is a doctor.", "Ines is a physician.") == "same"
    monkeypatch.delattr(Inference, "chances")
    assert await ClaimMatcher().compare("Ann grows tomatoes.", "Ann studies algebra.") == "different"
