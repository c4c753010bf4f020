"""`butfor gate`."""

from pathlib import Path
from typing import Annotated

import typer

from butfor.cli import experiment_options as shared
from butfor.cli.agent_process import connect_with_agent
from butfor.cli.exits import end_check, wrong_usage
from butfor.cli.experiments import experiment_json, print_experiment
from butfor.cli.files import writing
from butfor.cli.options import AsJson, Url
from butfor.cli.terminal import print_json, show


def gate(
    source: Annotated[str | None, typer.Argument(metavar="CASES", help=shared.SOURCE_HELP)] = None,
    entry: Annotated[str | None, typer.Option(metavar="MODULE:FUNCTION", help=shared.ENTRY_HELP)] = None,
    finished: Annotated[
        str | None,
        typer.Option("--experiment", metavar="EXPERIMENT", help="Run nothing, and judge these results."),
    ] = None,
    baseline: Annotated[
        str | None,
        typer.Option(
            metavar="EXPERIMENT",
            help="Let a case fail only if it failed in this one: a results file, or an id or name.",
        ),
    ] = None,
    min_pass_rate: Annotated[
        float | None,
        typer.Option(metavar="SHARE", min=0, max=1, help="The share of cases that must pass, such as 0.95."),
    ] = None,
    max_cost: Annotated[
        float | None, typer.Option(metavar="USD", min=0, help="The most that a run may cost on average.")
    ] = None,
    max_seconds: Annotated[
        float | None,
        typer.Option(metavar="SECONDS", min=0, help="The longest that a run may take on average."),
    ] = None,
    junit: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write JUnit XML here.")
    ] = None,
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
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Run a release over cases, for CI.

    Exits with 0 if it may ship, 1 if it fails, and 4 if nothing counts against it but something could not be
    scored.
    """
    from butfor import experiments
    from butfor.cli.views.experiments import verdict_view
    from butfor.experiments.junit import unfinished_xml
    from butfor.experiments.running import default_name

    if bool(finished) == bool(source) or bool(source) != bool(entry):
        wrong_usage("Give a file or a dataset with --entry, or else --experiment.")
    if finished and (criteria or saved or prompts):
        wrong_usage("An experiment that has run cannot be given further criteria or other prompts.")
    if junit:  # so that an error or a kill does not leave an earlier, green report
        _write(junit, unfinished_xml())
    with connect_with_agent(url) as client:
        before = shared.find(client, baseline) if baseline else None
        if before and results and results.resolve() == Path(baseline or "").resolve():
            wrong_usage("--results would overwrite the baseline. Name another file.")
        own_name = name or default_name(release, entry or "", prompts or ())
        if baseline and baseline == own_name and save is not False:
            wrong_usage(
                "This run would become its own baseline, and pass the next time. Give it another --name."
            )
        if source and entry:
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
                is_server_named=bool(url),
            )
        else:
            experiment = shared.find(client, finished or "")
        verdict = experiments.gate(
            experiment,
            baseline=before,
            min_pass_rate=min_pass_rate,
            max_cost=max_cost,
            max_seconds=max_seconds,
        )
        if junit:
            _write(junit, experiments.junit_xml(experiment, verdict))
        if as_json:
            print_json(
                {
                    "green": verdict.is_green,
                    "undecided": verdict.is_undecided,
                    "objections": verdict.objections,
                }
                | experiment_json(experiment, before)
            )
        else:
            print_experiment(client, experiment, before)
            show("", verdict_view(verdict))
    end_check(failed=not (verdict.is_green or verdict.is_undecided), undecided=verdict.is_undecided)


def _write(path: Path, report: bytes) -> None:
    with writing(path, makes_folder=True) as file:
        file.write(report)
