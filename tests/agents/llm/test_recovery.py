import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from factmill.agents.llm.errors import CutOff
from factmill.agents.llm.replies.recovery import recover_json

ANSWER = {"entities": [{"name": 'Ines "}" <think> ```', "type": "Person"}]}
WRITTEN = json.dumps(ANSWER)


@pytest.mark.parametrize(
    "reply",
    [
        WRITTEN,
        f"\ufeff```json\n{WRITTEN}\n```",
        f"Sure {{of course}}, here it is:\n```\n{WRITTEN}\n```\nAnything else [really]?",
        f'<THINKING>{{"entities": [{WRITTEN}, {WRITTEN}]}}</THINKING>{WRITTEN}',
        f'Try {{"entities": [{WRITTEN}, {WRITTEN}]}}? No.</think>{WRITTEN}',
        f'Maybe {{"entities": [ is how it starts.</think>\n{WRITTEN}',
        f'Not {{"entities": []}} but {WRITTEN}, and not {{}} either',
        f"The schema is {json.dumps({'type': 'object', 'properties': ANSWER})}. So: {WRITTEN}",
        WRITTEN.replace("}]}", ",},],}"),
    ],
)
def test_the_answer_is_found_among_other_things(reply):
    assert json.loads(recover_json(reply)) == ANSWER


@pytest.mark.parametrize(
    "reply",
    ["", "No.", "null", "42", '{"a": NaN}', '{"a": "\ud800"}', '{"a" 1}', '{"a":' * 5000 + "1" + "}" * 5000],
    ids=range(8),
)
def test_a_reply_with_no_valid_json_is_refused(reply):
    with pytest.raises(ValueError, match="JSON"):
        recover_json(reply)


def test_no_beginning_of_an_answer_passes_for_one():
    for length in range(1, len(WRITTEN)):
        with pytest.raises(CutOff):
            recover_json(f'An empty one is {{"entities": []}}. Mine: {WRITTEN[:length]}')


@given(st.lists(st.sampled_from([*'{}[]",:\\1 ', '"a"', "<think>", "</think>", "```", "\ud800"])).map("".join))
def test_any_text_gives_json_or_a_known_error(reply):
    try:
        recovered = recover_json(reply)
    except (CutOff, ValueError):
        return
    assert isinstance(json.loads(recovered), dict | list)
