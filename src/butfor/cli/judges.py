"""`butfor judges`."""

from butfor.cli.connection import connect
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import show_list, show_reply

judges = group("See the model endpoints, and what judges have spent.")


@judges.command()
def models(as_json: AsJson = False, url: Url = None) -> None:
    """List the models that the server offers to judges. The first is the default."""
    from butfor.cli.views.judges import models_view

    with connect(url) as client:
        found = client.judges.models()
    advice = "None. Start the server with BUTFOR_PROVIDER_URL and BUTFOR_PROVIDER_MODELS."
    show_list(found, models_view, as_json, advice)


@judges.command()
def rubrics(as_json: AsJson = False, url: Url = None) -> None:
    """Show the ready rubrics."""
    from butfor.cli.views.judges import rubrics_view

    with connect(url) as client:
        show_list(client.judges.rubrics(), rubrics_view, as_json, "None.")


@judges.command()
def spend(as_json: AsJson = False, url: Url = None) -> None:
    """Show what the project has used of its spending cap."""
    from butfor.cli.views.judges import spend_view

    with connect(url) as client:
        spent = client.judges.spend()
    show_reply(spent, spend_view, as_json)
