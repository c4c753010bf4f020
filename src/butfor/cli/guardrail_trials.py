"""`butfor guardrails try`."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail
from butfor.cli.options import AsJson, Since, Until, Url, limit_option
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client.guardrail_trials import GuardrailTrialPage, RunsToTry
    from butfor.guardrails import Guardrail


def try_guardrail(
    reference: Annotated[
        str,
        typer.Argument(
            metavar="GUARDRAIL",
            help="A built-in type such as untrusted_target, a file of specs, a spec in JSON, "
            "or module:name of a guardrail, a function or a list of them.",
        ),
    ],
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="FIELD=VALUE", help="A field or setting. Repeatable, also to make a list."
        ),
    ] = None,
    run_filter: Annotated[
        str, typer.Option("--filter", metavar="FILTER", help="Only the runs that match, as in `butfor runs`.")
    ] = "",
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, limit_option("How many of the newest runs to try it on.")] = 1_000,
    cursor: Annotated[
        str | None, typer.Option("--cursor", metavar="CURSOR", help="Go on where a trial stopped.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Say what a guardrail would have done in past runs. It changes nothing."""
    from butfor.cli.views.guardrail_trials import trial_view
    from butfor.client.guardrail_trials import added_up
    from butfor.evaluators import SpecError
    from butfor.guardrails.past.loading import load

    try:
        chosen = load(reference, settings or [])
    except SpecError as error:
        fail(str(error))
    which: dict[str, Any] = {"since": since, "until": until, "limit": limit, "cursor": cursor}
    with connect(url, run_filter) as client:
        trials = [
            client.guardrail_trials.run(one, run_filter, **which)
            if one.spec
            else added_up(_tried_here(one, client.guardrail_trials.runs(run_filter, **which)))
            for one in chosen
        ]
    if as_json:
        print_json(trials)
    else:
        show(*(trial_view(trial, client.url) for trial in trials))


def _tried_here(guardrail: "Guardrail", pages: Iterable["RunsToTry"]) -> Iterator["GuardrailTrialPage"]:
    """What a function prints must not spoil the output."""
    import sys
    from contextlib import redirect_stdout
    from dataclasses import asdict

    from butfor.evaluators.trajectory import Trajectory, known_fields
    from butfor.guardrails.past import Stated, tried_on

    about = {"name": guardrail.name, "version": guardrail.version, "demands": guardrail.describe()}
    for page in pages:
        items = []
        for item in page["items"]:
            trajectory = Trajectory.from_json(item["trajectory"]) if item["trajectory"] else None
            stated = {key: Stated(**known_fields(Stated, one)) for key, one in item["stated"].items()}
            with redirect_stdout(sys.stderr):
                items.append({"run": item["run"], "result": asdict(tried_on(trajectory, guardrail, stated))})
        tried = {"guardrail": about | {"snippet": None}, "items": items, "next_cursor": page["next_cursor"]}
        yield cast("GuardrailTrialPage", tried)
