"""Takes feedback from applications, browsers and the team, and answers questions about it."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from sqlalchemy import ColumnElement, Row, func, select, tuple_

from butfor.contract.feedback import KINDS, FeedbackKind, Sentiment
from butfor.contract.integers import within_64_bits
from butfor.server.access.errors import RateLimitedError
from butfor.server.evaluation.feedback.given import BrowserFeedback, NewFeedback
from butfor.server.evaluation.feedback.taking import Taking
from butfor.server.evaluation.feedback.tokens import Pass, Tokens
from butfor.server.ingest.rates import WINDOW_SECONDS, Rates, TooFastError
from butfor.server.investigation.cursors import cursor_position, next_cursor
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.feedback import (
    NEUTRAL,
    FeedbackItem,
    FeedbackSource,
    FeedbackSummary,
    Ratings,
    sentiment_of,
)
from butfor.server.model.run import Page
from butfor.server.model.scope import Scope
from butfor.server.model.time import SECOND, moment, nanoseconds
from butfor.server.parts import Parts
from butfor.server.store.feedback import IS_WAITING, RATING_COUNTS
from butfor.server.store.runs import RunRow
from butfor.server.store.tables.feedback import feedback

_EXPORTED_AT_ONCE = 1000
_RATED = {
    "good": feedback.c.rating > NEUTRAL,
    "neutral": feedback.c.rating == NEUTRAL,
    "bad": feedback.c.rating < NEUTRAL,
}


@dataclass(frozen=True, slots=True)
class Question:
    trace_id: str | None = None
    session_id: str | None = None  # of the session and of its runs
    kind: FeedbackKind | None = None
    rating: Sentiment | None = None
    since: datetime | None = None
    until: datetime | None = None


def _item(scope: Scope, row: Row[Any], run: RunRow) -> FeedbackItem:
    return FeedbackItem(
        id=row.id,
        target=row.target,
        trace_id=row.trace_id,
        span_id=row.span_id or None,
        session_id=run.session_id or None,
        workflow=run.workflow,
        release=run.release or None,
        kind=row.kind,
        rating=row.rating,
        sentiment=None if row.rating is None else sentiment_of(row.rating),
        text=row.text if scope.may("content") else None,
        user_id=row.user_id,
        source=row.source,
        given_at=moment(row.given_ns),
    )


class Feedback:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._stores = parts.stores
        self._rates = Rates(parts.settings.ingest_requests_per_second, parts.settings.ingest_mib_per_second)
        self.tokens = Tokens()

    def from_application(self, scope: Scope, items: Sequence[NewFeedback]) -> None:
        """It may come before its run. The sender learns nothing of which runs exist, or were erased."""
        self._admit(scope)
        self._taking(scope, "application").take(items)

    def from_browser(self, allowed: Pass, said: BrowserFeedback) -> None:
        claims, items = allowed.claims, []
        about = {"trace_id": claims.trace_id, "user_id": claims.sub, "span_id": said.span_id}
        if claims.content:
            items.append(NewFeedback.model_validate(said.model_dump(exclude={"token"}) | about))
        else:
            for part in said.parts():
                rating = said.rating if part.kind == "rating" else None
                items.append(NewFeedback.model_validate({**about, "kind": part.kind, "rating": rating}))
        self._admit(allowed.scope)
        self._taking(allowed.scope, "browser").take(items, int(claims.iat * SECOND))

    def from_team(self, scope: Scope, item: NewFeedback) -> list[FeedbackItem]:
        self._parts.run_index.catch_up(scope)
        taking = self._taking(scope, "team")
        if not taking.has_run(item):
            what = f"trace has the id {item.trace_id}" if item.trace_id else "session has that id"
            raise NotFoundError(f"No {what}.")
        ids = taking.take([item])
        rows = self._rows(
            *self._stores.feedback.visible(scope), feedback.c.id.in_(ids), limit=len(ids), are_few=True
        )
        return self._items(scope, rows)

    def remove(self, scope: Scope, feedback_id: str) -> None:
        store = self._stores.feedback
        if not store.remove(scope, *store.visible(scope), feedback.c.id == feedback_id):
            raise NotFoundError(f"No feedback has the id {feedback_id[:100]}.")

    def page(self, scope: Scope, question: Question, cursor: str | None, limit: int) -> Page[FeedbackItem]:
        """Newest first."""
        conditions = self._conditions(scope, question)
        if after := cursor_position(cursor):
            given_ns = within_64_bits(after[0])
            conditions.append(tuple_(feedback.c.given_ns, feedback.c.id) < (given_ns, after[1]))
        rows = self._rows(
            *conditions, limit=limit + 1, are_few=bool(question.trace_id or question.session_id)
        )
        return Page(
            self._items(scope, rows[:limit]), next_cursor([(row.given_ns, row.id) for row in rows], limit)
        )

    def pages(self, scope: Scope, question: Question) -> Iterator[list[FeedbackItem]]:
        page = self.page(scope, question, None, _EXPORTED_AT_ONCE)
        yield page.items
        while page.next_cursor:
            page = self.page(scope, question, page.next_cursor, _EXPORTED_AT_ONCE)
            yield page.items

    def summary(self, scope: Scope, question: Question) -> FeedbackSummary:
        conditions = self._conditions(scope, question)
        totals = select(
            func.count(feedback.c.trace_id.distinct()), func.avg(feedback.c.rating), *RATING_COUNTS
        )
        by_kind = select(feedback.c.kind, func.count()).where(*conditions).group_by(feedback.c.kind)
        waiting = [feedback.c.project == scope.project, IS_WAITING]
        if scope.tenant:
            waiting.append(feedback.c.sender_tenant == self._stores.subjects.mark(scope, scope.tenant))
        with self._stores.records.reading() as connection:
            runs, mean, *ratings = connection.execute(totals.where(*conditions)).one()
            kinds = dict.fromkeys(KINDS, 0) | dict(connection.execute(by_kind).tuples().all())
            unplaced = connection.scalar(select(func.count()).where(*waiting)) or 0
        return FeedbackSummary(runs, Ratings(*ratings), mean, kinds, unplaced)

    def correction_of(self, scope: Scope, trace_ids: Collection[str]) -> FeedbackItem | None:
        """The latest correction of a task's answer, in whichever of its traces it was given."""
        conditions = self._conditions(scope, Question(kind="correction"))
        conditions += (
            feedback.c.trace_id.in_(trace_ids),
            feedback.c.target == "trace",
            feedback.c.text.is_not(None),
        )
        return next(iter(self._items(scope, self._rows(*conditions, limit=1, are_few=True))), None)

    def _admit(self, scope: Scope) -> None:
        try:
            self._rates.admit(scope)
        except TooFastError as error:
            raise RateLimitedError(str(error), WINDOW_SECONDS) from None

    def _taking(self, scope: Scope, source: FeedbackSource) -> Taking:
        return Taking(self._stores, self._parts.capture, scope, source)

    def _conditions(self, scope: Scope, question: Question) -> list[ColumnElement[bool]]:
        self._parts.run_index.catch_up(scope)  # which ties waiting feedback to its runs
        conditions = self._stores.feedback.visible(scope)
        if question.trace_id:
            conditions.append(feedback.c.trace_id == question.trace_id.lower())
        if question.session_id:
            spellings = self._parts.capture.stored_spellings(scope, question.session_id)
            conditions.append(
                feedback.c.session.in_([self._stores.subjects.mark(scope, one) for one in spellings])
            )
        if question.kind:
            conditions.append(feedback.c.kind == question.kind)
        if question.rating:
            conditions.append(_RATED[question.rating])
        if question.since:
            conditions.append(feedback.c.given_ns >= within_64_bits(nanoseconds(question.since)))
        if question.until:
            conditions.append(feedback.c.given_ns < within_64_bits(nanoseconds(question.until)))
        return conditions

    def _rows(self, *conditions: ColumnElement[bool], limit: int, are_few: bool) -> Sequence[Row[Any]]:
        # To spare itself sorting a few rows, SQLite would go through all in the order of time.
        time = feedback.c.given_ns + 0 if are_few else feedback.c.given_ns
        newest = select(feedback).where(*conditions).order_by(time.desc(), feedback.c.id.desc())
        with self._stores.records.reading() as connection:
            return connection.execute(newest.limit(limit)).all()

    def _items(self, scope: Scope, rows: Sequence[Row[Any]]) -> list[FeedbackItem]:
        runs = self._stores.runs.unexpired(scope, {row.trace_id for row in rows})
        return [_item(scope, row, runs[row.trace_id]) for row in rows if row.trace_id in runs]
