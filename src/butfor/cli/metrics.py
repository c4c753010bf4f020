"""`butfor metrics`."""

from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail
from butfor.cli.options import AsJson, Percentiles, RunFilter, ScoresOf, Since, Split, Until, Url
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client.metrics import Metric, Question

_USUAL_PERCENTILES = (50.0, 95.0, 99.0)


def metrics(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="METRIC", help="Metrics, such as runs, error_rate or cost. With none, lists them all."
        ),
    ] = None,
    split: Split = None,
    condition: RunFilter = None,
    since: Since = None,
    until: Until = None,
    bucket: Annotated[
        str | None, typer.Option(metavar="SIZE", help="Print a line for each 5m, 1h, 1d or 1w, say.")
    ] = None,
    percentiles: Percentiles = None,
    evaluator: ScoresOf = None,
    top: Annotated[int, typer.Option(metavar="N", help="How many values of the split to tell apart.")] = 8,
    time_zone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Where days begin, such as UTC. Default: this machine's."),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show volume, errors, latency, cost or scores over time.

    It covers the last day, unless --since says otherwise. Runs that were sampled out or have expired count
    too.
    """
    from butfor.cli.views.metrics import catalogue_table, metric_report

    with connect(url, condition) as client:
        catalogue = {metric["name"]: metric for metric in client.metrics.catalogue()}
        if not names:
            print_json(list(catalogue.values())) if as_json else show(catalogue_table(catalogue.values()))
            return
        zone, questions = time_zone or _own_zone(), list["Question"]()
        for metric in (_named(catalogue, name) for name in names):
            is_latency, is_of_scores = metric["statistic"] == "percentile", "evaluator" in metric["splits"]
            questions += [
                {
                    "metric": metric["name"],
                    "split": _split(metric, split, evaluator),
                    "filter": condition,
                    "since": since,
                    "until": until,
                    "bucket": bucket,
                    "time_zone": zone,
                    "percentile": percentile,
                    "evaluator": evaluator if is_of_scores or len(names) == 1 else None,
                    "top": top,
                }
                for percentile in ((percentiles or _USUAL_PERCENTILES) if is_latency else [None])
            ]
        answers = client.metrics.query(questions)
    if as_json:
        print_json(answers)
    else:
        show(metric_report(answers, by_bucket=bucket is not None))
    for note in dict.fromkeys(note for answer in answers for note in answer["notes"]):
        show(note, stderr=True)
    if any(answer["lag_seconds"] for answer in answers):
        show("The newest runs are not counted yet. Ask again in a few seconds.", stderr=True)


def _own_zone() -> str:
    from tzlocal import get_localzone_name

    try:
        return get_localzone_name() or "UTC"
    except (KeyError, ValueError):
        fail("This machine's time zone has no name. Give one with --time-zone, such as UTC.")


def _named(catalogue: "dict[str, Metric]", given: str) -> "Metric":
    from difflib import get_close_matches

    if (name := given.lower().replace("-", "_")) not in catalogue:
        close = [one for one in catalogue if name in one] or get_close_matches(name, catalogue, 3)
        advice = f"Did you mean {' or '.join(close)}?" if close else "`butfor metrics` lists them."
        fail(f"There is no metric {given!r} that you may read. {advice}")
    return catalogue[name]


def _split(metric: "Metric", given: str | None, evaluator: str | None) -> str | None:
    if given is None:
        return None if evaluator else metric["usual_split"]
    if (split := given.lower().replace("-", "_")) not in metric["splits"]:
        fail(f"{metric['name']} cannot be split by {given}. It can by {', '.join(metric['splits'])}.")
    return split
