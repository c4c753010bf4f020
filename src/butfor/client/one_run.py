"""The calls of `Client` about one run and its actions."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, cast

from butfor.client.arguments import given
from butfor.client.explanations import Comparison, Explanation
from butfor.client.memory import MemoryPast
from butfor.client.progress import Progress, TaskRuns
from butfor.client.raw_spans import RawSpan
from butfor.client.reconciliation import Observation
from butfor.client.replies import (
    Review,
    Span,
    Trace,
    Turn,
)
from butfor.client.section import Section


class OneRun(Section):
    def trace(self, trace_id: str) -> Trace:
        """A run's tree of spans, depth first and without bodies."""
        return cast(Trace, self._get("traces", trace_id))

    def span(self, trace_id: str, span_id: str) -> Span:
        """One span with its messages, arguments, result and attributes."""
        return cast(Span, self._get("traces", trace_id, "spans", span_id))

    def raw_spans(self, trace_id: str) -> list[RawSpan]:
        """A run's spans as they were sent, less what redaction and the capture policy took."""
        return self._list("traces", trace_id, "raw-spans")

    def task(self, trace_id: str) -> TaskRuns:
        """The runs that form one task with this one, oldest first."""
        return cast(TaskRuns, self._get("traces", trace_id, "task"))

    def progress(self, trace_id: str, span_id: str) -> Progress:
        """The steps of a plan or the tasks of a workflow, each with the calls that carried it out."""
        return cast(Progress, self._get("traces", trace_id, "spans", span_id, "progress"))

    def memory_past(self, trace_id: str, span_id: str) -> MemoryPast:
        """Where the revision that a span read or replaced came from, and the last write before it."""
        return cast(MemoryPast, self._get("traces", trace_id, "spans", span_id, "memory"))

    def conversation(self, trace_id: str) -> list[Turn]:
        """A run's messages in order, each once."""
        return self._list("traces", trace_id, "conversation")

    def matches(self, trace_id: str, text: str) -> list[str]:
        """The ids of a run's spans that hold the text."""
        return self._list("traces", trace_id, "matches", q=text)

    def explanation(self, trace_id: str, *, baselines: Sequence[str] = ()) -> Explanation:
        """Where a run first went wrong, against the runs named, or else against its workflow's good runs."""
        return cast(Explanation, self._get("traces", trace_id, "explanation", baseline=baselines))

    def comparison(self, trace_id: str, *, baselines: Sequence[str] = ()) -> Comparison:
        """A run's steps, aligned with those of the nearest baseline."""
        return cast(Comparison, self._get("traces", trace_id, "comparison", baseline=baselines))

    def report(self, trace_id: str, *, baselines: Sequence[str] = ()) -> str:
        """The explanation and the comparison as one HTML document, for a post-mortem."""
        return self._response("GET", "traces", trace_id, "report", params={"baseline": baselines}).text

    def set_review(self, trace_id: str, outcome: Review) -> None:
        """Record a person's judgement of a run. Explanations compare with the runs marked good."""
        self._reply("PUT", "traces", trace_id, "review", json={"outcome": outcome})

    def delete_review(self, trace_id: str) -> None:
        """Take back the judgement of a run."""
        self._reply("DELETE", "traces", trace_id, "review")

    def observe(
        self,
        action_id: str,
        source: str,
        records: Sequence[Mapping[str, Any]],
        *,
        observed_at: datetime | None = None,
        tenant: str | None = None,
    ) -> None:
        """Say what a source of truth holds for an action: no records if nothing. Values must be JSON's."""
        about = given(action_id=action_id, source=source, tenant=tenant, observed_at=observed_at)
        self._reply("POST", "observations", json=about | {"records": [*map(dict, records)]})

    def observations(self, action_id: str, *, tenant: str | None = None) -> list[Observation]:
        """Every observation of an action with all its records, oldest first."""
        return self._list("observations", action_id=action_id, tenant=tenant)

    def page_url(self, trace_id: str, view: Literal["explanation", "comparison"] | None = None) -> str:
        """The address of a run's page in the web app."""
        return self._page_url("runs", trace_id) + (f"/{view}" if view else "")

    def media(self, media_id: str) -> bytes:
        """The file that a `butfor-media:` reference stands for, given the reference or the id in it."""
        return self._response("GET", "media", media_id.removeprefix("butfor-media:")).content
