"""Tries a small model on a few plain pairs before it may judge. One that cannot do it ends true facts at random."""

import asyncio
from collections.abc import Sequence
from datetime import date
from itertools import product

import structlog

from factmill.agents.claims.judging.judge import Circumstances, Judge, Pair, Told
from factmill.schemas import digest
from factmill.schemas.claims import Verdict

log = structlog.get_logger()

_EARLIER = ("Ian has a red scooter", "Ian's choir meets on Mondays", "Ian is allergic to cats", "Ian works at Dorne")
_LATER = ("Ian speaks Greek", "Ian's choir meets on Fridays", "Ian sold his scooter")
_CHANGES = {(_EARLIER[0], _LATER[2]), (_EARLIER[1], _LATER[1])}


class OnTrial:
    """The first call is preceded by the trial. If `judge` fails it, `stand_in` gives all verdicts."""

    def __init__(self, judge: Judge, stand_in: Judge) -> None:
        self._judge, self._stand_in = judge, stand_in
        self.version = digest([getattr(one, "version", "") for one in (judge, stand_in)])
        self._chosen: Judge | None = None
        self._trying = asyncio.Lock()

    async def judge(self, pairs: Sequence[Pair], group_id: str) -> Sequence[Verdict | None]:
        async with self._trying:
            self._chosen = self._chosen or await self._try(group_id)
        return await self._chosen.judge(pairs, group_id)

    async def _try(self, group_id: str) -> Judge:
        told = (
            [Told(text, Circumstances(said=date(2024, month, 1))) for text in texts]
            for month, texts in ((3, _EARLIER), (8, _LATER))
        )
        pairs = [(earlier, later) for earlier, later in product(*told)]
        verdicts = await self._judge.judge(pairs, group_id)
        changes = {pair for pair, verdict in zip(pairs, verdicts, strict=True) if verdict != "different"}
        if changes == _CHANGES and "same" not in verdicts:
            return self._judge
        log.warning(
            "the model misjudged a trial of plain changes, so the built-in judge stands in, which reads only English",
            fix="use a larger model",
        )
        return self._stand_in
