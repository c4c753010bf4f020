"""`butfor prompts usage` and `butfor prompts monitor`."""

from typing import Annotated, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import fail, wrong_usage
from butfor.cli.options import AsJson, Limit, RunFilter, Since, Until, Url
from butfor.cli.printing import show_list
from butfor.cli.terminal import print_json, show

Name = Annotated[str | None, typer.Argument(metavar="NAME", help="A prompt, as runs name it. Default: all.")]


def usage(
    name: Name = None,
    condition: RunFilter = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Show each version's runs, cost, latency, scores and incidents."""
    from butfor.cli.views.prompt_usage import usage_view, used_prompts

    with connect(url, condition) as client:
        if not name:
            used = client.prompt_usage.prompts(filter=condition, since=since, until=until)
            show_list(used, used_prompts, as_json, "No run names a prompt.")
            return
        found = client.prompt_usage.versions(name, filter=condition, since=since, until=until)
    if as_json:
        print_json(found)
    elif found["versions"]:
        show(*usage_view(found))
    else:
        among = " among those chosen" if condition or since or until else ""
        show(f"No run{among} names the prompt {name!r}.", stderr=True)


def monitor(
    name: Name = None,
    version: Annotated[str | None, typer.Option(metavar="N", help="Only this version of it.")] = None,
    sign: Annotated[
        Literal["injection", "secret", "system_prompt"] | None, typer.Option(help="Only hits of this sign.")
    ] = None,
    since: Since = None,
    until: Until = None,
    limit: Limit = 20,
    switch: Annotated[
        Literal["on", "off"] | None, typer.Option(help="Switch the project's monitor on or off.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List signs of injection and of leaks in model calls."""
    from butfor.cli.views.prompt_usage import monitor_view

    if switch and name:
        wrong_usage("The monitor is switched for the whole project. Leave out the prompt's name.")
    with connect(url) as client:
        if switch:
            client.prompt_usage.switch_monitor(switch == "on")
        summary = client.prompt_usage.monitor(name, version, since=since, until=until)
        if name and not summary["versions"] and not client.prompt_usage.versions(name)["versions"]:
            fail(f"No run names the prompt {name!r}. `butfor prompts usage` lists those that runs name.")
        hits = list(client.prompt_usage.hits(name, version, sign=sign, since=since, until=until, limit=limit))
    if as_json:
        print_json({**summary, "items": hits})
    else:
        show(*monitor_view(summary, [] if switch else hits))
