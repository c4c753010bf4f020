"""`butfor datasets`."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from butfor.cli.dataset_cases import Criteria, make_case, minimise, plain_errors
from butfor.cli.lookup import only_run
from butfor.cli.options import AsJson, Url, connect, fail, group_url

if TYPE_CHECKING:
    from butfor.client.dataset_replies import DatasetChange

datasets = typer.Typer(invoke_without_command=True)

_MOST_RUNS = 500

Name = Annotated[str, typer.Argument(metavar="NAME", help="The dataset.")]
Reference = Annotated[str, typer.Argument(metavar="NAME[@VERSION]", help="Default: its latest version.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the dataset's history.")]
Limit = Annotated[int, typer.Option(min=1, metavar="N", help="List at most this many.")]


def _print(change: "DatasetChange", as_json: bool) -> None:
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.datasets import change_view

    print_json(change) if as_json else show(change_view(change))


@datasets.callback()
def list_datasets(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """Keep cases in versioned datasets. Alone, lists the datasets."""
    if context.invoked_subcommand:
        return
    from butfor.cli.listing import show_list
    from butfor.cli.views.datasets import dataset_table

    with connect(url) as client:
        found = list(client.datasets.all())
    show_list(found, dataset_table, as_json, "There are no datasets. `butfor datasets import` makes one.")


@datasets.command()
def create(
    context: typer.Context,
    name: Name,
    description: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")] = "",
    url: Url = None,
) -> None:
    """Make an empty dataset. The commands that add cases also make one if need be."""
    with connect(url or group_url(context)) as client:
        typer.echo(f"Made the dataset {client.datasets.create(name, description)['name']}.")


@datasets.command("show")
def show_cases(
    context: typer.Context,
    reference: Reference,
    case_id: Annotated[str | None, typer.Argument(metavar="[CASE]", help="One case's id.")] = None,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only the cases that hold this.")] = "",
    limit: Limit = 50,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List a dataset's cases, or print one."""
    from butfor.cli.listing import show_list
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.datasets import case_table, case_view

    with connect(url or group_url(context)) as client:
        if case_id:
            case = client.datasets.case(reference, case_id)
            print_json(case) if as_json else show(case_view(case))
            return
        found = list(islice(client.datasets.cases(reference, search=search, recordings=False), limit + 1))
    show_list(found[:limit], case_table, as_json, "No case holds that." if search else "It has no cases.")
    if len(found) > limit:
        show("There are more. Raise --limit, or export them.", stderr=True)


@datasets.command()
def history(
    context: typer.Context, name: Name, limit: Limit = 50, as_json: AsJson = False, url: Url = None
) -> None:
    """List a dataset's versions: who changed what, and when."""
    from butfor.cli.listing import show_list
    from butfor.cli.views.datasets import version_table

    with connect(url or group_url(context)) as client:
        found = list(client.datasets.versions(name, limit=limit))
    show_list(found, version_table, as_json, "It has not had a case yet.")


@datasets.command("import")
def import_cases(
    context: typer.Context,
    name: Name,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, JSON Lines or JSON; - is standard input.")
    ],
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="PART=COLUMN", help="Say what a column holds, as in input='Customer asks'."),
    ] = None,
    encoding: Annotated[
        str | None, typer.Option(metavar="NAME", help="Of a file that is not Unicode, such as cp1252.")
    ] = None,
    replace: Annotated[bool, typer.Option("--replace", help="Remove the cases that the file lacks.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show how it is read; store nothing.")] = False,
    note: Note = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Add a file's cases as one version: all of them, or none."""
    from butfor.cli.terminal import plain, print_json, show
    from butfor.cli.views.datasets import preview_view
    from butfor.datasets.columns import mapping_from

    try:
        how: dict[str, Any] = {
            "columns": mapping_from(column or ()),
            "encoding": encoding,
            "replace": replace,
        }
    except ValueError as error:
        fail(str(error))
    source = typer.get_binary_stream("stdin").read() if str(file) == "-" else file
    with plain_errors(), connect(url or group_url(context)) as client:
        if not dry_run:
            note = note or ("" if str(file) == "-" else plain(file.name))
            _print(client.datasets.import_file(name, source, note=note, **how), as_json)
            return
        preview = client.datasets.preview(name, source, **how)
    if not (change := preview["change"]):
        fail(str(preview["problem"]))
    print_json(preview) if as_json else show(preview_view(preview, change))


