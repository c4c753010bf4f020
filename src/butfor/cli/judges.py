"""`butfor judges`."""

import typer

from butfor.cli.options import AsJson, Url, connect

judges = typer.Typer(help="See the model endpoints, and what judges have spent.", no_args_is_help=True)


@judges.command()
def models(as_json: AsJson = False, url: Url = None) -> None:
    """List the models that the server offers to judges. The first is the default."""
    from butfor.cli.listing import show_list
    from butfor.cli.views.judges import models_view

    with connect(url) as client:
        found = client.judges.models()
    advice = "None. Start the server with BUTFOR_PROVIDER_URL and BUTFOR_PROVIDER_MODELS."
    show_list(found, models_view, as_json, advice)


@judges.command()
def rubrics(as_json: AsJson = False, url: Url = None) -> None:
    """Show the ready rubrics."""
    from butfor.cli.listing import show_list
    from butfor.cli.views.judges import rubrics_view

    with connect(url) as client:
        show_list(client.judges.rubrics(), rubrics_view, as_json, "None.")


@judges.command()
def spend(as_json: AsJson = False, url: Url = None) -> None:
    """Show what the project has used of its spending cap."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.judges import spend_view

    with connect(url) as client:
        spent = client.judges.spend()
    if as_json:
        print_json(spent)
    else:
        show(spend_view(spent))
