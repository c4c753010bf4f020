"""Addresses of pages."""

from collections.abc import Sequence
from urllib.parse import quote, urlencode

from butfor.server.alerts.rows import Facts
from butfor.server.model.time import moment

RUNS = "Its runs"
CALIBRATION = "The judge's calibration"

_LINKED_RUNS = 3


def page(path: str, **query: str) -> str:
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given, quote_via=quote)}" if given else path


def runs_page(filter: str, since_ns: int | None = None, until_ns: int | None = None) -> dict[str, str]:
    since, until = (f"{moment(ns):%Y-%m-%dT%H:%M:%SZ}" if ns else "" for ns in (since_ns, until_ns))
    return {RUNS: page("/runs", filter=filter, since=since, until=until)}


def evidence(facts: Facts, trace_ids: Sequence[str], *, with_content: bool) -> dict[str, str]:
    """By label, the most telling first."""
    pages = facts.pages
    if facts.has_filter and not with_content:
        pages = {label: address for label, address in pages.items() if label != RUNS}
    runs = {f"Run {one[:8]}": f"/runs/{one}/explanation" for one in trace_ids[:_LINKED_RUNS]}
    incident = {"The incident": f"/incidents/{id}"} if (id := facts.labels.get("incident")) else {}
    return runs | incident | pages


def absolute(origin: str, project: str, address: str) -> str:
    return f"{origin}{address}{'&' if '?' in address else '?'}project={quote(project)}"
