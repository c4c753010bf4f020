"""`butfor playground`."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import Status, fail, wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url, limit_option
from butfor.cli.printing import show_list, show_reply, warn
from butfor.cli.prompt_arguments import Values, Variables, given_values, name_and_version, named_file
from butfor.cli.terminal import console, print_json, show

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.judges import ProviderModel
    from butfor.client.playground import Batch, BatchOptions, PlaygroundEvent

playground = group("Run a prompt on the server's models.")

Prompt = Annotated[
    str | None,
    typer.Argument(
        metavar="NAME[@VERSION]|FILE", help="A stored prompt, by default its latest, or its file."
    ),
]
Text = Annotated[str | None, typer.Option("--text", metavar="TEMPLATE", help="Run this text instead.")]
Call = Annotated[
    str | None, typer.Option("--call", metavar="TRACE:SPAN", help="Run a recorded model call instead.")
]
Models = Annotated[
    list[str] | None,
    typer.Option(
        "--model",
        "-m",
        metavar="[PROVIDER:]MODEL",
        help="The model. Repeatable, to compare. Default: the prompt's own, or else the server's first.",
    ),
]

_NONE_CONFIGURED = "Start the server with BUTFOR_PROVIDER_URL and BUTFOR_PROVIDER_MODELS."


def _prompt(client: "Client", reference: str | None, text: str | None, call: str | None) -> dict[str, Any]:
    """Its content, and a `name` for experiments."""
    if [reference, text, call].count(None) != 2:
        wrong_usage("Give one of a prompt's name or file, --text and --call.")
    if text is not None:
        return {"text": text, "name": "Playground"}
    if call is not None:
        trace_id, _, span_id = call.partition(":")
        if not (trace_id and span_id):
            wrong_usage(
                "--call takes a trace's id and a span's, with a colon between. `butfor show` shows them."
            )
        recorded = client.playground.recorded_call(trace_id, span_id)
        if not (recorded["messages"] or recorded["text"]):
            fail(" ".join(recorded["gaps"]))
        warn(*recorded["gaps"])
        return {**recorded, "name": "Playground"}
    if local := named_file(reference or ""):
        return local.file.template.to_json() | {"name": local.name}
    version = client.prompts.version(*name_and_version(reference or ""))
    return {**version, "name": f"{version['name']}@{version['version']}"}


def _without_additions(client: "Client", prompt: dict[str, Any]) -> dict[str, Any]:
    """What the application added to a recorded call's prompt belongs to that call, and to no other case."""
    if not prompt.get("additions"):
        return prompt
    stored = client.prompts.version(prompt["prompt_name"], prompt["prompt_version"])
    return prompt | {"text": stored["text"], "messages": stored["messages"]}


def _models(client: "Client", names: list[str] | None, own: str | None) -> list["ProviderModel"]:
    if not (offered := client.playground.models()):
        fail(f"The server has no models. {_NONE_CONFIGURED}")
    by_name = {name: one for one in reversed(offered) for name in (one["model"], _full_name(one))}
    wanted = names or [own or offered[0]["model"]]
    if unknown := [name for name in wanted if name not in by_name]:
        choice = ", ".join(one["model"] for one in offered)
        fail(f"The server offers no model “{unknown[0]}”. Choose with --model among: {choice}.")
    return list({_full_name(by_name[name]): by_name[name] for name in wanted}.values())


def _full_name(model: "ProviderModel") -> str:
    return f"{model['provider']}:{model['model']}"


@playground.command()
def models(as_json: AsJson = False, url: Url = None) -> None:
    """List the models that the server offers. The first is the default."""
    from butfor.cli.views.judges import models_view

    with connect(url) as client:
        show_list(client.playground.models(), models_view, as_json, f"None. {_NONE_CONFIGURED}")


@playground.command()
def run(
    reference: Prompt = None,
    text: Text = None,
    call: Call = None,
    model: Models = None,
    var: Variables = None,
    values: Values = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Run a prompt on each model in turn, and print the answers as they come. Exits with 3 if any fails."""
    from butfor.cli.views.playground import print_stream

    given = given_values(var or [], values)
    endings: list[PlaygroundEvent] = []
    with connect(url) as client:
        prompt = _prompt(client, reference, text, call)
        chosen = _models(client, model, prompt.get("model"))
        for one in chosen:
            events = client.playground.stream(prompt, one, variables=given)
            heading = one["model"] if len(chosen) > 1 else None
            endings.append(list(events)[-1] if as_json else print_stream(events, heading))
    if as_json:
        print_json(endings)
    if any(ending["type"] == "error" for ending in endings):
        raise typer.Exit(Status.ERROR)


@playground.command()
def batch(
    dataset: Annotated[
        str, typer.Option(metavar="NAME[@VERSION]", help="The dataset whose cases fill the variables.")
    ],
    reference: Prompt = None,
    text: Text = None,
    call: Call = None,
    model: Models = None,
    evaluator: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME[@VERSION]", help="A saved evaluator or judge. Repeatable."),
    ] = None,
    limit: Annotated[int | None, limit_option("Only the first N cases.")] = None,
    var: Variables = None,
    values: Values = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say how many calls it would make.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Run a prompt over a dataset, as an experiment for each model. Exits with 3 if one is cut short."""
    from butfor.cli.views.playground import batch_view, plan_line

    given = given_values(var or [], values)
    with connect(url) as client:
        prompt = _without_additions(client, _prompt(client, reference, text, call))
        chosen = _models(client, model, prompt.get("model"))
        options: BatchOptions = {"evaluators": evaluator or [], "variables": given, "limit": limit}
        plan = client.playground.preview_batch(prompt, dataset, chosen, **options)
        if plan["problem"]:
            fail(plan["problem"])
        warn(*plan["warnings"])
        if dry_run:
            return show_reply(plan, plan_line, as_json)
        show(plan_line(plan), stderr=True)
        options["name"] = prompt["name"]
        ended = _followed(client, client.playground.start_batch(prompt, dataset, chosen, **options))
        print_json(ended) if as_json else show(batch_view(ended, client.experiments.page_url))
    if ended["status"] == "stopped" or any(part["problem"] for part in ended["parts"]):
        raise typer.Exit(Status.ERROR)
    return None


def _followed(client: "Client", started: "Batch") -> "Batch":
    """Ctrl-C stops the batch on the server too."""
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(
        *columns, console=console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task("Running")

        def advance(batch: "Batch") -> None:
            kept = [part["experiment"] for part in batch["parts"] if part["experiment"]]
            done, total = sum(one["runs"] for one in kept), sum(one["setup"]["cases"] for one in kept)
            bar.update(task, completed=done, total=total)

        try:
            return client.playground.wait(started["id"], progress=advance)
        except KeyboardInterrupt:
            client.playground.stop_batch(started["id"])
            return client.playground.wait(started["id"], progress=advance)
