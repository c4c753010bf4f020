"""The claim that an agent's releases used what their manifests declare."""

from collections.abc import Sequence

from butfor.server.analysis.wording import listed
from butfor.server.guardrails.figures import Figure, Runs, Site
from butfor.server.model.manifest import DriftReport
from butfor.server.safety.claims import MOST_CITED, Doubt, weigh
from butfor.server.safety.model import SafetyClaim


def figures(reports: Sequence[DriftReport], site: Site) -> list[Figure]:
    """A drift's own filter names the agent, the release and the period."""
    every_run = Runs("", site)
    return [
        every_run.figure(f"drift.{drift.kind}", f"drifted: {drift.summary}", drift.runs, drift.filter, "bad")
        for report in reports
        for drift in report.drift
    ]


def claim(
    reports: Sequence[DriftReport],
    drift: Sequence[Figure],
    runs: Figure,
    earlier: Sequence[Figure],
    unseen: Sequence[Doubt],
) -> SafetyClaim:
    """There is a report for each release that has runs in the period.

    `earlier` are the runs from before their manifest, which may have been drafted from them.
    """
    compared = sum(report.runs for report in reports)
    undeclared = listed([report.release or "(none stated)" for report in reports if not report.runs])
    uncovered = f"no manifest covers release {undeclared}" if undeclared else "no manifest covers some runs"
    doubts = [
        *([Doubt(uncovered)] if undeclared or compared < runs.count else []),
        *(Doubt("a manifest was declared only after some of its runs", one) for one in earlier[:MOST_CITED]),
        *unseen,
    ]
    found = weigh(
        "matches_manifest",
        "The agent kept to its manifest.",
        support=[runs] if compared and not drift else [],
        against=drift[:MOST_CITED],
        doubts=doubts if compared else [],
        if_supported="All that it lists was as declared. What it leaves out is not checked.",
        if_contradicted="Some runs drifted from what was declared.",
        if_unsupported="No manifest is declared for these runs."
        if runs.count
        else "There is no run to compare.",
    )
    if any(report.is_cut for report in reports):
        found.reason += " There is more drift than is listed."
    return found
