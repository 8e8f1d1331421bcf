"""One line on how the work is going, for someone who waits at a terminal."""

from factmill.agents.backends.models import Models
from factmill.agents.core import clock
from factmill.agents.llm import Gateway
from factmill.agents.llm.costs.prices import format_cost
from factmill.agents.llm.costs.usage import UsageStats


def describe_progress(models: Models, left: int) -> str:
    """`left` is the runner's backlog. A slow model takes minutes over one call, so its part is spelled out."""
    line = f"Working: about {left:,} left"
    if models.gateway and (doing := describe_model(models.gateway)):
        line += f"; {doing}"
    return why_stalled(models) or line


def describe_model(gateway: Gateway) -> str:
    stats, calls, parts = gateway.stats, gateway.traffic.calls, []
    if stats.waiting_out_rate_limit:
        parts.append("slowed by the provider's rate limit")
    elif written := sum(call.characters for call in calls):
        parts.append(f"the model is writing ({written:,} characters so far)")
    elif calls:
        waited = clock.monotonic() - min(call.sent_at for call in calls)
        parts.append(f"waiting {waited:.0f} s for the model to start its reply")
    if stats.usage.input_tokens:
        parts.append(_tokens_and_cost(stats))
    return "; ".join(parts)


def why_stalled(models: Models) -> str | None:
    """Why no call is being made, if that will last: a hold, or nothing to do but for groups with no budget left."""
    if not (gateway := models.gateway):
        return None
    stats = gateway.stats
    if stats.hold or not stats.paused_groups or gateway.gate.batches.taken:
        return stats.hold
    group_id, reason = next(iter(stats.paused_groups.items()))
    return f"the group {group_id!r} is paused: {reason}"


def describe_spending(models: Models) -> str | None:
    """What a finished run has cost."""
    if not (models.gateway and (stats := models.gateway.stats).calls):
        return None
    calls = f"{stats.calls:,} model {'call' if stats.calls == 1 else 'calls'}"
    return f"{calls}: {_tokens_and_cost(stats)}."


def _tokens_and_cost(stats: UsageStats) -> str:
    cost = f", {format_cost(stats.cost)}" if stats.cost else ""
    return f"{stats.usage.input_tokens:,} tokens in, {stats.usage.output_tokens:,} out{cost}"
