from collections.abc import Iterator

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import bullet, clipped, indented, joined, labelled, literal, section, text
from butfor.cli.views.runs import run_heading
from butfor.client.explanations import Action, Explanation, Finding, Statement, Write
from butfor.client.replies import Trace

_ORIGIN_STYLES = {"nowhere": "bold red", "unknown": "yellow"}


def explanation_view(trace: Trace, explanation: Explanation) -> Group:
    findings, writes = explanation["findings"], explanation["writes"]
    blamed = {finding["span_id"] for finding in findings}
    return Group(
        run_heading(trace),
        "",
        _account(explanation),
        section(
            "Causes, in order",
            *(_finding(number, finding, explanation) for number, finding in enumerate(findings, 1)),
        ),
        section("Actions", *map(_action, explanation["actions"])),
        section(
            "Writes, and where each argument came from",
            *(block for write in writes for block in _write(write, write["span_id"] in blamed)),
        ),
        section("Also noticed", *(bullet(remark["text"]) for remark in explanation["remarks"])),
        section("Not in the record", *(bullet(gap["message"]) for gap in explanation["evidence_gaps"])),
        section("Baseline", text(explanation["baseline_reason"])),
    )


def _account(explanation: Explanation) -> RenderableType:
    account = explanation["account"]
    verdict_style = "bold red" if explanation["root_cause"] else "green"
    return labelled(
        [
            ("Asked", _statement(account["asked"])),
            ("True now", _statement(account["true_now"])),
            ("Allowed by", _statement(account["allowed_by"])),
            ("User told", _statement(account["told"])),
            ("Went wrong", text(account["went_wrong"]["text"], verdict_style)),
        ],
        style="bold",
    )


def _statement(statement: Statement) -> Text:
    verified = text("(verified)", "green") if statement["verified"] else None
    claimed = text("(claimed)", "dim") if statement["evidence"] else None
    return joined(statement["text"], verified or claimed, separator=" ")


def _finding(number: int, finding: Finding, explanation: Explanation) -> RenderableType:
    title = joined(
        text(finding["category"].replace("_", " ").capitalize(), "yellow"),
        text("root cause", "bold red") if finding == explanation["root_cause"] else None,
        text(f"span {finding['span_id']}", "dim"),
    )
    evidence = (bullet(text(statement["text"], "dim")) for statement in finding["evidence"])
    return labelled([(f"{number}.", Group(title, text(finding["summary"]), *evidence))], gap=1)


def _action(action: Action) -> Text:
    state = text(action["final_state"], "green" if action["final_state"] == "confirmed" else "yellow")
    decisions = (
        joined(decision["outcome"], decision["approver"], separator=" by ")
        for decision in action["decisions"]
    )
    return joined(action["name"], state, *decisions)


def _write(write: Write, blamed: bool) -> Iterator[RenderableType]:
    yield joined(
        text(write["name"], "yellow" if blamed else "magenta"),
        None if write["status"] == "ok" else text(write["status"], "red"),
        text(f"span {write['span_id']}", "dim"),
    )
    rows = [
        (
            argument["path"],
            joined(
                clipped(literal(argument["value"]), limit=40),
                text(f"← {argument['description']}", _ORIGIN_STYLES.get(argument["origin"], "dim")),
                separator=" ",
            ),
        )
        for argument in write["arguments"]
    ]
    if rows:
        yield indented(labelled(rows, style=""))
