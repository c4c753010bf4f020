"""Asks the operator's model endpoints, within each one's limits and the project's spending cap."""

import asyncio
import random
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import suppress
from dataclasses import dataclass, field

from butfor.server.analysis.pricing import PriceBook
from butfor.server.analysis.wording import listed, quoted
from butfor.server.model.price import Price
from butfor.server.model.scope import Scope
from butfor.server.model.span import Span, Tokens
from butfor.server.providers import chat
from butfor.server.providers.chat import Completion, Question
from butfor.server.providers.conversation import PARAMETERS, Conversation
from butfor.server.providers.errors import ProviderError
from butfor.server.providers.settings import Endpoint, ProviderSettings
from butfor.server.providers.spending import Cap, Reservation, Spending, Use
from butfor.server.providers.streaming import Assembly, Piece
from butfor.server.providers.transport import Request, Transport, stopping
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
    slots: asyncio.Semaphore
    # By model and purpose, so that what is tried in the playground changes no judge's calls.
    refused_parameters: dict[tuple[str, str], set[str]] = field(default_factory=lambda: defaultdict(set))


@dataclass(slots=True)
class _Call:
    scope: Scope
    provider: _Provider
    model: str
    asked: Question | Conversation
    purpose: str
    on_piece: Callable[[Piece], object]
    refused_parameters: set[str] = field(default_factory=set)
    assembly: Assembly | None = None  # of the latest attempt at a conversation

    @property
    def has_begun_to_answer(self) -> bool:
        return self.assembly is not None and self.assembly.first_token_ms is not None


class _ParameterRefusedError(Exception):
    pass


class Providers:
    def __init__(self, settings: ProviderSettings, records: Records) -> None:
        self._preferences = Preferences(records)
        cap = Cap(settings.spend_cap_usd, settings.spend_cap_tokens, settings.spend_cap_period)
        self.spending = Spending(records, cap)
        self._providers = {
            name: _Provider(name, endpoint, key, asyncio.Semaphore(endpoint.concurrency))
            for name, (endpoint, key) in settings.endpoints().items()
        }
        self._lock = threading.Lock()
        self._transport: Transport | None = None
        self._is_closed = False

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
        return outcome(self.begin(scope, provider, model, question, purpose))

    def begin(
        self,
        scope: Scope,
        provider: str | None,
        model: str | None,
        asked: Question | Conversation,
        purpose: str,
        on_piece: Callable[[Piece], object] = lambda _: None,
    ) -> Future[Completion]:
        """The call holds no thread. Cancelling it hangs up on the endpoint. `on_piece` must not block."""
        provider, model = self.choose(provider, model)
        call = _Call(scope, self._providers[provider], model, asked, purpose, on_piece)
        with self._lock:
            if self._is_closed:
                raise stopping()
            self._transport = self._transport or Transport()
            return self._transport.begin(self._with_retries(self._transport, call))

    def concurrency(self, provider: str) -> int:
        return self._providers[provider].endpoint.concurrency

    def close(self) -> None:
        with self._lock:
            self._is_closed = True
            transport, self._transport = self._transport, None
        if transport:
            transport.close()

    def _prices(self, scope: Scope, provider: _Provider) -> PriceBook:
        """The operator's come last and so prevail: a project's users can change the project's."""
        fixed = [Price(model, one.input, one.output) for model, one in provider.endpoint.prices.items()]
        return PriceBook([*self._preferences.prices(scope), *fixed])

    async def _with_retries(self, transport: Transport, call: _Call) -> Completion:
        async with call.provider.slots:  # held while waiting too, so an endpoint gets the rest it asks for
            retried = 0
            while True:
                try:
                    return await self._attempt(transport, call)
                except _ParameterRefusedError:
                    continue
                except ProviderError as error:
                    wait = _wait(error, retried)
                    if wait is None or retried == call.provider.endpoint.retries or call.has_begun_to_answer:
                        raise
                await asyncio.sleep(wait)
                retried += 1

    async def _attempt(self, transport: Transport, call: _Call) -> Completion:
        provider, endpoint, model = call.provider, call.provider.endpoint, call.model
        refused = call.refused_parameters | provider.refused_parameters[model, call.purpose]
        body = call.asked.body(endpoint, model, refused)
        request = Request(chat.address(endpoint), provider.key, body, endpoint.timeout)
        # No tokenizer makes more tokens than there are bytes.
        most = Tokens(len(body) + _TEMPLATE_TOKENS, call.asked.most_output(endpoint))
        reserving = asyncio.get_running_loop().run_in_executor(None, self._reserve, call, most)
        try:
            prices, reservation = await asyncio.shield(reserving)
            if isinstance(call.asked, Conversation):
                call.assembly = Assembly(model, provider.key, call.on_piece)
                request.on_line = call.assembly.add_line
            reply = await transport.post(request)
        except (ProviderError, asyncio.CancelledError):
            if not request.was_sent:
                with suppress(ProviderError):  # over the cap, so nothing was reserved
                    await self._settle((await reserving)[1], None)
            raise
        if reply.status != 200:
            await self._settle(reservation, None)
            if parameter := chat.refused_parameter(reply, refused):
                call.refused_parameters.add(parameter)
                raise _ParameterRefusedError
            raise chat.failure(reply, provider.key)
        # Only now is it sure that these were the cause. Of one that a user set, it may be just the value.
        users_own = PARAMETERS if isinstance(call.asked, Conversation) else ()
        provider.refused_parameters[model, call.purpose] |= call.refused_parameters.difference(users_own)
        if call.assembly and isinstance(call.asked, Conversation):
            completion = call.assembly.completion(reply)
            completion.notes = call.asked.notes(endpoint, refused)
        else:
            completion = chat.read_completion(reply, model, provider.key)
        if completion.tokens:  # a call whose use is not known stays entered at its most
            used = _use(prices, model, completion.tokens)
            await self._settle(reservation, used)
            completion.cost = used.cost
        return completion

    def _reserve(self, call: _Call, most: Tokens) -> tuple[PriceBook, Reservation]:
        prices = self._prices(call.scope, call.provider)
        use = _use(prices, call.model, most)
        return prices, self.spending.reserve(call.scope, call.provider.name, call.model, call.purpose, use)

    async def _settle(self, reservation: Reservation, used: Use | None) -> None:
        settling = asyncio.get_running_loop().run_in_executor(None, self.spending.settle, reservation, used)
        await asyncio.shield(settling)


def outcome(call: Future[Completion]) -> Completion:
    """Blocks. A call that its caller has not cancelled is cancelled only by a shutdown."""
    try:
        return call.result()
    except CancelledError:
        raise stopping() from None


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
