"""The results of `butfor evaluate`."""

from collections import Counter
from statistics import fmean

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Listing, joined, text
from butfor.cli.views.units import count
from butfor.evaluators import Result

_WORDS = {
    "pass": ("pass", "green"),
    "fail": ("fail", "bold red"),
    "scored": ("scored", ""),
    "unscored": ("could not score", "yellow"),
}


def evaluation_view(results: list[Result], evaluators: int, is_stored: bool) -> RenderableType:
    """Of one run, every result. Of several, those that need a look, and a sum for each evaluator."""
    runs = len(results) // evaluators
    notable = [result for result in results if runs == 1 or result.outcome in ("fail", "unscored")]
    blocks: list[RenderableType] = []
    if notable:
        blocks += [Listing(["Result", "Evaluator", "Run", "Span", "~Reason"], map(_row, notable)), ""]
    if runs > 1:
        headings = ["Evaluator", ">Pass", ">Fail", ">Scored", ">Could not score", ">Mean"]
        blocks += [Listing(headings, (_sum(results[at::evaluators]) for at in range(evaluators))), ""]
    tally = Counter[str](result.outcome for result in results)
    told = {"pass": "passed", "fail": "failed", "scored": "scored", "unscored": "could not be scored"}
    counts = (f"{tally[outcome]:,} {words}" for outcome, words in told.items() if tally[outcome])
    return Group(*blocks, joined(count(runs, "run"), *counts, "stored as scores" if is_stored else None))


def _row(result: Result) -> list[Text | str]:
    score = result.label or f"{result.value:g}" if result.outcome == "scored" else ""
    reason = joined(score, result.reason)
    return [text(*_WORDS[result.outcome]), result.evaluator, result.trace_id, result.span_id, reason]


def _sum(results: list[Result]) -> list[Text | str]:
    tally = Counter[str](result.outcome for result in results)
    values = [result.value for result in results if result.value is not None]
    mean = f"{fmean(values):.4g}" if values else "-"
    return [results[0].evaluator, *(f"{tally[outcome]:,}" for outcome in _WORDS), mean]
