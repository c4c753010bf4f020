"""`butfor forwarding`."""

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from butfor.cli.finding import point_at, read_moment
from butfor.cli.options import AsJson, Url, connect, fail, group_url

if TYPE_CHECKING:
    from butfor.client.forwarding import Backend, BackendSettings, Forwarding

forwarding = typer.Typer(invoke_without_command=True)

_ABOUT_ADDRESS = "Its OTLP address, such as https://otlp.example.com. /v1/traces is added."

Name = Annotated[str, typer.Argument(metavar="NAME", help="What the project calls the backend.")]
Protocol = Annotated[
    Literal["http", "grpc"] | None, typer.Option(case_sensitive=False, help="Default: http.")
]
Headers = Annotated[
    list[str] | None,
    typer.Option("--header", metavar="NAME=VALUE", help="Sent with each request. May be repeated."),
]
HeadersFromEnvironment = Annotated[
    list[str] | None,
    typer.Option(
        "--header-from-env",
        metavar="NAME=VARIABLE",
        help="Takes the value from a variable, which keeps a key out of the shell's history.",
    ),
]
RunFilter = Annotated[
    str | None, typer.Option("--filter", metavar="FILTER", help="Only the runs that match, each whole.")
]
Content = Annotated[
    Literal["stored", "masked", "none"] | None,
    typer.Option(case_sensitive=False, help="As stored (the default), with personal data masked, or none."),
]
Logs = Annotated[bool | None, typer.Option("--logs/--no-logs", help="Log records too. Default: yes.")]
MaxSpans = Annotated[
    int | None, typer.Option(metavar="N", min=1, help="Beyond it the oldest are skipped. Default: 5000000.")
]
MaxHours = Annotated[
    float | None, typer.Option(metavar="HOURS", help="How long it may be down or paused. Default: 72.")
]
Since = Annotated[
    str | None,
    typer.Option(
        metavar="WHEN", help="Send what arrived since: now, an age (2h, 7d) or a time (2026-03-14T09:30)."
    ),
]


def _pair(given: str, flag: str) -> tuple[str, str]:
    """As curl writes a header, or as OTEL_EXPORTER_OTLP_HEADERS does."""
    cut = min((place for mark in "=:" if (place := given.find(mark)) > 0), default=0)
    if not cut:
        fail(f"{flag} takes a header's name, an equals sign and then the rest.")
    return given[:cut], given[cut + 1 :].strip()


def _headers(written: list[str] | None, named: list[str] | None) -> dict[str, str] | None:
    headers = dict(_pair(given, "--header") for given in written or ())
    for name, variable in (_pair(given, "--header-from-env") for given in named or ()):
        if not (value := os.environ.get(variable)):
            fail(f"The variable for the header {name} is not set.")
        headers[name] = value
    return headers or None


def _settings(since: str | None, **values: Any) -> "BackendSettings":
    if since is not None:
        values["since"] = "now" if since.strip().lower() == "now" else read_moment(since)
    return cast("BackendSettings", {name: value for name, value in values.items() if value is not None})


def _apply(
    context: typer.Context, url: str | None, as_json: bool, change: Callable[["Forwarding"], "Backend"]
) -> None:
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.forwarding import backend_view
    from butfor.client import FilterError

    with connect(url or group_url(context)) as client:
        try:
            backend = change(client.forwarding)
        except FilterError as error:
            point_at(error, context.params["condition"].strip())
    if as_json:
        print_json(backend)
    else:
        show(backend_view(backend))


@forwarding.callback()
def list_backends(context: typer.Context, as_json: AsJson = False, url: Url = None) -> None:
    """List or change the OTLP backends that spans are passed on to.

    The list exits with status 1 if a backend is failing.
    """
    if context.invoked_subcommand:
        return
    from butfor.cli.terminal import print_json, show
    from butfor.cli.views.forwarding import backends_view

    with connect(url) as client:
        found = client.forwarding.all()
    if as_json:
        print_json(found)
    elif found["items"]:
        show(backends_view(found))
    else:
        show("Nothing is forwarded. `butfor forwarding add NAME ADDRESS` adds a backend.", stderr=True)
    if any(backend["state"] == "failing" for backend in found["items"]):
        raise typer.Exit(1)


