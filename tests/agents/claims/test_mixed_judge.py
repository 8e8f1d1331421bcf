from factmill.agents.backends.mixed_judge import MixedJudge


class Always:
    def __init__(self, verdict):
        self.verdict, self.pairs = verdict, []

    async def judge(self, pairs, group_id):
        self.pairs += pairs
        return [self.verdict] * len(pairs)


async def test_only_pairs_in_other_languages_reach_the_llm():
    english = ("Ann wants to improve her serve.", "Ann is a player for the club.")
    german = ("Anna wohnt seit vielen Jahren in der Stadt.", "Anna lebt seit vielen Jahren in der Stadt.")
    local, llm = Always("different"), Always("same")
    assert await MixedJudge(local, llm).judge([german, english], "g") == ["same", "different"]
    assert (local.pairs, llm.pairs) == ([english], [german])
