"""Feedback as people and programs send it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    field_validator,
    model_validator,
)

from butfor.contract import feedback as contract
from butfor.contract.attestations import MAX_TOKEN_CHARACTERS
from butfor.contract.feedback import FeedbackKind, Sentiment
from butfor.contract.jsontext import whole_characters

_RATINGS = {"good": 1.0, "neutral": 0.5, "bad": 0.0, "none": None}


def _hexadecimal(digits: int) -> AfterValidator:
    def checked(given: str) -> str:
        plain = given.strip().replace("-", "").lower()
        if len(plain) != digits or plain.strip("0123456789abcdef"):
            raise ValueError(f"this takes {digits} hexadecimal digits")
        return plain

    return AfterValidator(checked)


def _rating(given: Any) -> Any:
    if isinstance(given, str) and given.strip().lower() in _RATINGS:
        return given.strip().lower()
    try:
        if 0 <= float(given) <= 1:
            return float(given)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError("give good, neutral, bad or none, true or false, or a number from 0 to 1")


TraceId = Annotated[str, _hexadecimal(32)]
SpanId = Annotated[str, _hexadecimal(16)]
Identifier = Annotated[str, StringConstraints(max_length=contract.MAX_ID_CHARACTERS)]
Rating = Annotated[Sentiment | Literal["none"] | float, BeforeValidator(_rating)]


class Part(NamedTuple):
    """A rating of None takes the earlier one back."""

    kind: FeedbackKind
    rating: float | None = None
    text: str = ""


class Said(BaseModel):
    """Each of rating, comment, correction and kind becomes an item. An edit's text is `correction`."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    span_id: SpanId | None = None
    rating: Rating | None = None
    comment: Annotated[str, StringConstraints(max_length=contract.MAX_COMMENT_CHARACTERS)] | None = None
    correction: Annotated[str, StringConstraints(max_length=contract.MAX_CORRECTION_CHARACTERS)] | None = None
    kind: FeedbackKind | None = None

    @field_validator("comment", "correction", mode="before")
    @classmethod
    def _with_whole_characters(cls, given: Any) -> Any:
        """A page that shortens a text may cut an emoji in half."""
        return whole_characters(given) if isinstance(given, str) else given

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if self.kind == "rating" and self.rating is None:
            raise ValueError("the kind rating takes a rating")
        if not any(self.parts()):
            raise ValueError("give a rating, a comment, a correction or a kind")
        return self

    def parts(self) -> Iterator[Part]:
        comment, correction = (self.comment or "").strip(), (self.correction or "").strip()
        if self.rating is not None:
            yield Part("rating", _RATINGS[self.rating] if isinstance(self.rating, str) else self.rating)
        if comment or self.kind == "comment":
            yield Part("comment", text=comment)
        if correction or self.kind in ("correction", "edit"):
            yield Part("edit" if self.kind == "edit" else "correction", text=correction)
        if self.kind not in (None, "rating", "comment", "correction", "edit"):
            yield Part(self.kind)


class NewFeedback(Said):
    """About a trace, one of its spans, or a session."""

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"trace_id": "4bf92f3577b34da6a3ce929d0e0e4736", "rating": "good"}]}
    )

    trace_id: TraceId | None = None
    session_id: Identifier | None = None
    user_id: Identifier | None = None
    given_at: datetime | None = None

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if bool(self.trace_id) == bool(self.session_id):
            raise ValueError("give either trace_id or session_id")
        if self.span_id and not self.trace_id:
            raise ValueError("a span_id takes its trace_id")
        return self


class FeedbackBatch(BaseModel):
    model_config = ConfigDict(extra="forbid")

    items: Annotated[list[NewFeedback], Field(max_length=contract.MAX_BATCH)]


class BrowserFeedback(Said):
    """About the token's trace."""

    token: Annotated[str, Field(max_length=MAX_TOKEN_CHARACTERS)]
