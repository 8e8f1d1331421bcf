"""One line on how the work is going, for someone who waits at a terminal."""

from factmill.agents.backends.models import Models
from factmill.agents.core import clock


def describe_progress(models: Models, left: int) -> str:
    """`left` is the runner's backlog. A slow model takes minutes over one call, so its part is spelled out."""
    line = f"Working: about {left:,} left"
    if not (gateway := models.gateway):
        return line
    stats, calls = gateway.tally, gateway.traffic.calls
    if stats.hold:
        return stats.hold
    if stats.waiting_out_rate_limit:
        line += "; slowed by the provider's rate limit"
    elif written := sum(call.characters for call in calls):
        line += f"; the model is writing ({written:,} characters so far)"
    elif calls:
        waited = clock.monotonic() - min(call.sent_at for call in calls)
        line += f"; waiting {waited:.0f} s for the model to start its reply"
    if stats.usage.input_tokens:
        line += f"; {stats.usage.input_tokens:,} tokens in, {stats.usage.output_tokens:,} out"
    return line
