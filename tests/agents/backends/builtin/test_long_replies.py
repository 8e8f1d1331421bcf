import pytest

from factmill.agents.backends.local.tagger import Tagger

ADVICE = "".join(
    f"A board in {tool} keeps the work of a small team in plain view. " for tool in ["Asana", "Trello"] * 5
)


@pytest.fixture
def tagged(monkeypatch):
    sentences, names = [], Tagger.names
    monkeypatch.setattr(Tagger, "names", lambda self, sentence: sentences.append(sentence) or names(self, sentence))
    return sentences


async def test_advice_is_not_put_to_the_tagger_and_nor_is_its_context(extract, tagged):
    findings = await extract(ADVICE * 5, speaker="assistant", earlier=[("user", "Is Jira any good?")])
    assert not (tagged or findings.claims or findings.warnings)


async def test_a_deed_is_still_read_before_long_advice(statements, tagged):
    found = await statements(f"I booked your table at Lumo. {ADVICE}", speaker="assistant")
    assert any("booked" in one for one in found) and tagged == ["I booked your table at Lumo."]


async def test_of_earlier_advice_only_its_end_and_what_shares_a_name_are_read(extract, relations, tagged):
    earlier = [("assistant", f"{ADVICE}That is all. Where do you live?")]
    await extract("I tried Trello today.", speaker="user", earlier=earlier)
    assert len(tagged) == 3 and all("Trello" in sentence for sentence in tagged)
    assert await relations("In Leeds.", speaker="user", earlier=earlier) == {"user LIVES_IN Leeds"}
