"""`butfor guardrails`."""

from typing import Annotated, Literal

import typer

from butfor.cli.finding import Since, Until, point_at
from butfor.cli.guardrail_trials import try_guardrail
from butfor.cli.options import AsJson, Url, connect

guardrails = typer.Typer(help="See what guardrails did, and try one on past runs.", no_args_is_help=True)

_NONE_YET = "No guardrail has run. Attach one with `@butfor.tool(guardrails=[...])`, or try `butfor demo`."

RunFilter = Annotated[
    str | None,
    typer.Option("--filter", metavar="FILTER", help="Only in these runs, as `butfor runs` takes it."),
]


@guardrails.command("list")
def list_guardrails(
    condition: RunFilter = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Sum up what each version of each guardrail did."""
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.guardrails import guardrail_list
    from butfor.client import FilterError

    with connect(url) as client:
        try:
            found = client.guardrails.list(condition, since=since, until=until)
        except FilterError as error:
            point_at(error, condition or "")
    if as_json:
        print_json(found)
        return
    if found["items"]:
        show(guardrail_list(found["items"]))
    elif not found["lag_seconds"]:
        show("No guardrail ran in these runs." if condition or since or until else _NONE_YET, stderr=True)
    if found["omitted"]:
        show(f"{found['omitted']:,} less active versions are left out. Narrow it with --filter.", stderr=True)
    if found["lag_seconds"]:
        show("The newest runs are not counted yet. Ask again in a few seconds.", stderr=True)


@guardrails.command()
def activations(
    name: Annotated[str | None, typer.Argument(help="A guardrail. Default: all.")] = None,
    version: Annotated[str | None, typer.Option(help="Only this version.")] = None,
    verdict: Annotated[
        Literal["pass", "fail", "error", "unknown"] | None, typer.Option(help="What it found.")
    ] = None,
    enforced: Annotated[
        Literal["block", "validate", "filter", "escalate", "none", "unknown"] | None,
        typer.Option(help="What it did."),
    ] = None,
    mode: Annotated[Literal["enforcing", "shadow", "unknown"] | None, typer.Option(help="Its mode.")] = None,
    condition: RunFilter = None,
    since: Since = None,
    until: Until = None,
    limit: Annotated[int, typer.Option("--limit", "-n", min=1, metavar="N", help="The most to list.")] = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List each time that a guardrail ran, the newest run first."""
    from butfor.cli.listing import show_list
    from butfor.cli.terminal import show
    from butfor.cli.views.guardrails import activation_list
    from butfor.client import FilterError

    with connect(url) as client:
        try:
            found = list(
                client.guardrails.activations(
                    name,
                    version=version,
                    verdict=verdict,
                    enforced=enforced,
                    mode=mode,
                    filter=condition,
                    since=since,
                    until=until,
                    limit=limit + 1,
                )
            )
        except FilterError as error:
            point_at(error, condition or "")
    show_list(found[:limit], activation_list, as_json, "No activation matches.")
    if len(found) > limit:
        show("There are more. Raise --limit to see them.", stderr=True)


guardrails.command("try")(try_guardrail)
