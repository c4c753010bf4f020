"""Runs a release over a dataset, compares it with another, and says whether it may ship."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from butfor.experiments.comparison import ExperimentComparison, compare
    from butfor.experiments.gating import GateVerdict, gate
    from butfor.experiments.junit import junit_xml
    from butfor.experiments.keeping import fetch_results, read_results
    from butfor.experiments.results import Experiment, Trial
    from butfor.experiments.running import run_experiment

__all__ = [
    "Experiment",
    "ExperimentComparison",
    "GateVerdict",
    "Trial",
    "compare",
    "fetch_results",
    "gate",
    "junit_xml",
    "read_results",
    "run_experiment",
]

# Each loads on first use, because the server compares experiments and has no need of the SDK.
_HOMES = {
    "comparison": ("ExperimentComparison", "compare"),
    "gating": ("GateVerdict", "gate"),
    "junit": ("junit_xml",),
    "keeping": ("fetch_results", "read_results"),
    "results": ("Experiment", "Trial"),
    "running": ("run_experiment",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
