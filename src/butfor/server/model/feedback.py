"""What users said and did about a run. The API serves these as they are."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from butfor.contract.feedback import FeedbackKind, Sentiment

FeedbackTarget = Literal["trace", "span", "session"]
FeedbackSource = Literal["application", "browser", "team"]

NEUTRAL = 0.5


def sentiment_of(rating: float) -> Sentiment:
    return "good" if rating > NEUTRAL else "bad" if rating < NEUTRAL else "neutral"


@dataclass(slots=True)
class FeedbackItem:
    id: str
    target: FeedbackTarget
    trace_id: str  # for a session, its latest run when the feedback was given
    span_id: str | None
    session_id: str | None
    workflow: str
    release: str | None
    kind: FeedbackKind
    rating: float | None  # from 0 to 1
    sentiment: Sentiment | None  # of the rating
    text: str | None  # a comment, or the answer as corrected or edited; it takes the right to content
    user_id: str | None
    source: FeedbackSource
    given_at: datetime


@dataclass(slots=True)
class Ratings:
    good: int = 0
    neutral: int = 0
    bad: int = 0


@dataclass(slots=True)
class FeedbackSummary:
    runs: int  # that have any
    ratings: Ratings
    mean_rating: float | None
    kinds: dict[FeedbackKind, int]
    waiting: int  # for a run that has not arrived, whatever the question
