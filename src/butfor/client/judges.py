"""Judges from Python, as `Client.judges`."""

from typing import Any, Literal, TypedDict, cast

import httpx

from butfor.client.arguments import given
from butfor.client.connection import CONNECT_SECONDS
from butfor.client.replies import SpanRef
from butfor.client.section import Section


class ProviderModel(TypedDict):
    provider: str
    model: str
    is_priced: bool


class ReadyRubric(TypedDict):
    name: str
    spec: dict[str, Any]


class SpendLine(TypedDict):
    provider: str
    model: str
    purpose: str
    calls: int
    tokens: int
    unpriced_tokens: int
    usd: float


class Spend(TypedDict):
    period: Literal["day", "month"]
    resets_at: str
    usd: float
    cap_usd: float
    unpriced_tokens: int
    cap_tokens: int
    lines: list[SpendLine]


class CitedStep(TypedDict):
    span: SpanRef
    name: str


class SecondOpinion(TypedDict):
    id: str
    trace_id: str
    provider: str
    model: str
    category: str | None
    origin: CitedStep | None
    cited: list[CitedStep]
    reasoning: str
    agreement: Literal["agrees", "same_category", "same_step", "disagrees"]
    cut: str | None
    cost: float | None
    actor: str
    created_at: str


class Judges(Section):
    def models(self) -> list[ProviderModel]:
        """Those that the server's operator offers. The first is the default."""
        return self._list("judges", "models")

    def rubrics(self) -> list[ReadyRubric]:
        return self._list("judges", "rubrics")

    def spend(self) -> Spend:
        return cast(Spend, self._get("judges", "spend"))

    def ask_second_opinion(
        self, trace_id: str, *, provider: str | None = None, model: str | None = None
    ) -> SecondOpinion:
        """Send the run to a model, and store what it says. The server bounds how long that takes."""
        request = {
            "json": given(provider=provider, model=model),
            "timeout": httpx.Timeout(None, connect=CONNECT_SECONDS),
        }
        return cast(SecondOpinion, self._reply("POST", "traces", trace_id, "second-opinions", **request))

    def second_opinions(self, trace_id: str) -> list[SecondOpinion]:
        """Those that are stored, newest first."""
        return self._list("traces", trace_id, "second-opinions")
