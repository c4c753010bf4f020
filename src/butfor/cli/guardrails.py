"""`butfor guardrails`."""

from typing import Annotated, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.groups import group
from butfor.cli.guardrail_trials import try_guardrail
from butfor.cli.options import AsJson, Limit, RunFilter, Since, Until, Url
from butfor.cli.printing import show_list
from butfor.cli.terminal import print_json, show

guardrails = group("See what guardrails did, and try one on past runs.")

_NONE_YET = "No guardrail has run. Attach one with `@butfor.tool(guardrails=[...])`, or try `butfor demo`."


@guardrails.command("list")
def list_guardrails(
    condition: RunFilter = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Sum up what each version of each guardrail did."""
    from butfor.cli.views.guardrails import guardrail_list

    with connect(url, condition) as client:
        found = client.guardrails.all(condition, since=since, until=until)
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
    name: Annotated[str | None, typer.Argument(metavar="NAME", help="A guardrail. Default: all.")] = None,
    version: Annotated[
        str | None, typer.Option("--version", metavar="VERSION", help="Only this version.")
    ] = None,
    verdict: Annotated[
        Literal["pass", "fail", "error", "unknown"] | None, typer.Option(help="Only where it found this.")
    ] = None,
    enforced: Annotated[
        Literal["block", "validate", "filter", "escalate", "none", "unknown"] | None,
        typer.Option(help="Only where it did this."),
    ] = None,
    mode: Annotated[
        Literal["enforcing", "shadow", "unknown"] | None, typer.Option(help="Only in this mode.")
    ] = None,
    condition: RunFilter = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 20,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List each time that a guardrail ran, the newest run first."""
    from butfor.cli.views.guardrails import activation_list

    with connect(url, condition) as client:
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
    show_list(found, activation_list, as_json, "No activation matches.", limit)


guardrails.command("try")(try_guardrail)
