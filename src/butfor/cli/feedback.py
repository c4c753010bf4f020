"""`butfor feedback`."""

from pathlib import Path
from typing import Annotated

import typer

from butfor.cli.finding import Since, Until
from butfor.cli.options import AsJson, Url, connect, fail

feedback = typer.Typer(help="List, add and export what users said and did about runs.", no_args_is_help=True)

Run = Annotated[str | None, typer.Argument(help="A trace id, or anything that finds one run.")]
Session = Annotated[str | None, typer.Option(metavar="ID", help="A session, in place of a run.")]
Kind = Annotated[
    str | None,
    typer.Option(
        "--kind",
        metavar="KIND",
        help="rating, correction, comment, retry, edit, copy, abandonment or escalation.",
    ),
]
Rated = Annotated[str | None, typer.Option(metavar="WORD", help="Only ratings: good, neutral or bad.")]


@feedback.command("list")
def list_feedback(
    run: Run = None,
    session: Session = None,
    kind: Kind = None,
    rating: Rated = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option(min=1, help="The most to list.")] = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List feedback, newest first."""
    from butfor.cli.listing import show_list
    from butfor.cli.lookup import only_run
    from butfor.cli.terminal import show
    from butfor.cli.views.feedback import feedback_list

    with connect(url) as client:
        items = client.feedback.all(
            limit=limit + 1,
            trace_id=run and only_run(client, run),
            session_id=session,
            kind=kind and kind.lower(),
            rating=rating and rating.lower(),
            since=since,
            until=until,
        )
        found = list(items)
    show_list(found[:limit], feedback_list, as_json, "No feedback matches.")
    if len(found) > limit:
        show("There is more. Raise --limit, or use `butfor feedback export`.", stderr=True)


@feedback.command()
def summary(since: Since = None, until: Until = None, as_json: AsJson = False, url: Url = None) -> None:
    """Count ratings and each other kind."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.feedback import feedback_summary

    with connect(url) as client:
        found = client.feedback.summary(since=since, until=until)
    if as_json:
        print_json(found)
    else:
        show(feedback_summary(found))


@feedback.command()
def add(
    run: Run = None,
    span: Annotated[str | None, typer.Option(metavar="ID", help="One span of the run.")] = None,
    session: Session = None,
    rating: Annotated[
        str | None,
        typer.Option(
            metavar="VALUE", help="good, neutral, bad or a number from 0 to 1; none takes yours back."
        ),
    ] = None,
    comment: Annotated[str | None, typer.Option(metavar="TEXT", help="In the giver's words.")] = None,
    correction: Annotated[str | None, typer.Option(metavar="TEXT", help="What the answer should be.")] = None,
    kind: Kind = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="The user for whom you pass it on.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Give feedback on a run, one of its spans, or a session."""
    from butfor.cli.listing import show_list
    from butfor.cli.lookup import only_run
    from butfor.cli.views.feedback import feedback_list

    if bool(run) == bool(session):
        fail("Name either a run or, with --session, a session.")
    if not (rating or comment or correction or kind):
        fail("Give --rating, --comment, --correction or --kind.")
    with connect(url) as client:
        added = client.feedback.add(
            run and only_run(client, run),
            span_id=span,
            session_id=session,
            user_id=user,
            rating=rating,
            comment=comment,
            correction=correction,
            kind=kind and kind.lower(),
        )
    why_none = (
        "You have no rating there now." if (rating or "").lower() == "none" else "It concerns erased data."
    )
    show_list(added, feedback_list, as_json, f"Nothing was added. {why_none}")


@feedback.command()
def remove(
    feedback_id: Annotated[str, typer.Argument(metavar="ID", help="As `butfor feedback list` shows it.")],
    url: Url = None,
) -> None:
    """Remove one item, such as spam."""
    with connect(url) as client:
        client.feedback.remove(feedback_id)
    typer.echo("The feedback is removed.")


@feedback.command()
def export(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="It ends in .csv or .jsonl.")],
    kind: Kind = None,
    rating: Rated = None,
    since: Since = None,
    until: Until = None,
    url: Url = None,
) -> None:
    """Write all feedback that matches to a file."""
    from butfor.cli.terminal import show
    from butfor.cli.views.layout import text
    from butfor.datasets.files import replacing

    if (suffix := path.suffix.lower()) not in (".csv", ".jsonl"):
        fail(f"{path} must end in .csv or .jsonl.")
    try:
        with connect(url) as client, replacing(path) as file:
            client.feedback.export(
                file,
                "csv" if suffix == ".csv" else "jsonl",
                kind=kind and kind.lower(),
                rating=rating and rating.lower(),
                since=since,
                until=until,
            )
    except OSError as error:
        fail(f"Cannot write {path}: {error.strerror}.")
    show(text(f"Wrote {path}."), stderr=True)
