"""From whatever a person pastes to the runs that they may mean."""

from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.exits import fail, wrong_usage
from butfor.cli.terminal import show, width

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.replies import Run

RunArgument = Annotated[
    str,
    typer.Argument(
        metavar="RUN", help="A trace id, a run's page address, or anything that `butfor search` finds."
    ),
]

MOST_SEARCHED = 100
MOST_LISTED = 10


def candidates(client: "Client", given: str) -> list["Run"]:
    """Newest first, and never empty. Runs that have the id or key come instead of runs that mention it."""
    wanted = given.strip()
    if wanted.startswith(("http://", "https://")) and "/runs/" in wanted:
        wanted = wanted.partition("/runs/")[2][:32]
    if not wanted:
        wrong_usage("Give a trace id, or something to search for.")
    runs = list(client.search(wanted, limit=MOST_SEARCHED))
    if not runs:
        _fail_if_sampled_out(client, wanted)
        fail(f"No run at {client.url} matches {wanted!r}.", "`butfor runs` lists what is stored.")
    wanted = wanted.casefold()
    itself = [run for run in runs if run["trace_id"] == wanted]
    keyed = [run for run in runs if wanted in map(str.casefold, run["keys"].values())]
    return itself or keyed or runs


def _fail_if_sampled_out(client: "Client", wanted: str) -> None:
    from butfor.cli.views.runs import sampled_out_table

    if (dropped := client.sampled_out(wanted))["total"]:
        show(sampled_out_table(dropped, wanted), stderr=True)
        fail(f"No stored run matches {wanted!r}: it was seen, and sampled out.")


def only_run(client: "Client", given: str) -> str:
    """For a change or a baseline, where a guess would do harm."""
    runs = candidates(client, given)
    if len(runs) > 1:
        _list(runs, f"{_how_many(runs)} runs match {given!r}:")
        fail("Name one of them by its id.")
    return runs[0]["trace_id"]


def announce_choice(given: str, runs: list["Run"], chosen: "Run", why: str) -> None:
    if len(runs) > 1:
        others = [run for run in runs if run is not chosen]
        _list(others, f"{_how_many(runs)} runs match {given!r}. Chose {chosen['trace_id']}, {why}. Others:")


def _how_many(runs: list["Run"]) -> str:
    return f"At least {len(runs)}" if len(runs) == MOST_SEARCHED else str(len(runs))


def _list(runs: list["Run"], title: str) -> None:
    from butfor.cli.views.layout import text
    from butfor.cli.views.runs import run_table

    show(text(title, "yellow"), run_table(runs[:MOST_LISTED], width(stderr=True)), "", stderr=True)
