"""What the gateway reports of itself."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import structlog

from factmill.agents.llm.costs.spending import Spending
from factmill.schemas import Usage

log = structlog.get_logger()


@dataclass
class UsageStats:
    """What the gateway has done since it was made. The worker's status and metrics read this."""

    calls: int = 0
    usage: Usage = field(default_factory=Usage)
    # In US dollars. None until a call has had a known price.
    cost: float | None = None
    # Unlike the other counts, this one covers the UTC day and every worker.
    spending: Spending = field(default_factory=Spending)
    # The groups whose budget is spent while their records wait, each with the reason.
    paused_groups: dict[str, str] = field(default_factory=dict)
    # Why calls are being held back, with no users' text in it; None while they flow.
    hold: str | None = None
    # The calls that were answered with 429.
    rate_limited: int = 0
    # The calls that are waiting because of one.
    waiting_out_rate_limit: int = 0
    # The fragments of whose reply every item was rejected, even after a second request.
    all_rejected: int = 0
    _reasons: list[str] = field(default_factory=list, repr=False)

    @contextmanager
    def holding(self, reason: str) -> Iterator[None]:
        log.warning("holding work", reason=reason)
        self._reasons.append(reason)
        self.hold = reason
        try:
            yield
            log.info("resuming work")
        finally:
            self._reasons.remove(reason)
            self.hold = self._reasons[-1] if self._reasons else None
