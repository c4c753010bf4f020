import csv
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from butfor.cli.finding import Since, Until, point_at
from butfor.cli.options import AsJson, Url, connect, fail, writing

if TYPE_CHECKING:
    from butfor.client import Client

_LISTED = 100


def blast_radius(
    kind: Annotated[Literal["memory", "document", "artifact", "release"], typer.Argument(metavar="KIND")],
    name: Annotated[
        str,
        typer.Argument(
            metavar="NAME",
            help="A memory's key, a document's id, an artifact such as prompt.main, or a release.",
        ),
    ],
    version: Annotated[
        str | None, typer.Argument(metavar="VERSION", help="Of the memory or the artifact. Default: any.")
    ] = None,
    tenant: Annotated[str | None, typer.Option(metavar="NAME", help="Only this tenant's.")] = None,
    value: Annotated[str | None, typer.Option(metavar="TEXT", help="Follow only this value.")] = None,
    condition: Annotated[
        str | None, typer.Option("--filter", metavar="FILTER", help="Only runs that match.")
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[
        int,
        typer.Option("--limit", "-n", min=1, metavar="N", help="The most runs to list. Exports have all."),
    ] = _LISTED,
    export: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the whole list to a .csv or .json file.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the runs that used something, and the writes that followed.

    KIND is memory, document, artifact or release.
    """
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.blast_radius import blast_radius_view
    from butfor.client import FilterError

    asked: dict[str, Any] = {"kind": kind, "name": name, "version": version, "tenant": tenant, "value": value}
    asked |= {"filter": condition, "since": since, "until": until}
    with connect(url) as client:
        try:
            if export:
                _export(client, asked, export)
            elif as_json:
                print_json(client.blast_radius(**asked, limit=limit))
            else:
                show(blast_radius_view(client.blast_radius(**asked, limit=limit)))
        except FilterError as error:
            point_at(error, condition or "")


def _export(client: "Client", asked: dict[str, Any], path: Path) -> None:
    from butfor.cli.terminal import show
    from butfor.cli.views.layout import text
    from butfor.cli.views.units import count

    if path.suffix.lower() not in (".csv", ".json"):
        fail(f"{path} must end in .csv or .json.")
    is_json = path.suffix.lower() == ".json"
    with writing(path) as file:
        client.export_blast_radius(file, format="json" if is_json else "csv", **asked)
    writes, incomplete = _read_json(path) if is_json else _read_csv(path)
    warnings = (text(f"Incomplete: {reason}", "yellow") for reason in incomplete)
    show(text(f"Wrote {count(writes, 'write')} to {path}."), *warnings, stderr=True)


def _read_json(path: Path) -> tuple[int, list[str]]:
    radius = json.loads(path.read_bytes())
    return sum(len(run["writes"]) for run in radius["runs"]), radius["incomplete"]


def _read_csv(path: Path) -> tuple[int, list[str]]:
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["kind"], row["note"]) for row in csv.DictReader(file)]
    return sum(not note for _, note in rows), [note for kind, note in rows if kind == "incomplete"]
