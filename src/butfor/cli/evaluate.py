"""`butfor evaluate`."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING, Annotated, NoReturn, cast

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import end_check, fail, wrong_usage
from butfor.cli.options import AsJson, Url, limit_option
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.scores import NewScore
    from butfor.evaluators import Evaluator, Result, Trajectory


_RUNS_AT_ONCE = 50


def evaluate(
    references: Annotated[
        list[str],
        typer.Argument(
            metavar="EVALUATOR",
            help="A file of specs, a spec in JSON, or module:name or file.py:name of a function, a "
            "spec or a list of them.",
        ),
    ],
    trace_ids: Annotated[
        list[str] | None,
        typer.Option("--run", metavar="ID", help="The trace id of a run to evaluate. Repeatable."),
    ] = None,
    run_filter: Annotated[
        str | None, typer.Option("--filter", metavar="FILTER", help="The runs that match. '' is all.")
    ] = None,
    limit: Annotated[int, limit_option("With --filter, how many of the newest runs.")] = 100,
    store: Annotated[bool, typer.Option("--save", help="Keep the results as scores.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Run evaluators in this process over stored runs.

    A task is judged once, however many of its traces match. Of one run it prints every result; of several,
    those that failed or could not be scored. Exits with 1 if something failed, and with 4 if nothing did but
    something could not be scored or no run matched.
    """
    from butfor.cli.views.evaluation import evaluation_view

    if (trace_ids is None) == (run_filter is None):
        wrong_usage("Say which runs, with either --run or --filter.")
    chosen = _loaded(references)
    if store and any(not callable(one) and one["type"] == "judge" for one in chosen):
        fail("Only a saved judge's scores are stored. See `butfor evaluators --help`.")
    results: list[Result] = []
    with connect(url, run_filter) as client:
        found = trace_ids or [run["trace_id"] for run in client.runs(run_filter or None, limit=limit)]
        runs = _runs(client, found, skips_gone=not trace_ids)
        while batch := list(islice(runs, _RUNS_AT_ONCE)):
            judged = [(one, _judged(client, one, run)) for run in batch for one in chosen]
            results += (result for _, result in judged)
            if store:
                client.scores.add_many(_as_score(*pair) for pair in judged)
    if as_json:
        print_json([result.to_json() for result in results])
    elif results:
        show(evaluation_view(results, len(chosen), store))
    _exit_for(results)


def _loaded(references: list[str]) -> list["Evaluator"]:
    from butfor import evaluators

    try:
        chosen = [one for reference in references for one in evaluators.load(reference)]
    except evaluators.SpecError as error:
        fail(str(error))
    if not chosen:
        fail("There is no evaluator to run.")
    by_name: dict[str, Evaluator] = {}
    for one in chosen:
        name, version = evaluators.name_of(one), evaluators.version_of(one)
        if name in by_name and evaluators.version_of(by_name[name]) != version:
            fail(f"Two evaluators are called {name}. Give one of them another “name”.")
        by_name[name] = one
    return list(by_name.values())


def _runs(client: "Client", trace_ids: list[str], skips_gone: bool) -> Iterator["Trajectory"]:
    """Each task once, however many of its traces are named."""
    from butfor.client import ButforError

    seen: set[str] = set()
    for trace_id in trace_ids:
        try:
            run = client.trajectories.get(trace_id)
        except ButforError as error:
            if skips_gone and error.status == 404:
                continue
            raise
        if run.trace_id not in seen:
            seen.add(run.trace_id)
            yield run


def _judged(client: "Client", evaluator: "Evaluator", run: "Trajectory") -> "Result":
    """What a function prints must not spoil the output, and only the server can ask a judge."""
    import sys
    from contextlib import redirect_stdout

    from butfor import evaluators

    if callable(evaluator) or evaluator["type"] != "judge":
        with redirect_stdout(sys.stderr):
            return evaluators.evaluate(evaluator, run)
    result = evaluators.Result.from_json({**client.evaluators.run({**evaluator}, run.trace_id)["result"]})
    result.evaluator, result.evaluator_version = (
        evaluators.name_of(evaluator),
        evaluators.version_of(evaluator),
    )
    return result


def _as_score(evaluator: "Evaluator", result: "Result") -> "NewScore":
    from butfor.evaluators import describe

    rubric = None if callable(evaluator) else describe(evaluator)
    return cast("NewScore", result.to_json() | {"rubric": rubric})


def _exit_for(results: list["Result"]) -> NoReturn:
    outcomes = {result.outcome for result in results}
    if not results:
        typer.echo("No run matches the filter.", err=True)
    end_check(failed="fail" in outcomes, undecided="unscored" in outcomes or not results)
