"""`butfor feedback`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import wrong_usage
from butfor.cli.files import format_of, writing
from butfor.cli.groups import group
from butfor.cli.lookup import only_run
from butfor.cli.options import AsJson, Limit, Since, Until, Url, output_option
from butfor.cli.printing import say, say_written, show_list, show_reply

if TYPE_CHECKING:
    from butfor.client.feedback import FeedbackQuestion

feedback = group("Read and add what users said and did about runs.")

Run = Annotated[str | None, typer.Argument(metavar="RUN", help="A trace id, or anything that finds one run.")]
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
    limit: Limit = 20,
    output: Annotated[Path | None, output_option("Write all that matches to a .csv or .jsonl file.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List feedback, newest first."""
    from butfor.cli.views.feedback import feedback_list

    with connect(url) as client:
        question: FeedbackQuestion = {
            "trace_id": run and only_run(client, run),
            "session_id": session,
            "kind": kind and kind.lower(),
            "rating": rating and rating.lower(),
            "since": since,
            "until": until,
        }
        if output:
            format: Literal["csv", "jsonl"] = format_of(output, ("csv", "jsonl"))
            with writing(output) as file:
                client.feedback.export(file, format=format, **question)
            say_written(output, as_json)
            return
        found = list(client.feedback.all(limit=limit + 1, **question))
    show_list(found, feedback_list, as_json, "No feedback matches.", limit)


@feedback.command()
def summary(since: Since = None, until: Until = None, as_json: AsJson = False, url: Url = None) -> None:
    """Count ratings and each other kind."""
    from butfor.cli.views.feedback import feedback_summary

    with connect(url) as client:
        found = client.feedback.summary(since=since, until=until)
    show_reply(found, feedback_summary, as_json)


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
    comment: Annotated[
        str | None, typer.Option(metavar="TEXT", help="A comment, in the giver's words.")
    ] = None,
    correction: Annotated[str | None, typer.Option(metavar="TEXT", help="What the answer should be.")] = None,
    kind: Kind = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="The user for whom you pass it on.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Give feedback on a run, one of its spans, or a session."""
    from butfor.cli.views.feedback import feedback_list

    if bool(run) == bool(session):
        wrong_usage("Name either a run or, with --session, a session.")
    if not (rating or comment or correction or kind):
        wrong_usage("Give --rating, --comment, --correction or --kind.")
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
    feedback_id: Annotated[str, typer.Argument(metavar="ID", help="The item's id.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Remove one item, such as spam."""
    with connect(url) as client:
        client.feedback.remove(feedback_id)
    say({"id": feedback_id, "removed": True}, "The feedback is removed.", as_json)
