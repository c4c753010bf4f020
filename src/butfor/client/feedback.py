"""Feedback from Python, as `Client.feedback`."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from typing import Any, BinaryIO, Literal, TypedDict, Unpack, cast

from butfor.client.arguments import given, searched_by
from butfor.client.replies import Ratings
from butfor.client.section import Section
from butfor.contract.feedback import FeedbackKind, Sentiment


class FeedbackItem(TypedDict):
    id: str
    target: Literal["trace", "span", "session"]
    trace_id: str
    span_id: str | None
    session_id: str | None
    workflow: str
    release: str | None
    kind: FeedbackKind
    rating: float | None
    sentiment: Sentiment | None
    text: str | None
    user_id: str | None
    source: str
    given_at: str


class FeedbackSummary(TypedDict):
    runs: int
    ratings: Ratings
    mean_rating: float | None
    kinds: dict[FeedbackKind, int]
    waiting: int


class FeedbackQuestion(TypedDict, total=False):
    trace_id: str | None
    session_id: str | None  # gives that of the session and of its runs
    kind: str | None
    rating: str | None  # good, neutral or bad
    since: datetime | None
    until: datetime | None


def _parameters(question: FeedbackQuestion) -> dict[str, Any]:
    asked = searched_by(question, FeedbackQuestion, "Feedback")
    return {name: value for name, value in asked.items() if value}


class Feedback(Section):
    def add(
        self,
        trace_id: str | None = None,
        *,
        span_id: str | None = None,
        session_id: str | None = None,
        user_id: str | None = None,
        rating: str | bool | float | None = None,
        comment: str | None = None,
        correction: str | None = None,
        kind: str | None = None,
    ) -> list[FeedbackItem]:
        """As one of the team, on a run or session that is stored. An application calls `butfor.feedback`."""
        about = given(trace_id=trace_id, span_id=span_id, session_id=session_id, user_id=user_id)
        said = given(rating=rating, comment=comment, correction=correction, kind=kind)
        return cast(list[FeedbackItem], self._reply("POST", "feedback", json=about | said)["items"])

    def ingest(self, items: Iterable[Mapping[str, Any]]) -> None:
        """Of an application's users. Each has the arguments of `add`, and perhaps `given_at`."""
        self._reply("POST", "feedback", "ingest", json={"items": [given(**item) for item in items]})

    def all(
        self, *, limit: int | None = None, **question: Unpack[FeedbackQuestion]
    ) -> Iterator[FeedbackItem]:
        """Newest first."""
        return self._items("feedback", limit=limit, **_parameters(question))

    def summary(self, **question: Unpack[FeedbackQuestion]) -> FeedbackSummary:
        return cast(FeedbackSummary, self._get("feedback", "summary", **_parameters(question)))

    def export(
        self, file: BinaryIO, *, format: Literal["csv", "jsonl"] = "csv", **question: Unpack[FeedbackQuestion]
    ) -> None:
        self._download(file, "feedback", "export", format=format, **_parameters(question))

    def remove(self, feedback_id: str) -> None:
        self._reply("DELETE", "feedback", feedback_id)
