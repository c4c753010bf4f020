"""`butfor datasets`."""

from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.dataset_cases import Criteria, make_case, minimize, plain_errors
from butfor.cli.exits import confirm, fail, wrong_usage
from butfor.cli.files import writing
from butfor.cli.groups import group
from butfor.cli.lookup import only_run
from butfor.cli.options import AsJson, Limit, Url, Yes, output_option
from butfor.cli.printing import say, say_written, show_list, show_reply
from butfor.cli.terminal import plain, print_json, show

if TYPE_CHECKING:
    from butfor.client.dataset_replies import DatasetChange

datasets = group("Keep cases in versioned datasets, and make a test of an incident.")

_MOST_RUNS = 500

Name = Annotated[str, typer.Argument(metavar="NAME", help="The dataset.")]
Reference = Annotated[
    str, typer.Argument(metavar="NAME[@VERSION]", help="The dataset. Default: its latest version.")
]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why, for the dataset's history.")]


def _print(change: "DatasetChange", as_json: bool) -> None:
    from butfor.cli.views.datasets import change_view

    show_reply(change, change_view, as_json)


@datasets.command("list")
def list_datasets(as_json: AsJson = False, url: Url = None) -> None:
    """List the datasets."""
    from butfor.cli.views.datasets import dataset_table

    with connect(url) as client:
        found = list(client.datasets.all())
    show_list(found, dataset_table, as_json, "There are no datasets. `butfor datasets import` makes one.")


@datasets.command()
def create(
    name: Name,
    description: Annotated[str, typer.Option(metavar="TEXT", help="What it is for.")] = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make an empty dataset. The commands that add cases also make one if need be."""
    with connect(url) as client:
        made = client.datasets.create(name, description)
    say(made, f"Made the dataset {made['name']}.", as_json)


@datasets.command("show")
def show_cases(
    reference: Reference,
    case_id: Annotated[str | None, typer.Argument(metavar="CASE", help="One case's id.")] = None,
    search: Annotated[str, typer.Option(metavar="TEXT", help="Only the cases that hold this.")] = "",
    limit: Limit = 50,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List a dataset's cases, or print one."""
    from butfor.cli.views.datasets import case_table, case_view

    with connect(url) as client:
        if case_id:
            case = client.datasets.case(reference, case_id)
            show_reply(case, case_view, as_json)
            return
        found = list(islice(client.datasets.cases(reference, search=search, recordings=False), limit + 1))
    show_list(found, case_table, as_json, "No case holds that." if search else "It has no cases.", limit)


@datasets.command()
def history(name: Name, limit: Limit = 50, as_json: AsJson = False, url: Url = None) -> None:
    """List a dataset's versions: who changed what, and when."""
    from butfor.cli.views.datasets import version_table

    with connect(url) as client:
        found = list(client.datasets.versions(name, limit=limit + 1))
    show_list(found, version_table, as_json, "It has not had a case yet.", limit)


@datasets.command("import")
def import_cases(
    name: Name,
    file: Annotated[
        Path, typer.Argument(metavar="FILE", help="CSV, JSON Lines or JSON; - is standard input.")
    ],
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PART=COLUMN", help="Say what a column holds, as in input='Customer asks'. Repeatable."
        ),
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
    from butfor.cli.views.datasets import preview_view
    from butfor.client.datasets import MAX_FILE_BYTES
    from butfor.datasets.columns import mapping_from

    try:
        how: dict[str, Any] = {
            "columns": mapping_from(column or ()),
            "encoding": encoding,
            "replace": replace,
        }
    except ValueError as error:
        wrong_usage(str(error))
    source = typer.get_binary_stream("stdin").read(MAX_FILE_BYTES + 1) if str(file) == "-" else file
    with plain_errors(), connect(url) as client:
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
    reference: Reference,
    file: Annotated[Path | None, output_option("The file to write. Default: standard output.")] = None,
    format: Annotated[
        Literal["jsonl", "csv", "chat"] | None,
        typer.Option(
            help="How to write them; chat is for fine-tuning. Default: csv for a .csv file, or else jsonl."
        ),
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Write a version's cases as JSON Lines, CSV or conversations."""
    from butfor.cli.views.datasets import skipped_view

    if as_json and not file:
        wrong_usage("The cases take up standard output. Give --output, or leave --json out.")

    format = format or ("csv" if file and file.suffix.lower() == ".csv" else "jsonl")
    with plain_errors(), connect(url) as client:
        dataset = client.datasets.get(reference)
        pinned = f"{dataset['name']}@{dataset['version']}"
        if file:
            with writing(file, makes_folder=True) as opened:
                client.datasets.export(pinned, opened, format=format)
        else:
            client.datasets.export(pinned, typer.get_binary_stream("stdout"), format=format)
        if format == "chat":
            show(skipped_view(client.datasets.chat_report(pinned)), stderr=True)
        elif file:
            show(f"Exported the {dataset['cases']:,} cases of {pinned}.", stderr=True)
    if file and as_json:
        say_written(file, as_json)


@datasets.command()
def add_runs(
    name: Name,
    runs: Annotated[list[str] | None, typer.Argument(metavar="RUN", help="Runs marked good or bad.")] = None,
    filter: Annotated[
        str | None, typer.Option(metavar="FILTER", help="Or all reviewed runs that match this.")
    ] = None,
    note: Note = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make a case of each reviewed run. A correction, or else a good run's answer, is the expected one."""
    if bool(runs) == (filter is not None):
        wrong_usage("Name the runs, or give --filter.")
    with connect(url) as client:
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
def change_case(
    name: Name,
    case_id: Annotated[str, typer.Argument(metavar="CASE", help="The case's id.")],
    input: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The input: text, or a JSON object or list.")
    ] = None,
    expected: Annotated[
        str | None, typer.Option(metavar="TEXT", help="The right answer, as text or JSON. Empty removes it.")
    ] = None,
    criteria: Criteria = None,
    note: Note = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Change a case's input, expected answer or criteria."""
    from butfor.contract.jsontext import decoded
    from butfor.evaluators import load_specs

    texts = {"input": input, "expected": expected}
    parts: dict[str, Any] = {
        part: decoded(text) if text else None for part, text in texts.items() if text is not None
    }
    if not (parts or criteria):
        wrong_usage("Give --input, --expected or --criteria.")
    with plain_errors(), connect(url) as client:
        parts |= {"criteria": load_specs(criteria)} if criteria else {}
        _print(client.datasets.change_case(name, case_id, note=note, **parts), as_json)


@datasets.command()
def remove_cases(
    name: Name,
    case_ids: Annotated[list[str], typer.Argument(metavar="CASE", help="The cases' ids.")],
    note: Note = "",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Remove cases. They stay in the earlier versions."""
    with connect(url) as client:
        _print(client.datasets.remove_cases(name, case_ids, note=note), as_json)


@datasets.command()
def restore(
    name: Name,
    version: Annotated[int, typer.Argument(min=0, metavar="VERSION", help="The version to go back to.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make a new version that holds the cases of an earlier one."""
    with connect(url) as client:
        _print(client.datasets.restore(name, version), as_json)


@datasets.command()
def delete(name: Name, yes: Yes = False, as_json: AsJson = False, url: Url = None) -> None:
    """Delete a dataset with all its versions."""
    with connect(url) as client:
        found = client.datasets.get(name)
        if not yes:
            confirm(f"Delete {found['name']} and all its versions for good?")
        client.datasets.delete(name)
    say({"name": found["name"], "deleted": True}, f"Deleted {found['name']}.", as_json)


datasets.command()(make_case)
datasets.command()(minimize)
