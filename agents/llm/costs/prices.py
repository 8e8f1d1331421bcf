"""What tokens cost, in US dollars: from the settings, or else from the `genai-prices` list."""

from collections.abc import Callable
from typing import Any

from factmill.agents.llm.options import ModelOptions
from factmill.schemas import Usage

PRICE_HINT = "For a cost, set FACTMILL_INPUT_PRICE and FACTMILL_OUTPUT_PRICE, in dollars per million tokens."

_MILLION = 1_000_000

Formula = Callable[[Usage], float]


class Prices:
    """The first in a process that needs the list takes a second to load it."""

    def __init__(self, options: ModelOptions) -> None:
        self._formula = _formula(options)
        self.is_known = self._formula is not None

    def cost(self, usage: Usage) -> float | None:
        """Of one call, since some models charge more for a long prompt. None if the model's price is not known."""
        return self._formula(usage) if self._formula else None


def _formula(options: ModelOptions) -> Formula | None:
    provider, _, model = options.model.partition(":")
    if options.input_price is not None and options.output_price is not None:
        return _flat(options.input_price, options.output_price, options.cached_input_price)
    if not model:
        return None
    if provider == "ollama":
        return None if model.endswith("cloud") else _flat(0, 0, 0)
    # A known address names the seller. Any other is taken for a proxy in front of the provider.
    return (_listed(model, provider_api_url=options.base_url) if options.base_url else None) or _listed(
        model, provider_id=provider
    )


def _flat(input_price: float, output_price: float, cached_price: float | None) -> Formula:
    def cost(usage: Usage) -> float:
        cached = 0 if cached_price is None else min(usage.cached_tokens, usage.input_tokens)
        fresh = usage.input_tokens - cached
        return (fresh * input_price + cached * (cached_price or 0) + usage.output_tokens * output_price) / _MILLION

    return cost


def _listed(model: str, **seller: Any) -> Formula | None:
    import genai_prices

    def cost(usage: Usage) -> float:
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            cache_read_tokens=min(usage.cached_tokens, usage.input_tokens),
            output_tokens=usage.output_tokens,
        )
        return float(genai_prices.calc_price(tokens, model, **seller).total_price)

    try:
        cost(Usage())
    except LookupError:
        return None
    return cost


def format_cost(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    if 0 < dollars < 0.0001:
        return "under $0.0001"
    return f"${dollars:,.4f}" if 0 < dollars < 1 else f"${dollars:,.2f}"
