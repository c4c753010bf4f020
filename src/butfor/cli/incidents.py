"""`butfor incidents`."""

from typing import Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Nobody, Url
from butfor.cli.printing import say, show_list

incidents = group("See causes, each with all the runs that it broke.")

IncidentId = Annotated[str, typer.Argument(metavar="ID", help="The incident's id.")]


@incidents.command("list")
def list_incidents(
    resolved: Annotated[bool, typer.Option("--resolved", help="List the resolved ones instead.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the open and regressed incidents."""
    from butfor.cli.views.incidents import incident_list

    with connect(url) as client:
        found = list(
            client.incidents.all("resolved") if resolved else client.incidents.all("open", "regressed")
        )
    show_list(found, incident_list, as_json, f"No incident is {'resolved' if resolved else 'open'}.")


@incidents.command()
def resolve(incident_id: IncidentId, as_json: AsJson = False, url: Url = None) -> None:
    """Mark an incident resolved. A later run with the same cause makes it regressed."""
    with connect(url) as client:
        incident = client.incidents.resolve(incident_id)
    say(incident, f"Incident {incident_id} is resolved.", as_json)


@incidents.command()
def reopen(incident_id: IncidentId, as_json: AsJson = False, url: Url = None) -> None:
    """Mark an incident open again."""
    with connect(url) as client:
        incident = client.incidents.reopen(incident_id)
    say(incident, f"Incident {incident_id} is open.", as_json)


@incidents.command()
def assign(
    incident_id: IncidentId,
    owner: Annotated[str | None, typer.Argument(metavar="OWNER", help="A person or a team.")] = None,
    nobody: Nobody = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say who looks after an incident."""
    if bool(owner and owner.strip()) == nobody:
        wrong_usage("Give either an owner or --nobody.")
    with connect(url) as client:
        incident = client.incidents.assign(incident_id, None if nobody else owner)
    say(
        incident,
        f"Incident {incident_id} belongs to {'nobody' if nobody else repr(incident['owner'])}.",
        as_json,
    )
