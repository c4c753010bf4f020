from collections.abc import Sequence

from rich.console import Group

from butfor.cli.views.layout import indented, joined, text
from butfor.cli.views.units import age, count
from butfor.client.incidents import Incident

_SEVERITY_STYLES = {"critical": "bold red", "high": "red", "medium": "yellow"}


def incident_list(incidents: Sequence[Incident]) -> Group:
    return Group(*map(_entry, incidents), text("`butfor runs incident=ID` lists the runs of one.", "dim"))


def _entry(incident: Incident) -> Group:
    heading = joined(
        text(incident["id"], "cyan"),
        text(incident["severity"], _SEVERITY_STYLES.get(incident["severity"], "")),
        text("regressed", "bold red") if incident["state"] == "regressed" else None,
        incident["workflow"],
    )
    facts = joined(
        count(incident["count"], "run" if incident["category"] == "failed_evaluation" else "task"),
        f"last {age(incident['last_at'])}",
        incident["first_release"] and f"first in release {incident['first_release']}",
        f"owner {incident['owner']}"
        if incident["owner"]
        else f"for the {incident['party'].replace('_', ' ')}",
    )
    facts.stylize("dim")
    return Group(heading, indented(Group(text(incident["headline"], "bold"), facts)), "")
