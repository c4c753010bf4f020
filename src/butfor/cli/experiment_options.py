"""What `butfor experiments run` and `butfor gate` share."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from butfor.cli.exits import fail

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.experiments import Experiment

SOURCE_HELP = "A file of cases, or a dataset as NAME or NAME@VERSION."
ENTRY_HELP = "The function that takes a case's input and runs the agent."

Criteria = Annotated[
    list[str] | None,
    typer.Option(
        "--criteria",
        metavar="FILE-OR-FUNCTION",
        help="Hold every case also to these: a file of specs, or module:function. Repeatable.",
    ),
]
Saved = Annotated[
    list[str] | None,
    typer.Option(
        "--evaluator",
        metavar="NAME",
        help="An evaluator or judge of the server's, or NAME@VERSION. Repeatable.",
    ),
]
Prompts = Annotated[
    list[str] | None,
    typer.Option(
        "--prompt",
        metavar="NAME@VERSION|FILE",
        help="Give the agent this version of a prompt, wherever its label points. Repeatable.",
    ),
]
Name = Annotated[
    str | None,
    typer.Option(metavar="TEXT", help="The experiment's name. Default: the release, or the entry."),
]
Release = Annotated[
    str | None,
    typer.Option("--release", metavar="RELEASE", help="The release that is tested. Default: BUTFOR_RELEASE."),
]
Repeats = Annotated[int, typer.Option(metavar="N", min=1, max=100, help="Runs of each case. All must pass.")]
Concurrency = Annotated[int, typer.Option(metavar="N", min=1, max=256, help="Runs at once.")]
Timeout = Annotated[
    float, typer.Option(metavar="SECONDS", min=0.01, max=86_400, help="The time that one run may take.")
]
Live = Annotated[
    list[str] | None,
    typer.Option(
        metavar="PATTERN",
        help="Reads that really run where the record has no answer; * matches any text. Repeatable.",
    ),
]
Policy = Annotated[
    Literal["recorded", "live"],
    typer.Option(help="Whether decisions come from the recording, or from each action's own policy."),
]
Results = Annotated[
    Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write each result here as it comes in.")
]
Save = Annotated[
    bool | None,
    typer.Option(
        "--save/--no-save",
        show_default=False,
        help="Keep the experiment on the server. Default: for a dataset, or with --url.",
    ),
]

_REPORT_SECONDS = 10


def run(
    client: "Client",
    source: str,
    entry: str,
    *,
    criteria: list[str] | None,
    saved: list[str] | None,
    prompts: list[str] | None,
    live: list[str] | None,
    save: bool | None,
    is_server_named: bool,
    **options: Any,
) -> "Experiment":
    """A file of cases runs with no server, unless an option calls for one."""
    from butfor import evaluators
    from butfor.datasets import CaseFileError
    from butfor.datasets.loading import is_file
    from butfor.experiments import run_experiment
    from butfor.replay import EntryError

    has_server = is_server_named or not is_file(source)
    try:
        # What the agent prints must not mix with the JSON on standard output.
        with redirect_stdout(sys.stderr), _progress() as progress:
            return run_experiment(
                source,
                entry,
                criteria=[one for reference in criteria or () for one in evaluators.load(reference)],
                evaluators=saved or (),
                prompts=prompts or (),
                live=live or (),
                client=client if has_server or save or saved else None,
                save=has_server if save is None else save,
                progress=progress,
                **options,
            )
    except (CaseFileError, EntryError, evaluators.SpecError) as error:
        fail(str(error))


def find(client: "Client", reference: str) -> "Experiment":
    """From a results file, or by its id or name on the server, where the newest of that name counts."""
    from butfor.datasets.loading import is_file
    from butfor.experiments import fetch_results, read_results

    if is_file(reference) and (Path(reference).suffix.startswith(".json") or Path(reference).exists()):
        return read_results(reference)
    return fetch_results(client, id_of(client, reference), brief=True)


def id_of(client: "Client", reference: str) -> str:
    return next((one["id"] for one in client.experiments.all(name=reference, limit=1)), reference)


@contextmanager
def _progress() -> Iterator[Any]:
    """One line that changes on a terminal, and a line now and then in a log."""
    is_terminal, reported_at, has_begun = sys.stderr.isatty(), time.monotonic(), False

    def report(experiment: "Experiment") -> None:
        nonlocal reported_at, has_begun
        done, planned = len(experiment.trials), experiment.setup.cases * experiment.setup.repeats
        line = f"{done:,} of {planned:,} runs done"
        if done and not has_begun:
            typer.echo(f"Resuming with {line}.", err=True)
        has_begun = True
        if is_terminal:
            typer.echo(f"\r{line}", err=True, nl=False)
        elif time.monotonic() > reported_at + _REPORT_SECONDS:
            reported_at = time.monotonic()
            typer.echo(line, err=True)

    try:
        yield report
    finally:
        if is_terminal:
            typer.echo("\r\x1b[K", err=True, nl=False)
