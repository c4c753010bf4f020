"""What a model call cost."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import re2

from butfor.server.analysis.fine_tunes import base_model
from butfor.server.model.price import ListedPrice, Price
from butfor.server.model.span import Span, Tokens

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, Provider

_DATE = re2.compile(r"-\d{4}(?:-\d\d-\d\d)?$")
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
        models = _billed_as(span.response_model, span.requested_model)
        rates = self._own_rates(*models) or _bundled_rates(span.provider, models, span.start_ns, span.tokens)
        return rates.cost(span.tokens) if rates else span.reported_cost

    def listed(self, provider: str, *names: str) -> ListedPrice | None:
        """Today's price for a small call, by the first of the names that has one."""
        models = _billed_as(*names)
        if own := self._own_rates(*models):
            return ListedPrice(own.input, own.output, "project")
        bundled = _bundled_rates(provider, models, time.time_ns(), Tokens())
        return ListedPrice(bundled.input, bundled.output, "bundled") if bundled else None

    def _find_own_rates(self, *models: str) -> _Rates | None:
        spellings = [name for model in models if model for name in (model.lower(), _bare(model))]
        for name in spellings:
            if name in self._named:
                return self._named[name]
        for prefix, rates in self._prefixed:
            if any(name.startswith(prefix) for name in spellings):
                return rates
        return None


class Unpriced(PriceBook):
    """For work away from a server, where no table of prices may be installed. Every call is free."""

    def cost(self, span: Span) -> float | None:
        return 0


def _bare(model: str) -> str:
    return model.lower().rpartition("/")[2]


@lru_cache(maxsize=4096)
def _billed_as(*models: str) -> tuple[str, ...]:
    """A fine-tuned model may answer under the name of its base model, whose price is not its own."""
    tuned = [model for model in models if base_model(model)]
    bases = tuple(base_model(model).lower() for model in tuned)
    return (*tuned, *(model for model in models if model not in tuned and not _bare(model).startswith(bases)))


def _bundled_rates(provider: str, models: Sequence[str], at_ns: int, tokens: Tokens) -> _Rates | None:
    model = _bundled_model(provider, *models)
    if model is None:
        return None
    if rates := _steady_rates(provider, *models):
        return rates
    return _rates(
        vars(model.get_prices(datetime.fromtimestamp(min(at_ns // 10**9, _LAST_SECOND), UTC))), tokens
    )


@lru_cache(maxsize=4096)
def _steady_rates(provider: str, *models: str) -> _Rates | None:
    """Those that depend neither on the time nor on the size of the call."""
    model = _bundled_model(provider, *models)
    if model is None or isinstance(model.prices, list):
        return None
    prices = vars(model.prices)
    return None if any(hasattr(price, "tiers") for price in prices.values()) else _rates(prices, Tokens())


def _rates(prices: dict[str, Any], tokens: Tokens) -> _Rates | None:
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
    if base := next(filter(None, map(base_model, models)), "").lower():
        return _fine_tune_of(base, find_provider_by_id(vendors, "openai"))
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


def _fine_tune_of(base: str, vendor: "Provider | None") -> "ModelInfo | None":
    """The table has fine-tunes of OpenAI's models alone, under their base model's name less its date."""
    if vendor is None:
        return None
    family = "ft:" + _DATE.sub("", base).replace("gpt-35", "gpt-3.5")
    of_family = (model for model in vendor.models if model.id.rstrip("-") == family)
    return next(of_family, None) or vendor.find_model(f"ft:{base}:")
