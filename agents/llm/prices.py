"""What tokens cost, in US dollars: from the settings, or else from the `genai-prices` list."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

from factmill.agents.llm.options import ModelOptions
from factmill.schemas import Usage

PRICE_HINT = "For a cost, set FACTMILL_INPUT_PRICE and FACTMILL_OUTPUT_PRICE, in dollars per million tokens."

_MILLION = 1_000_000
_SAMPLE = Usage(input_tokens=1)


class Prices:
    def __init__(self, options: ModelOptions) -> None:
        self._options = options

    def cost(self, usage: Usage) -> float | None:
        """Of one call, since some models charge more for a long prompt. None if the model's price is not known."""
        return self._formula(usage) if self._formula else None

    def is_known(self) -> bool:
        """The first call may take a second, to load the list."""
        return self._formula is not None

    @cached_property
    def _formula(self) -> Callable[[Usage], float] | None:
        options = self._options
        provider, _, model = options.model.partition(":")
        if options.input_price is not None and options.output_price is not None:
            return _flat(options.input_price, options.output_price, options.cached_input_price)
        if not model:
            return None
        if provider == "ollama":
            return None if model.endswith("cloud") else _flat(0, 0, 0)
        # A known address names the seller. Any other is taken for a proxy in front of the provider.
        for seller in ({"provider_api_url": options.base_url or ""}, {"provider_id": provider}):
            with suppress(LookupError):
                (formula := _listed(model, seller))(_SAMPLE)
                return formula
        return None


def _flat(input_price: float, output_price: float, cached_price: float | None) -> Callable[[Usage], float]:
    def cost(usage: Usage) -> float:
        cached = 0 if cached_price is None else min(usage.cached_tokens, usage.input_tokens)
        fresh = usage.input_tokens - cached
        return (fresh * input_price + cached * (cached_price or 0) + usage.output_tokens * output_price) / _MILLION

    return cost


def _listed(model: str, seller: dict[str, str]) -> Callable[[Usage], float]:
    import genai_prices

    def cost(usage: Usage) -> float:
        tokens = genai_prices.Usage(
            input_tokens=usage.input_tokens,
            cache_read_tokens=min(usage.cached_tokens, usage.input_tokens),
            output_tokens=usage.output_tokens,
        )
        if url := seller.get("provider_api_url"):
            return float(genai_prices.calc_price(tokens, model, provider_api_url=url).total_price)
        if provider := seller.get("provider_id"):
            return float(genai_prices.calc_price(tokens, model, provider_id=provider).total_price)
        raise LookupError(model)

    return cost


def format_cost(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    if 0 < dollars < 0.0001:
        return "under $0.0001"
    return f"${dollars:,.4f}" if 0 < dollars < 1 else f"${dollars:,.2f}"
