from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.actions import action_view
from butfor.cli.views.layout import bullet, clipped, indented, joined, labelled, literal, section, text
from butfor.cli.views.replays import VERDICT_STYLES, brief
from butfor.cli.views.runs import run_heading
from butfor.cli.views.vouching import identities
from butfor.client.explanations import (
    ArgumentOrigin,
    Explanation,
    FailedEvaluation,
    Finding,
    Statement,
    Write,
)
from butfor.client.replies import Run, Trace

MOST_ALIKE = 10


def explanation_view(trace: Trace, explanation: Explanation, alike: list[Run]) -> Group:
    findings = explanation["findings"]
    blamed = {finding["span_id"] for finding in findings}
    is_withheld = any(gap["code"] == "content_withheld" for gap in explanation["evidence_gaps"])
    return Group(
        run_heading(trace),
        labelled(identities(trace)),
        "",
        _account(explanation),
        section("Who else was affected", *_others(trace, alike)),
        section(
            "Causal chain",
            *(_finding(number, finding, explanation) for number, finding in enumerate(findings, 1)),
        ),
        section("Replays", *map(brief, explanation["replays"])),
        section("Failed evaluations", *map(_failure, explanation["failed_evaluations"])),
        section(
            "Contributing factors", *(bullet(one["text"]) for one in explanation["contributing_factors"])
        ),
        section("Actions", *map(action_view, explanation["actions"])),
        section(
            "Writes, and where each argument came from", *_writes(explanation["writes"], blamed, is_withheld)
        ),
        section("Remarks", *(bullet(remark["text"]) for remark in explanation["remarks"])),
        section("Evidence gaps", *(bullet(gap["message"]) for gap in explanation["evidence_gaps"])),
        section("Compared with", text(explanation["baseline_reason"])),
    )


def _account(explanation: Explanation) -> RenderableType:
    account = explanation["account"]
    without_cause = "yellow" if explanation["failed_evaluations"] else "green"
    verdict_style = "bold red" if explanation["root_cause"] else without_cause
    return labelled(
        [
            ("Asked", _statement(account["asked"])),
            ("True now", _statement(account["true_now"])),
            ("Allowed by", _statement(account["allowed_by"])),
            ("User told", _statement(account["told"])),
            ("Went wrong", text(account["went_wrong"]["text"], verdict_style)),
            ("", text("Whatever is not marked verified is the agent's own claim.", "dim")),
        ],
        style="bold",
    )


def _others(trace: Trace, alike: list[Run]) -> Iterator[RenderableType]:
    """`alike` has a run of each task in the incident."""
    if not (cause := next((run["cause"] for run in alike if run["cause"]), None)):
        return
    if len(alike) == 1:
        yield text("No other task of this workflow had the same cause.")
        return
    others = [run for run in alike if run["trace_id"] != trace["trace_id"]]
    others = [run for run in others if not run["task_id"] or run["task_id"] != trace["task_id"]]
    names = [", ".join(run["keys"].values()) or run["user_id"] or run["trace_id"] for run in others]
    yield text(f"The same cause: {', '.join(names)}{', …' * (len(alike) == MOST_ALIKE)}")
    yield text(f"butfor runs incident={cause['incident_id']}", "dim")


def _statement(statement: Statement) -> Text:
    verified = text("(verified)", "green") if statement["verified"] else None
    partly = text("(partly verified)", "green") if statement["partly_verified"] else None
    return joined(statement["text"], verified, partly, separator=" ")


def _finding(number: int, finding: Finding, explanation: Explanation) -> RenderableType:
    title = joined(
        text(finding["category"].replace("_", " ").capitalize(), "yellow"),
        text("root cause", "bold red") if finding == explanation["root_cause"] else None,
        text(f"{verdict} by replay", VERDICT_STYLES[verdict])
        if (verdict := finding["replay_verdict"])
        else None,
        f"{finding['severity']} severity",
        finding["party"].replace("_", " "),
        text(f"span {finding['span_id']}", "dim"),
    )
    evidence = (bullet(text(statement["text"], "dim")) for statement in finding["evidence"])
    just_said = number == 1 and finding["summary"] == explanation["account"]["went_wrong"]["text"]
    summary = text(finding["headline"] if just_said else finding["summary"])
    return labelled([(f"{number}.", Group(title, summary, *evidence))], gap=1)


def _failure(failure: FailedEvaluation) -> RenderableType:
    title = joined(
        text(failure["evaluator"], "yellow"),
        failure["version"] and f"version {failure['version']}",
        f"the opinion of {failure['judge_model'] or 'a model'}" if failure["is_opinion"] else None,
        text(f"span {failure['span']['span_id']}", "dim"),
    )
    return Group(title, indented(text(failure["reason"]))) if failure["reason"] else title


def _writes(writes: list[Write], blamed: set[str], is_withheld: bool) -> Iterator[RenderableType]:
    previous = None
    for write in writes:
        status = f"blocked by {write['blocked_by']}" if write["blocked_by"] else write["status"]
        yield joined(
            text(write["name"], "yellow" if write["span_id"] in blamed else ""),
            None if status == "ok" else text(status, "red"),
            text(f"span {write['span_id']}", "dim"),
        )
        call = write["name"], [(argument["path"], argument["value"]) for argument in write["arguments"]]
        if write["arguments"]:
            is_repeated = call == previous and not is_withheld
            rows = (_argument(argument, is_withheld) for argument in write["arguments"])
            yield indented(
                text("the same arguments again", "dim") if is_repeated else labelled(rows, style="")
            )
        previous = call


def _argument(argument: ArgumentOrigin, is_withheld: bool) -> tuple[str, Text]:
    origin = text(f"← {argument['description']}", "dim")
    value = text("withheld", "dim") if is_withheld else clipped(literal(argument["value"]), limit=40)
    return argument["path"], joined(value, origin, separator=" ")
