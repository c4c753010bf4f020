"""`butfor second-opinion`."""

from typing import Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.lookup import RunArgument, only_run
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import show_list
from butfor.cli.terminal import print_json, show


def second_opinion(
    run: RunArgument,
    provider: Annotated[
        str | None,
        typer.Option("--provider", metavar="NAME", help="The endpoint, as `butfor judges models` lists it."),
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            "--model", "-m", metavar="NAME", help="The model to ask. Default: the endpoint's first."
        ),
    ] = None,
    stored: Annotated[
        bool, typer.Option("--stored", help="Show the earlier opinions, and ask no model.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Ask a model where a run went wrong, and see whether it agrees with the explanation."""
    from butfor.cli.views.judges import opinions_view

    with connect(url) as client:
        trace_id = only_run(client, run)
        if stored:
            show_list(
                client.judges.second_opinions(trace_id), opinions_view, as_json, "No model has been asked."
            )
            return
        opinion = client.judges.ask_second_opinion(trace_id, provider=provider, model=model)
    if as_json:
        print_json(opinion)
    else:
        show(opinions_view([opinion]))
