"""`butfor forwarding`."""

import os
from typing import TYPE_CHECKING, Annotated, Any, Literal, cast

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import check_failed, end_check, fail, wrong_usage
from butfor.cli.groups import group
from butfor.cli.options import AsJson, Url
from butfor.cli.printing import say, show_reply
from butfor.cli.terminal import plain, print_json, show
from butfor.cli.values import past

if TYPE_CHECKING:
    from butfor.client.forwarding import Backend, BackendSettings

forwarding = group("Pass spans on to other OTLP backends.")

_ABOUT_ADDRESS = "Its OTLP address, such as https://otlp.example.com. /v1/traces is added."

Name = Annotated[str, typer.Argument(metavar="NAME", help="What the project calls the backend.")]
Protocol = Annotated[
    Literal["http", "grpc"] | None,
    typer.Option(case_sensitive=False, help="How spans are sent. Default: http."),
]
Headers = Annotated[
    list[str] | None,
    typer.Option("--header", metavar="NAME=VALUE", help="A header for each request. Repeatable."),
]
HeadersFromEnvironment = Annotated[
    list[str] | None,
    typer.Option(
        "--header-from-env",
        metavar="NAME=VARIABLE",
        help="A header whose value is in a variable, and so not in the shell's history. Repeatable.",
    ),
]
WholeRuns = Annotated[
    str | None, typer.Option("--filter", metavar="FILTER", help="Only the runs that match, each whole.")
]
Content = Annotated[
    Literal["stored", "masked", "none"] | None,
    typer.Option(
        case_sensitive=False,
        help="Send content as stored, with personal data masked, or not at all. Default: stored.",
    ),
]
Logs = Annotated[bool | None, typer.Option("--logs/--no-logs", help="Log records too. Default: yes.")]
MaxSpans = Annotated[
    int | None,
    typer.Option(
        metavar="N", min=1, help="Beyond this many waiting spans the oldest are skipped. Default: 5000000."
    ),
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
        wrong_usage(f"{flag} takes a header's name, an equals sign and then the rest.")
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
        values["since"] = "now" if since.strip().lower() == "now" else past(since)
    return cast("BackendSettings", {name: value for name, value in values.items() if value is not None})


def _print(backend: "Backend", as_json: bool) -> None:
    from butfor.cli.views.forwarding import backend_view

    show_reply(backend, backend_view, as_json)


@forwarding.command("list")
def list_backends(as_json: AsJson = False, url: Url = None) -> None:
    """List the backends. Exits with 1 if one is failing."""
    from butfor.cli.views.forwarding import backends_view

    with connect(url) as client:
        found = client.forwarding.all()
    if as_json:
        print_json(found)
    elif found["items"]:
        show(backends_view(found))
    else:
        show("Nothing is forwarded. `butfor forwarding add NAME ADDRESS` adds a backend.", stderr=True)
    end_check(failed=any(backend["state"] == "failing" for backend in found["items"]))


@forwarding.command()
def add(
    name: Name,
    address: Annotated[str, typer.Argument(metavar="ADDRESS", help=_ABOUT_ADDRESS)],
    protocol: Protocol = None,
    headers: Headers = None,
    from_environment: HeadersFromEnvironment = None,
    condition: WholeRuns = None,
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
    with connect(url, condition and condition.strip()) as client:
        _print(client.forwarding.add(name, address, **settings), as_json)


@forwarding.command()
def change(
    name: Name,
    address: Annotated[str | None, typer.Option("--address", metavar="ADDRESS", help=_ABOUT_ADDRESS)] = None,
    protocol: Protocol = None,
    headers: Headers = None,
    from_environment: HeadersFromEnvironment = None,
    no_headers: Annotated[bool, typer.Option("--no-headers", help="Send no headers.")] = False,
    condition: WholeRuns = None,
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
        wrong_usage("Say what to change. `butfor forwarding change --help` lists the options.")
    with connect(url, condition and condition.strip()) as client:
        _print(client.forwarding.change(name, url=address, **settings), as_json)


@forwarding.command()
def pause(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Send nothing to a backend for now. Its backlog grows, up to its bounds."""
    with connect(url) as client:
        _print(client.forwarding.pause(name), as_json)


@forwarding.command()
def resume(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Go on sending to a paused backend, or try a failing one again at once."""
    with connect(url) as client:
        _print(client.forwarding.resume(name), as_json)


@forwarding.command()
def test(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Send a backend one made-up span. Exits with 1 unless it accepts that."""

    with connect(url) as client:
        result = client.forwarding.test(name)
    if as_json:
        print_json(result)
        end_check(failed=not result["accepted"])
    if not result["accepted"]:
        check_failed(result["message"])
    typer.echo(plain(f"{result['message']} Its trace id is {result['trace_id']}."))


@forwarding.command()
def remove(name: Name, as_json: AsJson = False, url: Url = None) -> None:
    """Stop forwarding to a backend. What waits for it is not sent."""

    with connect(url) as client:
        client.forwarding.remove(name)
    say({"name": name, "removed": True}, f"Nothing more is forwarded to {name}.", as_json)
