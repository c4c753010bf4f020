"""`butfor explain`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.files import write_text
from butfor.cli.lookup import MOST_LISTED, RunArgument, announce_choice, candidates, only_run
from butfor.cli.options import AsJson, Url, output_option
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.explanations import Explanation
    from butfor.client.replies import Run


def explain(
    run: RunArgument,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="RUN", help="Compare with this run, not the workflow's good runs. Repeatable."),
    ] = None,
    output: Annotated[
        Path | None, output_option("Also write it as an HTML report, for a post-mortem.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say what a run did and where it first went wrong."""
    from butfor.cli.views.layout import text

    with connect(url) as client:
        baselines = [only_run(client, name) for name in baseline or []]
        trace_id, explanation = explain_match(client, run, baselines)
        if as_json:
            print_json({"trace_id": trace_id, **explanation})
        else:
            print_explanation(client, trace_id, explanation)
        if output:
            write_text(output, client.report(trace_id, baselines=baselines))
            show(text(f"The report is in {output}."), stderr=True)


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
    from butfor.cli.views.explanation import MOST_ALIKE, explanation_view
    from butfor.cli.views.layout import copyable

    page = client.page_url(trace_id, "explanation")
    alike = _of_the_same_incident(client, trace_id, MOST_ALIKE) if explanation["root_cause"] else []
    show(explanation_view(client.trace(trace_id), explanation, alike), "", copyable(page))


def _of_the_same_incident(client: "Client", trace_id: str, limit: int) -> list["Run"]:
    """Empty until the task has settled."""
    cause = next((run["cause"] for run in client.runs(f"trace = {trace_id}", limit=1)), None)
    return list(client.runs(f"incident = {cause['incident_id']}", limit=limit)) if cause else []
