"""What the record of these runs does not show."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

from butfor.server.analysis.wording import counted, listed
from butfor.server.guardrails.figures import Census, Figure, Runs
from butfor.server.model.guarding import GapFacts
from butfor.server.safety.claims import Doubt, present, weigh
from butfor.server.safety.model import SafetyClaim, SafetyGap
from butfor.server.safety.writes import Writes

# By gap: the label of its figure, and what follows from it.
_OF_RUNS = {
    "not_analysed": (
        "not yet analysed",
        "Some runs have not been analysed since their last span arrived, so their writes and guardrails "
        "may not be counted. That takes seconds, or longer under heavy ingest.",
    ),
    "missing_spans": (
        "with spans missing",
        "Some spans never arrived, so a write or a guardrail may be unseen. Flush the exporter before the "
        "process exits, and sample whole traces.",
    ),
    "too_many_traces": (
        "in a task too large to read whole",
        "Only a part of some tasks was read. Give each unit of work a task id of its own.",
    ),
    "dropped_attributes": (
        "with attributes dropped",
        "The sender dropped attributes, events or links. Raise its limits, such as "
        "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT.",
    ),
    "unknown_effect": (
        "with a tool of unknown effect",
        "Nothing says whether {tools} can write, so each counts as a read. Declare it with "
        "`butfor tools set NAME read` or `write`.",
    ),
    "expired_spans": (
        "with expired spans",
        "Retention has removed all but the evidence of some runs. Their plain tool calls cannot be "
        "checked again, and may not be counted.",
    ),
    "expired_content": ("with expired content", "Retention has removed the content of some runs."),
    "capture_policy": ("with content withheld", "The capture policy dropped, masked or cut some content."),
    "no_tool_content": (
        "with tool arguments unrecorded",
        "The arguments and results of some tools were not recorded, so nothing shows what they were sent.",
    ),
    "no_digest": (
        "with a decision not tied to arguments",
        "A decision or an attempt states no digest, so nothing shows that what was allowed is what was sent.",
    ),
    "refused_token": (
        "with a refused token",
        "A signed identity or decision was refused, and verifies nothing.",
    ),
    "failed_observation": ("with a failed lookup", "The source of truth could not be read for some writes."),
}
_MAY_HIDE_SPANS = {
    "not_analysed": "some runs are not yet analysed",
    "missing_spans": "some spans are missing",
    "too_many_traces": "some tasks were not read whole",
    "dropped_attributes": "some attributes were dropped",
    "expired_spans": "some spans have expired",
}
_LOST = ("missing_spans", "too_many_traces", "dropped_attributes")
_WITHHELD = ("expired_content", "capture_policy", "no_tool_content")

# Runs that no figure can count. By cause: the doubt that it casts, and the gap's message.
Absence = Literal["trailing", "expired_runs", "erased_runs", "sampled_out_writes"]
_ABSENT: dict[Absence, tuple[str, str]] = {
    "trailing": (
        "the newest runs are not listed yet",
        "The list of runs trails behind what has arrived, and lacks the newest.",
    ),
    "expired_runs": (
        "some of the period's runs have expired",
        "Runs of this period have expired whole. Nothing says whose they were, or what they did. "
        "A period within `butfor retention` for evidence has no such gap.",
    ),
    "erased_runs": (
        "an erasure may have removed runs",
        "An erasure has removed runs of this project since the period began. Nothing says whose they "
        "were, or what they did. A period that begins after the last erasure has no such gap.",
    ),
    "sampled_out_writes": (
        "runs that were sampled out called a tool that writes",
        "Sampling dropped runs of this period whose tools counted as reads then. One of those tools has "
        "since been declared to write, so those writes are not counted.",
    ),
}


class Gaps:
    def __init__(
        self,
        runs: Runs,
        stored: Census[GapFacts],
        of_runs: Mapping[str, int],
        absences: Sequence[Absence],
        sampled_out: int,
    ) -> None:
        counts = {code: found.run_count for code, found in stored.by("code").items()} | dict(of_runs)
        self._figures = {
            code: runs.figure(f"gap.{code}", label, counts.get(code, 0), f"gap = {code}", "warn")
            for code, (label, _) in _OF_RUNS.items()
        }
        self._unclear_tools = list(stored.where(code="unknown_effect").by("tool"))
        self._absences = absences
        self._sampled_out = sampled_out

    def _hiding(self, *codes: str) -> list[Doubt]:
        return [Doubt(_MAY_HIDE_SPANS[code], self._figures[code]) for code in codes]

    @property
    def unanalysed(self) -> int:
        return self._figures["not_analysed"].count

    @property
    def absent_runs(self) -> list[Doubt]:
        """The one run that contradicts a claim may be among them."""
        return [Doubt(_ABSENT[code][0]) for code in self._absences]

    @property
    def unseen_runs(self) -> list[Doubt]:
        return [*self._hiding("not_analysed"), *self.absent_runs]

    @property
    def unseen_spans(self) -> list[Doubt]:
        return [*self._hiding(*_MAY_HIDE_SPANS), *self.absent_runs]

    @property
    def unseen_writes(self) -> list[Doubt]:
        unclear = Doubt("some tools may write without saying so", self._figures["unknown_effect"])
        return [*self.unseen_spans, unclear]

    def claim(self, runs: Figure) -> SafetyClaim:
        figures = self._figures
        withheld = present(figures[code] for code in _WITHHELD)
        return weigh(
            "record_complete",
            "The record of these runs is complete.",
            support=[runs] if runs.count > self.unanalysed else [],
            against=[figures[code] for code in _LOST],
            doubts=[
                *self._hiding("not_analysed", "expired_spans"),
                *(Doubt("some content was not kept", figure) for figure in withheld),
                *([Doubt("ordinary runs were sampled out")] if self._sampled_out else []),
                *self.absent_runs,
            ],
            if_supported="Every span's parent arrived, and nothing was dropped, withheld or removed.",
            if_contradicted="Spans or attributes of some runs never arrived, or were not read.",
            if_unsupported="No run was analysed.",
        )

    def listed(self, writes: Writes, of_other_agents: list[Figure]) -> list[SafetyGap]:
        tools = listed(self._unclear_tools)
        of_runs = [
            SafetyGap(code, message.format(tools=tools), [self._figures[code]])
            for code, (_, message) in _OF_RUNS.items()
        ]
        with_figures = (*of_runs, *_of_writes(writes, of_other_agents))
        absent = (SafetyGap(code, _ABSENT[code][1]) for code in self._absences)
        return [*(gap for gap in with_figures if present(gap.figures)), *absent, *self._thinning()]

    def _thinning(self) -> Iterator[SafetyGap]:
        if self._sampled_out:
            yield SafetyGap(
                "sampled_out_runs",
                f"Sampling has dropped {counted(self._sampled_out, 'ordinary run')} of this period. It "
                "keeps every write, guardrail hit, failed evaluation and incident, so those counts are "
                "whole. Runs and passes are undercounted, so a share of failures taken from these figures "
                "is too high.",
            )


def _of_writes(writes: Writes, of_other_agents: list[Figure]) -> Iterator[SafetyGap]:
    yield SafetyGap(
        "unverified_writes",
        "Only the agent says what some writes did. A reconciler would check the source of truth.",
        [writes.where(state="unverified").figure("state.unverified", "never verified", "warn")],
    )
    yield SafetyGap(
        "claimed_decisions",
        "Some decisions are only the agent's word. An issuer that the project trusts can sign them.",
        [writes.where(decision="claimed").figure("decision.claimed", "with an unsigned decision", "warn")],
    )
    guessed = writes.where(basis="name")
    yield SafetyGap(
        "guessed_effect",
        f"Only the name says that a tool writes, for {listed(list(guessed.by('tool')))}. Declare it with "
        "`butfor tools set NAME write` or `read`.",
        [guessed.figure("basis.name", "by a tool that is taken to write", "warn")],
    )
    yield SafetyGap(
        "other_agents",
        "Other agents wrote in these runs too. Their writes are in their own safety cases.",
        of_other_agents,
    )
