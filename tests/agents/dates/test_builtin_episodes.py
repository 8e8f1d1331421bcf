import pytest

from factmill.agents.backends.builtin.dater import BuiltinDater
from factmill.agents.core.turns import Turn
from factmill.agents.temporal.dating import Question
from factmill.agents.temporal.options import DateOptions

JOINED = "I joined Orbel on March 3, 2018."


@pytest.mark.parametrize(
    ("earlier", "current", "expected"),
    [
        ([JOINED], "I still work at Orbel.", "2018-03-03 -"),
        ([JOINED], "I quit yesterday.", "2018-03-03 2021-06-09"),
        ([JOINED], "I quit Orbel yesterday.", "2018-03-03 2021-06-09"),
        ([JOINED, "How is it going?"], "I resigned from Orbel last Friday.", "2018-03-03 2021-06-04"),
        ([JOINED], "I quit smoking yesterday.", "2018-03-03 -"),
        (["I worked at Orbel from 2010 to 2012."], "I work at Orbel again.", "- -"),
        (["I took up smoking in 2018."], "I quit yesterday.", "- -"),
        ([], "Tom: I joined Orbel in 2019.", "- -"),
        (["Tom: I joined Orbel in 2019."], "Ines: I work at Orbel too.", "- -"),
        ([], "Tom: I joined Orbel in 2019.\nInes: I joined Orbel in 2020.", "2020-01-01 -"),
        ([], "Tom: Ines joined Orbel in 2019.", "2019-01-01 -"),
        ([], "user: I joined Orbel in 2019.", "2019-01-01 -"),
        ([], "As of March 2021, I work at Orbel.", "2021-03-01 -"),
    ],
)
def test_a_fact_is_dated_by_whichever_episode_speaks_of_it(local_models, earlier, current, expected):
    turn = Turn(text=current, said_at="2021-06-10T12:00:00Z")
    question = Question("Ines works at Orbel.", turn, [Turn(text=text) for text in earlier])

    [dating] = BuiltinDater(local_models, DateOptions()).date_facts([question])

    assert " ".join(f"{day:%F}" if day else "-" for day in (dating.valid_at, dating.invalid_at)) == expected
