from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType

from butfor.cli.terminal import plain
from butfor.cli.views.layout import Listing, indented, joined, labelled, section, text
from butfor.cli.views.units import age, count, dollars, duration
from butfor.client.prompt_usage import PromptHit, PromptMonitoring, UsageOfPrompt, UsedPrompt, VersionUsage

_UNREADABLE = (
    "Most model calls came without their messages, so nothing could be found in them. "
    "Butfor's SDK sends messages once `butfor.init` has a `content_purpose`."
)


def used_prompts(prompts: Sequence[UsedPrompt]) -> Listing:
    return Listing(
        ["~Prompt", ">Runs", ">Versions", "~Last used version", "Last run"],
        (
            [
                one["name"],
                f"{one['runs']:,}",
                f"{one['versions']:,}",
                one["last_version"],
                age(one["last_at"]),
            ]
            for one in prompts
        ),
    )


def _figures(usage: VersionUsage) -> list[str]:
    calls = usage["calls"]
    counts = usage["runs"], usage["failed"]["runs"], calls["count"], calls["failed"]
    each = None if calls["cost"] is None else calls["cost"] / calls["priced"]
    return [
        usage["version"],
        *(f"{number:,}" for number in (*counts, calls["input_tokens"] + calls["output_tokens"])),
        dollars(calls["cost"]),
        dollars(each),
        *("" if took is None else duration(took) for took in (calls["median_ms"], calls["p95_ms"])),
    ]


def _outcomes(usage: VersionUsage) -> Iterator[tuple[str, str]]:
    for scores in usage["scores"]:
        passed, failed, mean = scores["passed"]["runs"], scores["failed"]["runs"], scores["mean"]
        said = [f"{passed:,} of {passed + failed:,} passed"] if passed or failed else []
        said += [] if mean is None else [f"mean {mean:.3g}"]
        yield "Score", f"{scores['evaluator']}: {', '.join(said) or count(scores['scored']['runs'], 'run')}"
    good, bad = usage["rated_good"]["runs"], usage["rated_bad"]["runs"]
    if good or bad:
        yield "Rated", f"{good:,} good, {bad:,} bad"
    for incident in usage["incidents"]:
        yield "Incident", f"{incident['headline']} ({count(incident['runs'], 'run')}, {incident['id']})"
    if unpriced := usage["calls"]["unpriced"]:
        yield "Cost", f"leaves out {count(unpriced, 'call')} with no price"
    if not usage["calls"]["count"]:
        yield "Calls", "No model call carries this version; only other spans do."
    yield "Filter", usage["filter"]


def usage_view(usage: UsageOfPrompt) -> Iterator[RenderableType]:
    headings = ">Runs", ">Failed", ">Calls", ">Errors", ">Tokens", ">Cost", ">A call", ">Median", ">p95"
    yield Listing(["~Version", *headings], map(_figures, usage["versions"]))
    for one in usage["versions"]:
        yield section(f"Version {one['version']}", labelled(_outcomes(one)))
    if left_out := usage["versions_left_out"]:
        yield text(f"Left out: {count(left_out, 'earlier version')}. Choose a shorter period.", "yellow")
    if usage["lag_seconds"]:
        yield text("The latest runs are not all counted or explained yet.", "dim")


def _hit(hit: PromptHit) -> Group:
    versions = (f"{name} {version}" for name, version in hit["prompts"].items())
    lines = [joined(text(hit["trace_id"], "cyan"), f"span {hit['span_id']}")]
    if excerpt := hit["excerpt"]:
        quoted = text(excerpt["before"] + excerpt["found"] + excerpt["after"])
        quoted.highlight_words([plain(excerpt["found"])] if excerpt["found"] else [], "bold yellow")
        lines.insert(0, quoted)
    return Group("", joined(text(hit["summary"], "bold"), *versions, age(hit["at"])), indented(Group(*lines)))


def monitor_view(summary: PromptMonitoring, hits: Sequence[PromptHit]) -> Iterator[RenderableType]:
    counts, read, empty = summary["hits"], summary["spans_read"], summary["spans_without_content"]
    covered = None if read is None else f"{count(read, 'span')} of model calls, {empty:,} without content"
    lag = summary["lag_seconds"]
    yield labelled(
        [
            ("Monitor", "on" if summary["enabled"] else text("off", "yellow")),
            ("Read", covered),
            ("Unread", text(f"what arrived in the last {duration(1000 * lag)}", "yellow") if lag else None),
            ("Injection", f"{counts['injection']:,}"),
            ("Secrets", f"{counts['secret']:,}"),
            ("System prompt", f"{counts['system_prompt']:,}"),
        ]
    )
    if read and 2 * (empty or 0) > read:
        yield text(_UNREADABLE, "yellow")
    yield from map(_hit, hits)
