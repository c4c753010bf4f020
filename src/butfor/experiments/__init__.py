"""Runs a release over a dataset, compares it with another, and says whether it may ship."""

from typing import TYPE_CHECKING

from butfor.experiments.results import (
    CaseResult,
    CriterionResult,
    CriterionTotals,
    Experiment,
    ExperimentSetup,
    ExperimentTotals,
    Trial,
)
from butfor.lazy import on_first_use

if TYPE_CHECKING:
    from butfor.experiments.comparison import (
        ComparedCase,
        ComparedCriterion,
        ComparedMeasure,
        ExperimentComparison,
        compare,
    )
    from butfor.experiments.gating import GateVerdict, gate
    from butfor.experiments.junit import junit_xml
    from butfor.experiments.keeping import fetch_results, read_results
    from butfor.experiments.noise import PassRateDifference
    from butfor.experiments.running import run_experiment
else:  # the server compares experiments, and has no need of the SDK
    __getattr__ = on_first_use(
        __name__,
        {
            ".comparison": (
                *("ComparedCase", "ComparedCriterion", "ComparedMeasure"),
                *("ExperimentComparison", "compare"),
            ),
            ".gating": ("GateVerdict", "gate"),
            ".junit": ("junit_xml",),
            ".keeping": ("fetch_results", "read_results"),
            ".noise": ("PassRateDifference",),
            ".running": ("run_experiment",),
        },
    )

__all__ = [
    "CaseResult",
    "ComparedCase",
    "ComparedCriterion",
    "ComparedMeasure",
    "CriterionResult",
    "CriterionTotals",
    "Experiment",
    "ExperimentComparison",
    "ExperimentSetup",
    "ExperimentTotals",
    "GateVerdict",
    "PassRateDifference",
    "Trial",
    "compare",
    "fetch_results",
    "gate",
    "junit_xml",
    "read_results",
    "run_experiment",
]
