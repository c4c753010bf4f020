from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.lookup import MOST_LISTED, IdOrKey, announce_choice, candidates, only_run
from butfor.cli.options import AsJson, Url, connect

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.explanations import Explanation


def explain(
    run: IdOrKey,
    baseline: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ID-OR-KEY", help="Compare with this run, not the workflow's good runs. Repeatable."
        ),
    ] = None,
    report: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", dir_okay=False, help="Also write it as an HTML file, for a post-mortem."
        ),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say what a run did and where it first went wrong."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.layout import text

    with connect(url) as client:
        baselines = [only_run(client, name) for name in baseline or []]
        trace_id, explanation = explain_match(client, run, baselines)
        if as_json:
            print_json({"trace_id": trace_id, **explanation})
        else:
            print_explanation(client, trace_id, explanation)
        if report:
            _write(report, client.report(trace_id, baselines=baselines))
            show(text(f"The report is in {report}."), stderr=True)


def _write(path: Path, report: str) -> None:
    from butfor.client import ButforError

    try:
        path.write_text(report, encoding="utf-8")
    except OSError as error:
        raise ButforError(f"Cannot write {path}: {error.strerror}.") from error


def explain_match(client: "Client", given: str, baselines: list[str]) -> tuple[str, "Explanation"]:
    """An order's newest run is often the customer asking what happened, so a run with a cause comes first."""
    runs = candidates(client, given)
    explained = []
    for run in runs[:MOST_LISTED]:
        explanation = client.explanation(run["trace_id"], baselines=baselines)
        if explanation["root_cause"]:
            announce_choice(given, runs, run, "the newest in which something went wrong")
            return run["trace_id"], explanation
        explained.append(explanation)
    announce_choice(given, runs, runs[0], "the newest")
    return runs[0]["trace_id"], explained[0]


def print_explanation(client: "Client", trace_id: str, explanation: "Explanation") -> None:
    from butfor.cli.terminal import show
    from butfor.cli.views.explanation import explanation_view
    from butfor.cli.views.layout import copyable

    page = client.page_url(trace_id, "explanation")
    show(explanation_view(client.trace(trace_id), explanation), "", copyable(page))
