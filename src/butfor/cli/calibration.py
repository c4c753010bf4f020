"""`butfor calibration`."""

import time
from typing import Annotated, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail
from butfor.cli.groups import group
from butfor.cli.lookup import RunArgument, only_run
from butfor.cli.options import AsJson, Url, limit_option
from butfor.cli.printing import say, show_list, show_reply
from butfor.cli.terminal import print_json, show

calibration = group("Compare judges with people's labels.")

Judge = Annotated[str, typer.Argument(metavar="JUDGE", help="The name of an evaluator of the type judge.")]
Version = Annotated[
    int | None,
    typer.Option("--version", min=1, metavar="N", help="The judge's version. Default: the latest."),
]
Labeller = Annotated[
    str | None, typer.Option("--labeller", metavar="NAME", help="Your name, if you share a key or have none.")
]
Step = Annotated[
    str | None,
    typer.Option("--span", metavar="ID", help="For a judge of steps. Default: the step it judges."),
]
AtMost = Annotated[int | None, limit_option("The most to list.")]

_POLL_SECONDS = 0.5


@calibration.command()
def report(judge: Judge, version: Version = None, as_json: AsJson = False, url: Url = None) -> None:
    """Show each version's agreement and kappa, and one version's confusion matrix and trend."""
    from butfor.cli.views.calibration import report_view

    with connect(url) as client:
        found = client.calibration.report(judge)
    if not (chosen := [one for one in found["versions"] if version in (None, one["version"])]):
        fail(f"The judge {judge} has no version {version}.")
    if as_json:
        print_json(found | {"versions": chosen})
    else:
        show(report_view(found, chosen[0]))


@calibration.command()
def runs(
    judge: Judge,
    which: Annotated[
        Literal["disagreements", "unscored", "tied", "all"],
        typer.Option("--show", help="Which labelled runs."),
    ] = "disagreements",
    people: Annotated[
        str | None,
        typer.Option(
            "--people", metavar="LABEL", help="Only runs that people gave this label: a row of the matrix."
        ),
    ] = None,
    said: Annotated[
        str | None,
        typer.Option("--judge", metavar="LABEL", help="Only runs that the judge gave this label: a column."),
    ] = None,
    version: Version = None,
    limit: AtMost = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Read the disagreements, with the labellers' notes and the judge's reasoning."""
    from butfor.cli.views.calibration import runs_view

    with connect(url) as client:
        found = client.calibration.runs(judge, which, version=version, people=people, judge=said, limit=limit)
        show_list(list(found), runs_view, as_json, "There are none.")


@calibration.command()
def queue(
    judge: Judge,
    take: Annotated[
        Literal["new", "second_look", "skipped"],
        typer.Option(
            "--take", help="Runs that nobody has labelled, that only others have, or that you skipped."
        ),
    ] = "new",
    labeller: Labeller = None,
    limit: AtMost = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show the rubric and the next runs to label."""
    from butfor.cli.views.calibration import queue_view

    with connect(url) as client:
        found = client.calibration.queue(judge, labeller=labeller, take=take, limit=limit)
    show_reply(found, queue_view, as_json)


@calibration.command()
def label(
    judge: Judge,
    run: RunArgument,
    choice: Annotated[
        str, typer.Argument(metavar="LABEL", help="One of the rubric's, such as pass or fail.")
    ],
    note: Annotated[str, typer.Option("--note", metavar="TEXT", help="Why you chose the label.")] = "",
    labeller: Labeller = None,
    span: Step = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Give or change your label for a run, and see what the judge said."""
    from butfor.cli.views.calibration import judge_said
    from butfor.cli.views.layout import labelled

    with connect(url) as client:
        trace_id = only_run(client, run)
        given = client.calibration.label(judge, trace_id, choice, note=note, labeller=labeller, span_id=span)
    if as_json:
        print_json(given)
    else:
        show(labelled([("You", given["label"]["label"]), ("The judge", judge_said(given["judge"]))]))


@calibration.command()
def unlabel(
    judge: Judge,
    run: RunArgument,
    labeller: Labeller = None,
    span: Step = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Take back your label for a run."""
    with connect(url) as client:
        trace_id = only_run(client, run)
        client.calibration.remove_label(judge, trace_id, labeller=labeller, span_id=span)
    say({"trace_id": trace_id, "removed": True}, "The run has no label of yours.", as_json)


@calibration.command()
def labels(judge: Judge, limit: AtMost = None, as_json: AsJson = False, url: Url = None) -> None:
    """List everyone's labels, newest first."""
    from butfor.cli.views.calibration import labels_view

    with connect(url) as client:
        found = list(client.calibration.labels(judge, limit=limit))
    show_list(found, labels_view, as_json, "None. Give some under Evaluation → Labelling.")


@calibration.command()
def measure(judge: Judge, version: Version = None, as_json: AsJson = False, url: Url = None) -> None:
    """Have a version judge the labelled runs that it has no answer for, wait, and show the report."""
    with connect(url) as client:
        queued = client.calibration.judge_labelled(judge, version)
        typer.echo(f"Runs to judge: {queued:,}. The server goes on if you stop waiting.", err=True)
        while any(one["waiting"] for one in client.calibration.report(judge)["versions"]):
            time.sleep(_POLL_SECONDS)
    report(judge, version, as_json, url)
