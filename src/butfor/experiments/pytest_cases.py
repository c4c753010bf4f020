"""A case as a pytest test sees it."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from butfor.client import ButforError, Client
from butfor.datasets import Case, load_cases
from butfor.datasets.loading import is_file
from butfor.experiments.junit import describe
from butfor.experiments.results import Trial


@dataclass
class CaseUnderTest:
    case: Case
    fail: Callable[[str], object]
    is_from_server: bool = False
    is_checked: bool = False

    def check(self, entry: str | Callable[..., Any], *criteria: Any, **options: Any) -> list[Trial]:
        """Run the case, and fail the test unless each run passes. The options are `run_experiment`'s."""
        from butfor.experiments.running import run_experiment

        __tracebackhide__ = True
        self.is_checked = True
        options.setdefault("save", False)
        with ExitStack() as stack:
            if "client" not in options and (self.is_from_server or options.get("evaluators")):
                options["client"] = stack.enter_context(Client())
            experiment = run_experiment([self.case], entry, criteria=criteria, **options)
        (result,) = experiment.cases
        if result.outcome != "pass":
            what = "failed" if result.outcome == "fail" else "could not be scored"
            self.fail(f"The case {self.case.id} {what}.\n{describe(experiment.trials)}")
        return experiment.trials


def cases_under_test(
    source: str | Path, folder: Path, fail: Callable[[str], object]
) -> list[CaseUnderTest] | str:
    """Or why there are none. A file's path counts from `folder`."""
    try:
        loaded = load_cases(folder / source if is_file(source) else source)
    except ButforError as error:
        return str(error)
    found = [CaseUnderTest(case, fail, loaded.version is not None) for case in loaded.cases]
    return found or f"There are no cases in {loaded.name}."
