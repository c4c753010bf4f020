"""Asks the operator's model endpoints, within each one's limits and the project's spending cap."""

import random
import threading
import time
from collections import defaultdict
from dataclasses import dataclass, field

from butfor.server.analysis.pricing import PriceBook
from butfor.server.analysis.wording import listed, quoted
from butfor.server.model.price import Price
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span, Tokens
from butfor.server.providers import chat
from butfor.server.providers.chat import Completion, Question
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.settings import Endpoint, ProviderSettings
from butfor.server.providers.spending import Cap, Spending, Use
from butfor.server.providers.transport import NotSentError, Transport, stopping
from butfor.server.store.preferences import Preferences
from butfor.server.store.records import Records

MAX_WAIT_SECONDS = 30

_FIRST_WAIT_SECONDS = 0.5
_WORTH_RETRYING = ("timeout", "rate_limited", "unavailable")
_TEMPLATE_TOKENS = 512  # what a chat template may add to the messages


@dataclass(slots=True)
class ProviderModel:
    provider: str
    model: str
    is_priced: bool


@dataclass(slots=True)
class _Provider:
    name: str
    endpoint: Endpoint
    key: str = field(repr=False)
    slots: threading.Semaphore
    refused_parameters: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # by model


class _ParameterRefusedError(Exception):
    pass


class Providers:
    def __init__(self, settings: ProviderSettings, records: Records) -> None:
        self._preferences = Preferences(records)
        cap = Cap(settings.spend_cap_usd, settings.spend_cap_tokens, settings.spend_cap_period)
        self.spending = Spending(records, cap)
        self._providers = {
            name: _Provider(name, endpoint, key, threading.Semaphore(endpoint.concurrency))
            for name, (endpoint, key) in settings.endpoints().items()
        }
        self._lock = threading.Lock()
        self._transport: Transport | None = None
        self._closing = threading.Event()

    @property
    def are_configured(self) -> bool:
        return bool(self._providers)

    def models(self, scope: Scope) -> list[ProviderModel]:
        """The first is the default."""
        return [
            ProviderModel(name, model, _use(self._prices(scope, one), model, Tokens(1, 1)).cost is not None)
            for name, one in self._providers.items()
            for model in one.endpoint.models
        ]

    def choose(self, provider: str | None, model: str | None) -> tuple[str, str]:
        """The first provider and model that go by the names given."""
        if not self._providers:
            advice = "Whoever runs the server sets BUTFOR_PROVIDER_URL and BUTFOR_PROVIDER_MODELS."
            raise ProviderError("not_configured", f"No model endpoint is configured. {advice}")
        if provider and provider not in self._providers:
            there_are = f"The server has {listed(list(self._providers))}."
            raise ProviderError("not_configured", f"No provider is named {quoted(provider, 60)}. {there_are}")
        names = [provider] if provider else list(self._providers)
        offered = [(name, one) for name in names for one in self._providers[name].endpoint.models]
        if not (chosen := next((pair for pair in offered if not model or pair[1] == model), None)):
            there_are = f"The choice is {listed([one for _, one in offered])}."
            raise ProviderError("not_configured", f"No model is named {quoted(str(model), 60)}. {there_are}")
        return chosen

    def complete(
        self, scope: Scope, provider: str | None, model: str | None, question: Question, purpose: str
    ) -> Completion:
        """Blocks until there is an answer or a ProviderError. Spending is shown by `purpose`."""
        provider, model = self.choose(provider, model)
        chosen = self._providers[provider]
        with chosen.slots:  # held while waiting too, so an endpoint that asks for a rest gets one
            retried = 0
            while True:
                try:
                    return self._attempt(scope, chosen, model, question, purpose)
                except _ParameterRefusedError:
                    continue
                except ProviderError as error:
                    wait = _wait(error, retried)
                    if wait is None or retried == chosen.endpoint.retries:
                        raise
                self._closing.wait(wait)
                retried += 1

    def close(self) -> None:
        with self._lock:
            self._closing.set()
            transport, self._transport = self._transport, None
        if transport:
            transport.close()

    def _open_transport(self) -> Transport:
        with self._lock:
            if self._closing.is_set():
                raise stopping()
            self._transport = self._transport or Transport()
            return self._transport

    def _prices(self, scope: Scope, provider: _Provider) -> PriceBook:
        """The operator's come last and so prevail: a project's users can change the project's."""
        fixed = [Price(model, one.input, one.output) for model, one in provider.endpoint.prices.items()]
        return PriceBook([*self._preferences.prices(scope), *fixed])

    def _attempt(
        self, scope: Scope, provider: _Provider, model: str, question: Question, purpose: str
    ) -> Completion:
        transport, endpoint = self._open_transport(), provider.endpoint
        refused, prices = set(provider.refused_parameters[model]), self._prices(scope, provider)
        body = chat.request_body(endpoint, model, question, refused)
        # No tokenizer makes more tokens than there are bytes.
        most = _use(prices, model, Tokens(len(body) + _TEMPLATE_TOKENS, endpoint.max_output_tokens))
        reservation = self.spending.reserve(scope, provider.name, model, purpose, most)
        try:
            reply = transport.post(chat.address(endpoint), provider.key, body, endpoint.timeout)
        except NotSentError:
            self.spending.settle(reservation, None)
            raise
        if reply.status != 200:
            self.spending.settle(reservation, None)
            if (parameter := chat.refused_parameter(reply)) and parameter not in refused:
                provider.refused_parameters[model].add(parameter)
                raise _ParameterRefusedError
            raise chat.failure(reply, provider.key)
        completion = chat.read_completion(reply, model, provider.key)
        if completion.tokens:  # a call whose use is not known stays entered at its most
            used = _use(prices, model, completion.tokens)
            self.spending.settle(reservation, used)
            completion.cost = used.cost
        return completion


def _use(prices: PriceBook, model: str, tokens: Tokens) -> Use:
    """A price of nothing counts as no price, or it would lift the cap."""
    now = time.time_ns()
    call = Span("", "", "", "", now, now, requested_model=model, tokens=tokens)
    return Use(tokens.input + tokens.output, prices.cost(call) or None)


def _wait(error: ProviderError, retried: int) -> float | None:
    if error.cause not in _WORTH_RETRYING:
        return None
    if error.retry_seconds is None:
        return min(_FIRST_WAIT_SECONDS * 2.0**retried, MAX_WAIT_SECONDS) * random.uniform(0.5, 1)
    return error.retry_seconds if error.retry_seconds <= MAX_WAIT_SECONDS else None
