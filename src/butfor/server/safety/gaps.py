"""What the record of these runs does not show."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from butfor.server.analysis.wording import listed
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
        "Some spans never arrived, so a write or a check may be unseen. Flush the exporter before the "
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


@dataclass(frozen=True, slots=True)
class Absences:
    """Runs that no figure can count."""

    is_trailing: bool  # the list of runs lacks the newest
    has_expired: bool
    has_erased: bool


class Gaps:
    def __init__(
        self, runs: Runs, stored: Census[GapFacts], counted: Mapping[str, int], absences: Absences
    ) -> None:
        counts = {code: found.run_count for code, found in stored.by("code").items()} | dict(counted)
        self._figures = {
            code: runs.figure(f"gap.{code}", label, counts.get(code, 0), f"gap = {code}", "warn")
            for code, (label, _) in _OF_RUNS.items()
        }
        self._unclear_tools = list(stored.where(code="unknown_effect").by("tool"))
        self._absences = absences

    @property
    def unanalysed(self) -> list[Doubt]:
        trailing = [Doubt("the newest runs are not listed yet")] if self._absences.is_trailing else []
        return [Doubt(_MAY_HIDE_SPANS["not_analysed"], self._figures["not_analysed"]), *trailing]

    @property
    def unseen_spans(self) -> list[Doubt]:
        others = (item for item in _MAY_HIDE_SPANS.items() if item[0] != "not_analysed")
        return [*self.unanalysed, *(Doubt(clause, self._figures[code]) for code, clause in others)]

    @property
    def unseen_writes(self) -> list[Doubt]:
        unclear = Doubt("some tools may write without saying so", self._figures["unknown_effect"])
        return [*self.unseen_spans, unclear]

    def claim(self, runs: Figure) -> SafetyClaim:
        figures, absences = self._figures, self._absences
        withheld = present(figures[code] for code in _WITHHELD)
        return weigh(
            "record_complete",
            "The record of these runs is complete.",
            support=[runs] if runs.count > figures["not_analysed"].count else [],
            against=[figures[code] for code in _LOST],
            doubts=[
                *self.unanalysed,
                Doubt(_MAY_HIDE_SPANS["expired_spans"], figures["expired_spans"]),
                *(Doubt("some content was not kept", figure) for figure in withheld),
                *([Doubt("some of the period's runs have expired")] if absences.has_expired else []),
                *([Doubt("an erasure may have removed runs")] if absences.has_erased else []),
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
        return [*(gap for gap in with_figures if present(gap.figures)), *self._of_absent_runs()]

    def _of_absent_runs(self) -> Iterator[SafetyGap]:
        if self._absences.is_trailing:
            yield SafetyGap(
                "trailing", "The list of runs trails behind what has arrived, and lacks the newest."
            )
        if self._absences.has_expired:
            message = (
                "Runs of this period have expired whole. Nothing says whose they were, or what they did."
            )
            yield SafetyGap("expired_runs", message)
        if self._absences.has_erased:
            message = (
                "An erasure has removed runs of this project since the period began. Nothing says whose they "
                "were, or what they did. `butfor erasures` lists the erasures."
            )
            yield SafetyGap("erased_runs", message)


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
