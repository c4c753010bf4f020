"""Drills from Python, as `Client.drills`."""

from collections.abc import Iterator, Sequence
from typing import cast

from butfor.client.arguments import given, listed
from butfor.client.drill_replies import (
    Drill,
    DrillCorrections,
    DrillDraft,
    DrillSource,
    RecordedEvidence,
    Scoreboard,
)
from butfor.client.explanations import Explanation
from butfor.client.section import Section


class Drills(Section):
    def generate(self, category: str | None = None, *, target_seconds: int | None = None) -> Drill:
        """Set a drill on a made-up incident, with a cause of that category or else of any."""
        body = given(source="generated", category=category, target_seconds=target_seconds)
        return cast(Drill, self._reply("POST", "drills", json=body))

    def from_run(
        self,
        trace_id: str | None = None,
        corrections: DrillCorrections | None = None,
        *,
        target_seconds: int | None = None,
    ) -> Drill:
        """Set a drill on a run that is marked bad: that one, with its `draft` corrected, or else any."""
        body = given(trace_id=trace_id, corrections=corrections or None, target_seconds=target_seconds)
        return cast(Drill, self._reply("POST", "drills", json=body | {"source": "reviewed"}))

    def draft(self, trace_id: str) -> DrillDraft:
        """The symptom and the right answers that a drill on this run would have."""
        return cast(DrillDraft, self._get("traces", trace_id, "drill-draft"))

    def all(self, *, limit: int | None = None) -> Iterator[Drill]:
        """Newest first."""
        return self._items("drills", limit=limit)

    def get(self, drill_id: str) -> Drill:
        return cast(Drill, self._get("drills", drill_id))

    def start(self, drill_id: str, participant: str | None = None) -> Drill:
        """Start the clock and get the symptom. Investigate with `Client(drill=drill_id)`."""
        return cast(
            Drill, self._reply("POST", "drills", drill_id, "start", json={"participant": participant})
        )

    def evidence(self, trace_id: str) -> RecordedEvidence:
        """The task's traces, and what each action should have left beside what was seen. No judgement."""
        return cast(RecordedEvidence, self._get("traces", trace_id, "recorded-evidence"))

    def answer(
        self,
        drill_id: str,
        *,
        component: str | None = None,
        authority: str | None = None,
        final_state: str | None = None,
        missing: Sequence[str] = (),
        note: str = "",
    ) -> Drill:
        """Stop the clock. What is left out counts as wrong. The reply's `result` has the marks."""
        body = given(component=component, authority=authority, final_state=final_state, note=note)
        return cast(
            Drill, self._reply("POST", "drills", drill_id, "answer", json=body | {"missing": listed(missing)})
        )

    def explanation(self, drill_id: str) -> Explanation:
        """Of an answered drill's run."""
        return cast(Explanation, self._get("drills", drill_id, "explanation"))

    def scoreboard(self, source: DrillSource | None = None) -> Scoreboard:
        return cast(Scoreboard, self._get("drills", "scoreboard", source=source))

    def delete(self, drill_id: str) -> None:
        self._reply("DELETE", "drills", drill_id)

    def page_url(self, drill_id: str) -> str:
        return self._page_url("drills", drill_id)
