"""`butfor blast-radius`."""

import csv
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.files import format_of, writing
from butfor.cli.options import AsJson, Limit, RunFilter, Since, Until, Url, output_option
from butfor.cli.printing import show_reply
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client import Client


def blast_radius(
    kind: Annotated[
        Literal["memory", "document", "artifact", "release"],
        typer.Argument(metavar="KIND", help="What was used: memory, document, artifact or release."),
    ],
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
    tenant: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Only this tenant's. Needed where tenants share a memory's key."),
    ] = None,
    value: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Follow only this value of the source.")
    ] = None,
    condition: RunFilter = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 100,
    output: Annotated[Path | None, output_option("Write the whole list to a .csv or .json file.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the runs that used something, and the writes that followed."""
    from butfor.cli.views.blast_radius import blast_radius_view

    asked: dict[str, Any] = {"kind": kind, "name": name, "version": version, "tenant": tenant, "value": value}
    asked |= {"filter": condition, "since": since, "until": until}
    with connect(url, condition) as client:
        if output:
            _export(client, asked, output, as_json)
        else:
            show_reply(client.blast_radius(**asked, limit=limit), blast_radius_view, as_json)


def _export(client: "Client", asked: dict[str, Any], path: Path, as_json: bool) -> None:
    from butfor.cli.views.layout import text
    from butfor.cli.views.units import count

    format: Literal["csv", "json"] = format_of(path, ("csv", "json"))
    with writing(path) as file:
        client.export_blast_radius(file, format=format, **asked)
    writes, incomplete = _read_json(path) if format == "json" else _read_csv(path)
    warnings = (text(f"Incomplete: {reason}", "yellow") for reason in incomplete)
    show(text(f"Wrote {count(writes, 'write')} to {path}."), *warnings, stderr=True)
    if as_json:
        print_json({"path": str(path), "bytes": path.stat().st_size, "incomplete": incomplete})


def _read_json(path: Path) -> tuple[int, list[str]]:
    radius = json.loads(path.read_bytes())
    return sum(len(run["writes"]) for run in radius["runs"]), radius["incomplete"]


def _read_csv(path: Path) -> tuple[int, list[str]]:
    csv.field_size_limit(min(sys.maxsize, 2**31 - 1))
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["kind"], row["note"]) for row in csv.DictReader(file)]
    return sum(not note for _, note in rows), [note for kind, note in rows if kind == "incomplete"]
