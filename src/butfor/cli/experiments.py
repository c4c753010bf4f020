"""`butfor experiments`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from butfor.cli import experiment_options as shared
from butfor.cli.agent_process import connect_with_agent
from butfor.cli.connection import connect
from butfor.cli.exits import confirm, fail, wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Limit, Url, Yes, output_option
from butfor.cli.printing import say, show_list
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.experiments import Experiment

experiments = group("Run a release over a dataset, and compare it with another.")

_REFERENCE = "A results file, or an experiment's id or name."

Baseline = Annotated[
    str | None, typer.Option(metavar="EXPERIMENT", help=f"Compare with this one. {_REFERENCE}")
]


def experiment_json(experiment: "Experiment", baseline: "Experiment | None" = None) -> dict[str, Any]:
    from butfor.experiments import compare

    return {
        "id": experiment.id or None,
        "setup": asdict(experiment.setup),
        "totals": asdict(experiment.totals),
        "criteria": [asdict(one) for one in experiment.criteria],
        "cases": [asdict(one) for one in experiment.cases],
        "comparison": asdict(compare(baseline, experiment)) if baseline else None,
    }


def print_experiment(client: "Client", experiment: "Experiment", baseline: "Experiment | None") -> None:
    from butfor.cli.views.experiments import comparison_view, experiment_view
    from butfor.cli.views.layout import copyable

    show(experiment_view(experiment))
    if baseline:
        show("", comparison_view(baseline, experiment))
    if experiment.id:
        show("", copyable(client.experiments.page_url(experiment.id, baseline.id if baseline else None)))


@experiments.command("list")
def list_experiments(
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="Only those on this dataset.")] = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the experiments, newest first."""
    from butfor.cli.views.experiments import experiment_list

    with connect(url) as client:
        found = list(client.experiments.all(dataset=dataset, limit=limit + 1))
    show_list(
        found,
        experiment_list,
        as_json,
        "There is no experiment yet. `butfor experiments run` makes one.",
        limit,
    )


@experiments.command()
def run(
    source: Annotated[str, typer.Argument(metavar="CASES", help=shared.SOURCE_HELP)],
    entry: Annotated[str, typer.Option(metavar="MODULE:FUNCTION", help=shared.ENTRY_HELP)],
    criteria: shared.Criteria = None,
    saved: shared.Saved = None,
    prompts: shared.Prompts = None,
    name: shared.Name = None,
    release: shared.Release = None,
    repeats: shared.Repeats = 1,
    concurrency: shared.Concurrency = 4,
    timeout: shared.Timeout = 300,
    live: shared.Live = None,
    policy: shared.Policy = "recorded",
    results: shared.Results = None,
    save: shared.Save = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with what the same command began, if it did.")
    ] = False,
    retry_unscored: Annotated[
        bool, typer.Option("--retry-unscored", help="Resume, and run again what could not be scored.")
    ] = False,
    baseline: Baseline = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Run each case with its calls answered from its recording and the model live. No write is performed."""
    from butfor.datasets.loading import is_file

    is_saved = (bool(url) or not is_file(source)) if save is None else save
    if (resume or retry_unscored) and not (results or is_saved):
        wrong_usage("There is nothing to resume from. Give --results FILE, or --save.")
    with connect_with_agent(url) as client:
        before = shared.find(client, baseline) if baseline else None
        experiment = shared.run(
            client,
            source,
            entry,
            criteria=criteria,
            saved=saved,
            prompts=prompts,
            name=name,
            release=release,
            repeats=repeats,
            concurrency=concurrency,
            timeout=timeout,
            live=live,
            policy=policy,
            results=results,
            save=save,
            resume=resume,
            retry_unscored=retry_unscored,
            is_server_named=bool(url),
        )
        if as_json:
            print_json(experiment_json(experiment, before))
        else:
            print_experiment(client, experiment, before)


@experiments.command("show")
def show_experiment(
    reference: Annotated[str, typer.Argument(metavar="EXPERIMENT", help=_REFERENCE)],
    case: Annotated[
        str | None, typer.Option(metavar="ID", help="Print this case's runs, with their output and calls.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Print an experiment's totals, and the cases that did not pass."""
    from butfor.cli.views.experiments import trial_view
    from butfor.experiments import Trial

    with connect(url) as client:
        experiment = shared.find(client, reference)
        if case is None:
            if as_json:
                print_json(experiment_json(experiment))
            else:
                print_experiment(client, experiment, None)
            return
        if not (trials := [trial for trial in experiment.trials if trial.case_id == case]):
            fail(f"The experiment has no result for a case {case}.")
        if experiment.id and trials[0].trajectory is None:
            whole = client.experiments.trials(experiment.id, position=trials[0].position)
            trials = [Trial.from_json(dict(one)) for one in whole]
    if as_json:
        print_json([trial.to_json() for trial in trials])
    else:
        show(*map(trial_view, trials))


@experiments.command("compare")
def compare_experiments(
    baseline: Annotated[str, typer.Argument(metavar="BASELINE", help=_REFERENCE)],
    candidate: Annotated[
        str,
        typer.Argument(metavar="CANDIDATE", help="The experiment to compare with it, named in the same way."),
    ],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Print which cases were fixed or broken, cost and latency, and whether the difference exceeds noise."""
    from butfor.cli.views.experiments import comparison_view
    from butfor.cli.views.layout import copyable
    from butfor.experiments import compare

    with connect(url) as client:
        before, after = shared.find(client, baseline), shared.find(client, candidate)
        if as_json:
            print_json(asdict(compare(before, after)))
            return
        show(comparison_view(before, after))
        if before.id and after.id:
            show("", copyable(client.experiments.page_url(after.id, before.id)))


@experiments.command()
def export(
    reference: Annotated[str, typer.Argument(metavar="EXPERIMENT", help="The experiment's id or name.")],
    output: Annotated[Path, output_option("The results file to write.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Write an experiment to a results file, such as a baseline for a gate that has no server."""
    from butfor.experiments.keeping import ResultsFile, fetch_results

    with connect(url) as client:
        target = ResultsFile(output)
        if not target.is_new():
            target.read()  # which refuses a file that holds anything else
        target.write(experiment := fetch_results(client, shared.id_of(client, reference)))
    written = {"path": str(output), "bytes": output.stat().st_size}
    say(written, f"Wrote the results of {len(experiment.trials):,} runs.", as_json)


@experiments.command()
def delete(
    experiment_id: Annotated[str, typer.Argument(metavar="ID", help="The experiment's id.")],
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Delete an experiment and its results."""
    if not yes:
        confirm(f"Delete the experiment {experiment_id} for good?")
    with connect(url) as client:
        client.experiments.delete(experiment_id)
    say({"id": experiment_id, "deleted": True}, f"Experiment {experiment_id} is deleted.", as_json)