@datasets.command()
def export(
    context: typer.Context,
    reference: Reference,
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="Default: standard output.")] = None,
    format: Annotated[
        Literal["jsonl", "csv", "chat"] | None,
        typer.Option(help="`chat` is for fine-tuning. Default: csv for a .csv file, or else jsonl."),
    ] = None,
    url: Url = None,
) -> None:
    """Write a version's cases as JSON Lines, CSV or conversations."""
    from butfor.cli.terminal import show
    from butfor.cli.views.datasets import skipped_view
    from butfor.datasets.files import replacing

    format = format or ("csv" if file and file.suffix.lower() == ".csv" else "jsonl")
    with plain_errors(), connect(url or group_url(context)) as client:
        dataset = client.datasets.get(reference)
        pinned = f"{dataset['name']}@{dataset['version']}"
        if file:
            with replacing(file) as opened:
                client.datasets.export(pinned, opened, format=format)
        else:
            client.datasets.export(pinned, typer.get_binary_stream("stdout"), format=format)
        if format == "chat":
            show(skipped_view(client.datasets.chat_report(pinned)), stderr=True)
        elif file:
            show(f"Exported the {dataset['cases']:,} cases of {pinned}.", stderr=True)


@datasets.command()
def add_runs(
    context: typer.Context,
    name: Name,
    runs: Annotated[
        list[str] | None, typer.Argument(metavar="[ID-OR-KEY]...", help="Runs marked good or bad.")
    ] = None,
    filter: Annotated[
        str | None, typer.Option(metavar="FILTER", help="Or all reviewed runs that match this.")
    ] = None,
    note: Note = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make a case of each reviewed run. A correction, or else a good run's answer, is the expected one."""
    if bool(runs) == (filter is not None):
        fail("Name the runs, or give --filter.")
    with connect(url or group_url(context)) as client:
        ids = [only_run(client, run) for run in runs or ()]
        if filter is not None:
            reviewed = " and ".join(["(review = good or review = bad)", *([f"({filter})"] if filter else [])])
            ids = [run["trace_id"] for run in client.runs(reviewed, limit=_MOST_RUNS + 1)][::-1]
        if not ids:
            fail("No reviewed run matches.", "`butfor review RUN good` reviews one.")
        if len(ids) > _MOST_RUNS:
            fail(f"One change takes at most {_MOST_RUNS} runs. Narrow the filter.")
        _print(client.datasets.add_runs(name, ids, note=note), as_json)


@datasets.command()
def edit(
    context: typer.Context,
    name: Name,
    case_id: Annotated[str, typer.Argument(metavar="CASE", help="Its id.")],
    input: Annotated[str | None, typer.Option(metavar="TEXT", help="Text, or a JSON object or list.")] = None,
    expected: Annotated[str | None, typer.Option(metavar="TEXT", help="Likewise. Empty removes it.")] = None,
    criteria: Criteria = None,
    note: Note = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Change a case's input, expected answer or criteria."""
    from butfor.contract.jsontext import decoded
    from butfor.evaluators import load_specs

    texts = {"input": input, "expected": expected}
    parts = {part: decoded(text) if text else None for part, text in texts.items() if text is not None}
    if not (parts or criteria):
        fail("Give --input, --expected or --criteria.")
    with plain_errors(), connect(url or group_url(context)) as client:
        parts |= {"criteria": load_specs(criteria)} if criteria else {}
        _print(client.datasets.edit(name, case_id, note=note, **parts), as_json)


@datasets.command()
def remove(
    context: typer.Context,
    name: Name,
    case_ids: Annotated[list[str], typer.Argument(metavar="CASE...", help="Their ids.")],
    note: Note = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Remove cases. They stay in the earlier versions."""
    with connect(url or group_url(context)) as client:
        _print(client.datasets.remove(name, case_ids, note=note), as_json)


@datasets.command()
def restore(
    context: typer.Context,
    name: Name,
    version: Annotated[int, typer.Argument(min=0, metavar="VERSION", help="The one to go back to.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make a new version that holds the cases of an earlier one."""
    with connect(url or group_url(context)) as client:
        _print(client.datasets.restore(name, version), as_json)


@datasets.command()
def delete(
    context: typer.Context,
    name: Name,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    url: Url = None,
) -> None:
    """Delete a dataset with all its versions."""
    with connect(url or group_url(context)) as client:
        found = client.datasets.get(name)
        if not yes:
            typer.confirm(f"Delete {found['name']} and all its versions for good?", abort=True)
        client.datasets.delete(name)
    typer.echo(f"Deleted {found['name']}.")


datasets.command()(make_case)
datasets.command()(minimise)
