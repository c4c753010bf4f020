"""What a model call cost."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from butfor.server.model.price import Price
from butfor.server.model.span import Span, Tokens

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo

_MILLION = 1_000_000
_LAST_SECOND = 2**33

# They run open models on the user's own machines, at none of a vendor's prices.
_SELF_HOSTED = frozenset(
    {"ollama", "ollama_chat", "vllm", "hosted_vllm", "lmstudio", "lm_studio", "llama.cpp"}
)


@dataclass(frozen=True, slots=True)
class _Rates:
    """USD per million tokens, and per call."""

    input: float
    output: float
    cache_read: float | None
    cache_write: float | None
    call: float = 0

    def cost(self, tokens: Tokens) -> float:
        fresh = max(tokens.input - tokens.cache_read - tokens.cache_write, 0)
        millionths = (
            fresh * self.input
            + tokens.cache_read * (self.input if self.cache_read is None else self.cache_read)
            + tokens.cache_write * (self.input if self.cache_write is None else self.cache_write)
            + tokens.output * self.output
        )
        return millionths / _MILLION + self.call


class PriceBook:
    """A project's own prices, then the table bundled with genai-prices, then the sender's own figure."""

    def __init__(self, prices: Sequence[Price] = ()) -> None:
        rates = {
            price.model.lower(): _Rates(price.input, price.output, price.cache_read, price.cache_write)
            for price in prices
        }
        self._named = {model: rate for model, rate in rates.items() if not model.endswith("*")}
        prefixes = sorted(rates.keys() - self._named.keys(), key=len, reverse=True)
        self._prefixed = [(model.removesuffix("*"), rates[model]) for model in prefixes]
        self._own_rates = lru_cache(maxsize=1024)(self._find_own_rates)

    def cost(self, span: Span) -> float | None:
        """In USD, or None where nothing prices the call."""
        if span.tokens is None:
            return span.reported_cost
        rates = self._own_rates(span.response_model, span.requested_model) or _bundled_rates(
            span, span.tokens
        )
        return rates.cost(span.tokens) if rates else span.reported_cost

    def _find_own_rates(self, *models: str) -> _Rates | None:
        spellings = [name for model in models if model for name in (model.lower(), _bare(model))]
        for name in spellings:
            if name in self._named:
                return self._named[name]
        for prefix, rates in self._prefixed:
            if any(name.startswith(prefix) for name in spellings):
                return rates
        return None


def _bare(model: str) -> str:
    return model.lower().rpartition("/")[2]


def _bundled_rates(span: Span, tokens: Tokens) -> _Rates | None:
    model = _bundled_model(span.provider, span.response_model, span.requested_model)
    if model is None:
        return None
    prices = vars(model.get_prices(datetime.fromtimestamp(min(span.start_ns // 10**9, _LAST_SECOND), UTC)))
    input_rate = _rate(prices.get("input_mtok"), tokens)
    output_rate = _rate(prices.get("output_mtok"), tokens)
    call_rate = _rate(prices.get("requests_kcount"), tokens)
    if input_rate is None and output_rate is None and call_rate is None and any(prices.values()):
        return None  # priced by the second or the image, which no token count tells
    return _Rates(
        input_rate or 0,
        output_rate or 0,
        _rate(prices.get("cache_read_mtok"), tokens),
        _rate(prices.get("cache_write_mtok"), tokens),
        (call_rate or 0) / 1000,
    )


def _rate(price: Any, tokens: Tokens) -> float | None:
    """Where a price has tiers, the size of the input picks the one that holds for the whole call."""
    if price is None:
        return None
    if not hasattr(price, "tiers"):
        return float(price)
    return float(
        next((tier.price for tier in reversed(price.tiers) if tokens.input > tier.start), price.base)
    )


def _readings(provider: str, model: str) -> Iterator[tuple[str, str]]:
    """The (provider, model) pairs that a name may stand for. A provider may be only the API's flavour."""
    route, _, routed = model.partition("/")
    if provider:
        yield provider, model
    if routed:
        yield route, routed
        yield provider, _bare(model)
    yield "", _bare(model)


@lru_cache(maxsize=4096)
def _bundled_model(provider: str, *models: str) -> "ModelInfo | None":
    if provider in _SELF_HOSTED or any(model.partition("/")[0] in _SELF_HOSTED for model in models):
        return None
    # Loading the table takes a third of a second, which the server's start does without.
    from genai_prices.data_snapshot import find_provider_by_id, get_snapshot

    vendors = get_snapshot().providers
    for model in filter(None, models):
        for vendor_id, name in _readings(provider, model.lower()):
            if vendor_id:
                vendor = find_provider_by_id(vendors, vendor_id)
            else:
                vendor = next(
                    (one for one in vendors if one.model_match and one.model_match.is_match(name)), None
                )
            if vendor and (found := vendor.find_model(name, all_providers=vendors)):
                return found
    return None
