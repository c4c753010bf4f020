import shlex
from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.terminal import plain_lines
from butfor.cli.views.layout import Listing, bullet, copyable, indented, joined, labelled, section, text
from butfor.cli.views.units import age, count, dollars, duration, local_time
from butfor.client.agents import (
    AgentDetail,
    AgentList,
    DiffLine,
    Estimate,
    ListedPrice,
    Owner,
    Part,
    PartChange,
    ReleaseComparison,
    ReleaseOutcome,
)

_CONTEXT_LINES = 1
_SHOWN_RELEASES = 8
_LINES = {"same": ("  ", "dim"), "added": ("+ ", "green"), "removed": ("- ", "red")}
_VERDICTS = {"no_clear_difference": "no clear difference", "too_few": "too few to tell"}


def _release(release: str) -> str:
    return release or "(none)"


def _owner(owner: Owner | None) -> Text:
    return text(owner["name"]) if owner else text("unowned", "yellow")


def _lag(seconds: float) -> Iterator[Text]:
    if seconds:
        yield text(f"Runs that arrived in the last {seconds:,.0f} s are not counted yet.", "yellow")


def agent_list(found: AgentList) -> Iterator[RenderableType]:
    yield Listing(
        ["~Agent", "~Role", "~Within", "~Owner", "~Newest", ">Releases", ">Runs", "Last seen"],
        (
            [
                agent["name"],
                agent["role"] or "",
                ", ".join(agent["parents"]),
                _owner(agent["owner"]),
                _release(agent["releases"][0]["release"]),
                f"{len(agent['releases']):,}",
                f"{agent['runs']:,}",
                age(agent["last_seen_at"]),
            ]
            for agent in found["items"]
        ),
    )
    yield from _lag(found["lag_seconds"])


def _price(price: ListedPrice | None) -> str:
    return f"${price['input']:g} in, ${price['output']:g} out a million" if price else "no price"


def _about(part: Part) -> Text:
    notes = [f"{name.replace('_', ' ')} {', '.join(values)}" for name, values in part["facts"].items()]
    if part["type"] == "model" or part["price"]:
        notes.append(_price(part["price"]))
    if part["type"] == "tool_schema":
        notes.append(f"called in {part['called_runs']:,}")
    return joined(*notes)


def _versions(part: Part) -> str:
    versions = [one["version"] for one in part["versions"]]
    versions += [f"{part['more_versions']:,} more"] if part["more_versions"] else []
    return ", ".join(versions) or ("varies" if part["varies"] else "")


def agent_view(agent: AgentDetail) -> Iterator[RenderableType]:
    yield joined(
        text(agent["name"], "bold"), f"release {_release(agent['release'])}", count(agent["runs"], "run")
    )
    yield labelled(
        [
            ("Role", agent["role"]),
            ("Owner", _owner(agent["owner"])),
            ("Within", ", ".join(agent["parents"])),
            ("Sub-agents", ", ".join(agent["sub_agents"])),
            ("Seen", f"{local_time(agent['first_seen_at'])} to {local_time(agent['last_seen_at'])}"),
            ("Releases", ", ".join(_release(one["release"]) for one in agent["releases"][:_SHOWN_RELEASES])),
        ]
    )
    rows: list[list[Text | str]] = [
        [
            f"{part['type']}.{part['name']}",
            _versions(part),
            _owner(part["owner"]),
            f"{part['runs']:,}",
            age(part["last_seen_at"]),
            _about(part),
        ]
        for part in agent["parts"]
    ]
    yield ""
    headings = ["~Part", "~Version", "~Owner", ">Runs", "Last seen", "~About"]
    yield Listing(headings, rows) if rows else text("Its spans name no model, tool or artifact.", "dim")
    yield from _lag(agent["lag_seconds"])
    yield copyable(f"butfor runs {shlex.quote(agent['filter'])}")


def _diff(lines: list[DiffLine]) -> Iterator[Text]:
    for at, line in enumerate(lines):
        near = lines[max(at - _CONTEXT_LINES, 0) : at + _CONTEXT_LINES + 1]
        if any(one["change"] != "same" for one in near):
            sign, style = _LINES[line["change"]]
            yield Text(sign + plain_lines(line["text"]), style)


def _change(change: PartChange) -> RenderableType:
    heading = joined(text(f"{change['type']}.{change['name']}", "bold"), change["change"].replace("_", " "))
    diffs = () if change["details"] else (line for lines in change["diffs"] for line in _diff(lines))
    details = (bullet(f"{change['name']}: {detail}") for detail in change["details"])
    return Group(heading, indented(Group(text(change["summary"]), *details, *diffs)))


def _estimate(outcome: ReleaseOutcome, estimate: Estimate | None) -> str:
    def figure(value: float) -> str:
        if outcome["unit"] in ("usd", "ms"):
            return (dollars if outcome["unit"] == "usd" else duration)(max(value, 0))
        return f"{value:.1%}" if outcome["unit"] == "share" else f"{value:.3g}"

    if not estimate:
        return ""
    low, high = estimate["low"], estimate["high"]
    said = figure(estimate["value"]) + (
        "" if low is None or high is None else f" ({figure(low)} to {figure(high)})"
    )
    return said if estimate["count"] is None else f"{estimate['count']:,} of {estimate['runs']:,}, {said}"


def _verdict(outcome: ReleaseOutcome) -> Text:
    if unclear := _VERDICTS.get(outcome["verdict"]):
        return text(unclear, "dim")
    style = "green" if outcome["better"] == outcome["verdict"] else "bold red"
    return text(outcome["verdict"], style if outcome["better"] else "")


def comparison_view(found: ReleaseComparison) -> Iterator[RenderableType]:
    sides = found["before"], found["after"]
    before, after = (f"{_release(one['release'])} ({count(one['runs'], 'run')})" for one in sides)
    yield text(f"{found['agent']}, from {before} to {after}", "dim")
    yield text(found["summary"], "bold")
    unchanged = (
        [text(f"{count(found['unchanged'], 'part')} did not change.", "dim")] if found["unchanged"] else []
    )
    yield section("What changed", *map(_change, found["changes"]), *unchanged)
    rows: list[list[Text | str]] = [
        [one["name"], _estimate(one, one["before"]), _estimate(one, one["after"]), _verdict(one)]
        for one in found["outcomes"]
    ]
    yield ""
    yield Listing(["~Outcome", "Before", "After", "Verdict"], rows)
    yield section("Notes", *map(bullet, found["notes"]))
