"""`butfor replay`."""

import sys
from contextlib import redirect_stdout, suppress
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from butfor.cli.agent_process import connect_with_agent
from butfor.cli.exits import Status, fail, wrong_usage
from butfor.cli.experiment_options import Live, Policy
from butfor.cli.lookup import RunArgument, candidates
from butfor.cli.options import AsJson, Url
from butfor.cli.terminal import print_json, show
from butfor.replay.change import MAX_REPEATS

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.replay.planning import Plan

_STATUSES = {"tested": Status.DONE, "refuted": Status.CHECK_FAILED, "inconclusive": Status.UNDECIDED}
_MARKS = {"pass": ".", "fail": "F", "unscored": "?"}


def _change(metavar: str, help: str) -> Any:
    return typer.Option(metavar=metavar, help=help)


def replay(
    run: RunArgument,
    entry: Annotated[
        str, typer.Option(metavar="MODULE:FUNCTION", help="Your agent. It is given the run's input.")
    ],
    memory: Annotated[str | None, _change("KEY", "Change this memory.")] = None,
    tool: Annotated[str | None, _change("NAME", "Change this tool's result.")] = None,
    document: Annotated[str | None, _change("ID", "Change this retrieved document.")] = None,
    prompt: Annotated[str | None, _change("NAME", "Change this prompt's version.")] = None,
    model: Annotated[
        str | None, typer.Option("--model", "-m", metavar="NAME", help="Change this model.")
    ] = None,
    to: Annotated[
        str | None, _change("VERSION", "The revision, version or model to put in its place.")
    ] = None,
    value: Annotated[
        str | None, _change("JSON-OR-TEXT", "The result or content to put in its place.")
    ] = None,
    absent: Annotated[bool, typer.Option("--absent", help="Leave the memory or document out.")] = False,
    unchanged: Annotated[
        bool, typer.Option("--unchanged", help="Run once, change nothing, and show the calls.")
    ] = False,
    criteria: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FILE-OR-FUNCTION",
            help="What a right run passes. Default: from the root cause. Repeatable.",
        ),
    ] = None,
    repeats: Annotated[int, typer.Option(min=1, max=MAX_REPEATS, metavar="N", help="Trials each way.")] = 10,
    concurrency: Annotated[int, typer.Option(min=1, max=64, metavar="N", help="Trials at once.")] = 1,
    replies: Annotated[
        Literal["auto", "recorded", "live"],
        typer.Option(help="The model's replies. auto: recorded until an input changes, then live."),
    ] = "auto",
    policy: Policy = "recorded",
    live: Live = None,
    timeout: Annotated[
        float, typer.Option(min=0.001, metavar="SECONDS", help="The time that one trial may take.")
    ] = 300,
    release: Annotated[
        str | None,
        typer.Option(
            "--release", metavar="RELEASE", help="The release of the code that runs. Default: BUTFOR_RELEASE."
        ),
    ] = None,
    attach: Annotated[bool, typer.Option(help="Keep the result with the run's explanation.")] = True,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Run your agent against a run's record, with and without a suspect. No write is performed.

    By default the suspect is the root cause's source. A run with no root cause and no named suspect is run
    once, unchanged. Exits with 0 if the suspect is tested, 1 if refuted, 4 if inconclusive, and 3 if it
    cannot replay.
    """
    from butfor import evaluators
    from butfor.cli.explain import explain_match
    from butfor.cli.views.layout import joined, text
    from butfor.contract.jsontext import parse_json
    from butfor.replay.planning import CannotReplayError, plan_for

    named = {"memory": memory, "tool": tool, "document": document, "prompt": prompt, "model": model, "to": to}
    choice: dict[str, Any] = {name: given for name, given in named.items() if given is not None}
    if value is not None:
        choice["value"] = value
        with suppress(ValueError):
            choice["value"] = parse_json(value)
    if absent:
        choice["absent"] = True
    if unchanged and (choice or criteria):
        wrong_usage("--unchanged goes with no change and no criteria.")
    how: dict[str, Any] = {
        "replies": replies,
        "policy": policy,
        "live": live or (),
        "timeout": timeout,
    }
    with connect_with_agent(url) as client:
        runs = candidates(client, run)
        trace_id = runs[0]["trace_id"] if len(runs) == 1 else explain_match(client, run, [])[0]
        try:
            plan = plan_for(client, trace_id, **choice)
            if unchanged or not (choice or criteria or plan.root_cause):
                status = _once(client, plan, entry, how, as_json)
            else:
                how["criteria"] = [one for reference in criteria or () for one in evaluators.load(reference)]
                how |= {"repeats": repeats, "concurrency": concurrency, "release": release, "attach": attach}
                status = _both_ways(client, plan, entry, how, as_json)
        except CannotReplayError as error:
            show(joined(text("Cannot replay:", "bold yellow"), str(error), separator=" "), stderr=True)
            status = Status.ERROR
        except ValueError as error:
            fail(str(error))
    raise typer.Exit(status)


def _once(client: "Client", plan: "Plan", entry: str, how: dict[str, Any], as_json: bool) -> Status:
    from dataclasses import asdict

    from butfor.cli.views.replays import run_view
    from butfor.replay import load_entry, run_once
    from butfor.replay.trials import read_by

    with redirect_stdout(sys.stderr):
        how |= {"recorded_prompts_from": client, "build": read_by(client)}
        done = run_once(load_entry(entry), plan.recording, **how)
    if as_json:
        notes = [asdict(note) for note in done.notes]
        print_json(
            {
                "ending": done.ending,
                "reason": done.reason,
                "notes": notes,
                "trajectory": done.trajectory.to_json(),
            }
        )
    else:
        show(run_view(done))
    is_as_recorded = done.ending == "finished" or (done.ending == "raised" and plan.recording.error)
    return Status.DONE if is_as_recorded else Status.ERROR


def _both_ways(client: "Client", plan: "Plan", entry: str, how: dict[str, Any], as_json: bool) -> Status:
    from butfor.cli.views.layout import copyable, text
    from butfor.cli.views.replays import replay_view
    from butfor.client.replays import ReplayTrial
    from butfor.replay import but_for, load_entry

    def mark(trial: ReplayTrial) -> None:
        if sys.stderr.isatty():
            typer.echo(_MARKS[trial["outcome"]], nl=False, err=True)

    change = plan.required_change()
    recorded, changed = change.arms
    with redirect_stdout(sys.stderr):
        load_entry(entry)
    show(
        text(
            f"Replaying {plan.recording.trace_id} {recorded} and {changed}, {how['repeats']} times each.",
            "dim",
        ),
        stderr=True,
    )
    try:
        with redirect_stdout(sys.stderr):  # what the agent prints
            result = but_for(client, plan, entry, on_trial=mark, **how).replay
    finally:
        typer.echo(err=True)
    if as_json:
        print_json(result)
    else:
        page = [copyable(client.page_url(result["trace_id"], "explanation"))] if result["id"] else []
        show(replay_view(result), *page)
    return _STATUSES[result["verdict"]]
