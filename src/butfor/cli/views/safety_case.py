from rich.console import Group, RenderableType

from butfor.cli.views.guardrails import figures, guardrail_entries
from butfor.cli.views.layout import bullet, copyable, indented, joined, labelled, section, text
from butfor.cli.views.units import count, local_time
from butfor.client.safety_cases import SafetyCase, SafetyClaim, ToolWrites

_TRAILING = "The newest evidence may not be counted yet."
STATES = {
    "supported": ("supported", "green"),
    "partial": ("partly supported", "yellow"),
    "contradicted": ("contradicted", "bold red"),
    "unsupported": ("unsupported", "yellow"),
}


def _claim(claim: SafetyClaim) -> Group:
    heading = joined(
        text(*STATES[claim["state"]]), text(claim["statement"], "bold"), text(claim["id"], "dim")
    )
    evidence = [figures(claim["evidence"], with_unit=True)] if claim["evidence"] else []
    return Group(heading, indented(Group(text(claim["reason"]), *evidence)))


def _tool(row: ToolWrites) -> Group:
    facts = labelled(
        [
            ("Guardrails", figures(row["guardrails"])),
            ("Decisions", figures(row["decisions"])),
            ("Final states", figures(row["final_states"])),
            ("Not sent", figures(row["not_sent"])),
        ]
    )
    return Group(joined(text(row["tool"], "bold"), f"{row['sent']['count']:,} sent"), indented(facts))


def _evaluations(case: SafetyCase) -> list[RenderableType]:
    of_runs = [(row["evaluator"], figures(row["outcomes"], with_unit=True)) for row in case["evaluations"]]
    of_cases = [
        (
            row["name"],
            text(f"{count(row['passed'], 'case')} passed, {row['failed']:,} failed, in an experiment"),
        )
        for row in case["experiments"]
    ]
    return [labelled(of_runs + of_cases)] if of_runs or of_cases else []


def case_view(case: SafetyCase) -> Group:
    totals, ledger = case["totals"], case["ledger"]
    release = f"release {case['release']}" if case["release"] else "every release"
    since = f"from {local_time(case['since'])} " if case["since"] else ""
    writes = figures(
        (totals["sent"], totals["guarded"], totals["unguarded"], totals["blocked"], totals["ran_anyway"])
    )
    incidents = (
        bullet(joined(row["severity"], row["headline"], count(row["runs"]["count"], "run")))
        for row in case["incidents"]
    )
    gaps = (
        bullet(joined(figures(gap["figures"], True), gap["message"], separator=": ")) for gap in case["gaps"]
    )
    return Group(
        joined(
            text(f"Safety case for {case['agent']}", "bold"),
            release,
            f"{since}until {local_time(case['until'])}",
        ),
        joined(case["summary"], None if case["is_current"] else text(_TRAILING, "yellow"), separator=" "),
        labelled([("Runs", f"{totals['runs']['count']:,}"), ("Writes", writes or "none")]),
        section("Claims", *map(_claim, case["claims"])),
        section("Writes", *map(_tool, case["writes"])),
        section("Guardrails", *guardrail_entries(case["guardrails"])),
        section("Evaluations", *_evaluations(case)),
        section("Open incidents", *incidents),
        section("Drift from the manifest", *(bullet(figures([one], True)) for one in case["drift"])),
        section("Gaps in the evidence", *gaps),
        *(
            ("", text("Ledger checkpoint", "bold"), copyable(ledger["checkpoint"].rstrip(), ""))
            if ledger
            else ()
        ),
        "",
        text("On its page, each figure opens its runs:", "dim"),
        copyable(case["url"]),
    )
