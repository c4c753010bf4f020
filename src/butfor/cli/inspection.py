"""The commands that look at one run, or at the server."""

from collections.abc import Callable
from http import HTTPStatus
from typing import TYPE_CHECKING, Annotated, Literal, TypeVar

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import end_check
from butfor.cli.lookup import RunArgument, announce_choice, candidates, only_run
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import say
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.sampling import RunSampling


Reply = TypeVar("Reply")


def _if_allowed(ask: Callable[[], Reply]) -> Reply | None:
    """For a part of the output that takes a right of its own, or that a drill hides."""
    from butfor.client import ButforError

    try:
        return ask()
    except ButforError as error:
        if error.status in (HTTPStatus.FORBIDDEN, HTTPStatus.LOCKED):
            return None
        raise


def _why_kept(client: "Client", trace_id: str) -> "RunSampling | None":
    why = _if_allowed(lambda: client.sampling.of_run(trace_id))
    return why if why and why["state"] != "not_sampled" else None


def show_run(
    run: RunArgument,
    conversation: Annotated[
        bool, typer.Option("--conversation", help="Print the run's messages instead of its tree.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Print a run's tree or, given a span id, that span in full.

    With --json, a span has its attributes as they were sent.
    """
    from rich.console import Group

    from butfor.cli.views.layout import copyable
    from butfor.cli.views.sampling import run_view
    from butfor.cli.views.trace import conversation_view, span_view, trace_view

    reply: object
    with connect(url) as client:
        runs = candidates(client, run)
        announce_choice(run, runs, runs[0], "the newest")
        trace = client.trace(runs[0]["trace_id"])
        trace_id, span_id = trace["trace_id"], run.strip().lower()
        if conversation:
            reply = turns = client.conversation(trace_id)
            view = conversation_view(turns) if turns else "This run recorded no messages."
        elif any(span["span_id"] == span_id for span in trace["spans"]):
            reply = span = client.span(trace_id, span_id)
            view = span_view(span)
        else:
            reply, view = trace, trace_view(trace)
            if why := _why_kept(client, trace_id):
                reply, view = {**trace, "sampling": why}, Group(view, run_view(why))
    if as_json:
        print_json(reply)
    else:
        show(view, "", copyable(client.page_url(trace_id)))


def review(
    run: RunArgument,
    outcome: Annotated[
        Literal["good", "bad", "clear"],
        typer.Argument(metavar="OUTCOME", help="good, bad, or clear to take it back."),
    ],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Mark a run good or bad.

    Explanations compare with the runs marked good, and give the best-supported cause for a run marked bad.
    """
    with connect(url) as client:
        trace_id = only_run(client, run)
        if outcome == "clear":
            client.delete_review(trace_id)
        else:
            client.set_review(trace_id, outcome)
    given = None if outcome == "clear" else outcome
    sentence = f"Run {trace_id} is {f'marked {given}' if given else 'no longer marked'}."
    say({"trace_id": trace_id, "outcome": given}, sentence, as_json)


def status(as_json: AsJson = False, url: Url = None) -> None:
    """Print the server's health, its senders and what it has refused.

    Look here first when spans do not show up, because exporters seldom report a refusal. Exits with 1 if the
    server, or every process of a cluster, cannot store spans.
    """
    from rich.console import Group

    from butfor.cli.views.forwarding import backlogs_view
    from butfor.cli.views.remapping import remapping_notice
    from butfor.cli.views.status import status_view

    with connect(url) as client:
        server, reconcilers = client.status(), client.reconcilers.all()
        backends, mapping = _if_allowed(client.forwarding.all), _if_allowed(client.remapping.state)
    if as_json:
        print_json(
            {
                **server,
                "reconcilers": reconcilers["items"],
                "unreconciled": reconcilers["unreconciled"],
                "forwarding": backends,
                "remapping": mapping,
            }
        )
    else:
        notices = backends and backlogs_view(backends), mapping and remapping_notice(mapping)
        show(status_view(client.url, server, reconcilers, Group(*filter(None, notices))))
    end_check(failed=bool(server["store_error"]))