@forwarding.command()
def add(
    context: typer.Context,
    name: Name,
    address: Annotated[str, typer.Argument(metavar="ADDRESS", help=_ABOUT_ADDRESS)],
    protocol: Protocol = None,
    headers: Headers = None,
    from_environment: HeadersFromEnvironment = None,
    condition: RunFilter = None,
    content: Content = None,
    logs: Logs = None,
    max_backlog_spans: MaxSpans = None,
    max_backlog_hours: MaxHours = None,
    since: Since = None,
    paused: Annotated[bool, typer.Option("--paused", help="Send nothing until it is resumed.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Forward to a backend what arrives from now on. An erasure does not reach what has been forwarded."""
    settings = _settings(
        since,
        protocol=protocol,
        headers=_headers(headers, from_environment),
        filter=condition,
        content=content,
        logs=logs,
        max_backlog_spans=max_backlog_spans,
        max_backlog_hours=max_backlog_hours,
        paused=paused,
    )
    _apply(context, url, as_json, lambda backends: backends.add(name, address, **settings))


@forwarding.command("set")
def change(
    context: typer.Context,
    name: Name,
    address: Annotated[str | None, typer.Option("--address", metavar="ADDRESS", help=_ABOUT_ADDRESS)] = None,
    protocol: Protocol = None,
    headers: Headers = None,
    from_environment: HeadersFromEnvironment = None,
    no_headers: Annotated[bool, typer.Option("--no-headers", help="Send none.")] = False,
    condition: RunFilter = None,
    content: Content = None,
    logs: Logs = None,
    max_backlog_spans: MaxSpans = None,
    max_backlog_hours: MaxHours = None,
    since: Since = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Change a backend. Headers replace all that it had.

    With --since it sends again from that time, and skips what still waits from before.
    """
    settings = _settings(
        since,
        protocol=protocol,
        headers=_headers(headers, from_environment) or ({} if no_headers else None),
        filter=condition,
        content=content,
        logs=logs,
        max_backlog_spans=max_backlog_spans,
        max_backlog_hours=max_backlog_hours,
    )
    if not (settings or address):
        fail("Say what to change. `butfor forwarding set --help` lists the options.")
    _apply(context, url, as_json, lambda backends: backends.change(name, url=address, **settings))


@forwarding.command()
def pause(context: typer.Context, name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Send nothing to a backend for now. Its backlog grows, up to its bounds."""
    _apply(context, url, as_json, lambda backends: backends.pause(name))


@forwarding.command()
def resume(context: typer.Context, name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Go on sending to a paused backend, or try a failing one again at once."""
    _apply(context, url, as_json, lambda backends: backends.resume(name))


@forwarding.command()
def test(context: typer.Context, name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Send a backend one made-up span. Exits with status 1 unless it accepts that."""
    from butfor.cli.terminal import plain, print_json

    with connect(url or group_url(context)) as client:
        result = client.forwarding.test(name)
    if as_json:
        print_json(result)
        raise typer.Exit(not result["accepted"])
    if not result["accepted"]:
        fail(result["message"])
    typer.echo(plain(f"{result['message']} Its trace id is {result['trace_id']}."))


@forwarding.command()
def remove(context: typer.Context, name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Stop forwarding to a backend. What waits for it is not sent."""
    from butfor.cli.terminal import plain, print_json

    with connect(url or group_url(context)) as client:
        client.forwarding.remove(name)
    if as_json:
        print_json({"name": name, "removed": True})
    else:
        typer.echo(plain(f"Nothing more is forwarded to {name}."))
