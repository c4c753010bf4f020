"""Scores, evaluators and rules in a terminal."""

import difflib
import json
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich.console import Group
from rich.table import Table
from rich.text import Text

from butfor.cli.terminal import plain_lines
from butfor.cli.views.layout import Listing, body, joined, labelled, section, text
from butfor.cli.views.units import age, dollars, local_time

if TYPE_CHECKING:
    from butfor.client.evaluators import Evaluator
    from butfor.client.rules import Rule
    from butfor.client.scores import ClaimedScore, RunScores, Score, ScoreSummary, Trial, TrialResult

_OUTCOME_STYLES = {"pass": "green", "fail": "bold red", "unscored": "yellow"}
_CHANGE_STYLES = {"+": "green", "-": "red", "@": "dim"}


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:,.4f}".rstrip("0").rstrip(".")


def _versioned(name: str, version: object) -> str:
    return f"{name}@{version}" if version else name


def _outcome(said: "Score | TrialResult") -> Text:
    word = "could not score" if said["outcome"] == "unscored" else said["outcome"]
    repeats_the_verdict = (said["outcome"], said["value"]) in (("pass", 1), ("fail", 0))
    value = "" if repeats_the_verdict else _number(said["value"])
    return joined(text(word, _OUTCOME_STYLES.get(said["outcome"], "")), value, said["label"], separator=" ")


def _reason(said: "Score | TrialResult", judge_model: str | None) -> tuple[str, str | None]:
    return "Opinion" if judge_model and said["outcome"] != "unscored" else "Reason", said["reason"]


def score_list(scores: Iterable["Score"]) -> Listing:
    def row(score: "Score") -> list[Text | str]:
        kind, reason = _reason(score, score["judge_model"])
        return [
            *(age(score["created_at"]), score["trace_id"]),
            _versioned(score["evaluator"], score["evaluator_version"]),
            joined(_outcome(score), "" if score["standing"] == "stands" else "(earlier)", separator=" "),
            f"Opinion: {reason}" if reason and kind == "Opinion" else reason or "",
        ]

    return Listing(["When", "Run", "Evaluator", "Outcome", "~Reason"], map(row, scores))


def score_record(score: "Score", is_outdated: bool = False) -> Group:
    facts = [
        ("Outcome", _outcome(score)),
        _reason(score, score["judge_model"]),
        ("Of", f"the {score['target']}, at span {score['span_id']} of trace {score['trace_id']}"),
        ("Outdated", "The run has changed since it was judged." if is_outdated else None),
        ("Cites", " ".join(score["cited"])),
        ("Release", score["release"]),
        ("Model", joined(score["judge_model"], dollars(score["cost"]))),
        ("Score", f"{score['id']}, by a {score['source']}, {local_time(score['created_at'])}"),
    ]
    return Group(
        text(_versioned(score["evaluator"], score["evaluator_version"]), "bold"), labelled(facts), ""
    )


def _claimed_list(claims: Iterable["ClaimedScore"]) -> Listing:
    rows = (
        [one["name"], _number(one["value"]), one["label"] or "", one["span_id"], one["explanation"] or ""]
        for one in claims
    )
    return Listing(["Name", ">Value", "Label", "Span", "~Explanation"], rows)


def run_scores(found: "RunScores") -> Group:
    standing = [
        score_record(score, score["id"] in found["outdated"])
        for score in found["scores"]
        if score["standing"] == "stands"
    ]
    claims = [_claimed_list(found["claimed"])] if found["claimed"] else []
    return Group(
        Group(*standing) if standing else "The run has no scores.",
        section("Claimed by the run itself", *claims),
    )


def summary_list(summaries: list["ScoreSummary"]) -> Listing:
    by_release = any(one["release"] is not None for one in summaries)
    rows = (
        [
            *(_versioned(one["evaluator"], one["evaluator_version"]), one["source"]),
            *[one["release"] or ""] * by_release,
            "" if one["pass_rate"] is None else f"{one['pass_rate']:.1%}",
            _number(one["mean"]),
            *(f"{number:,}" for number in (one["passed"], one["failed"], one["scored"], one["unscored"])),
            dollars(one["cost"]),
        ]
        for one in summaries
    )
    figures = [">Pass rate", ">Mean", ">Passed", ">Failed", ">No verdict", ">Could not score", ">Cost"]
    return Listing(["Evaluator", "Source", *["Release"] * by_release, *figures], rows)


def trial_record(trial: "Trial") -> Table:
    result = trial["result"]
    return labelled(
        [
            ("Evaluator", _versioned(trial["evaluator"] or "", trial["version"])),
            ("Outcome", _outcome(result)),
            _reason(result, trial["judge_model"]),
            ("Span", result["span_id"]),
            ("Model", joined(trial["judge_model"], dollars(trial["cost"]))),
        ]
    )


def evaluator_list(evaluators: Iterable["Evaluator"]) -> Listing:
    rows = (
        [
            one["name"] + " (archived)" * one["archived"],
            *(str(one["version"]), one["type"], age(one["created_at"]), one["description"] or ""),
        ]
        for one in evaluators
    )
    return Listing(["Name", ">Version", "Type", "Saved", "~Description"], rows)


def evaluator_record(evaluator: "Evaluator") -> Table:
    return labelled(
        [
            ("Evaluator", evaluator["name"] + " (archived)" * evaluator["archived"]),
            ("Version", f"{evaluator['version']} of {evaluator['latest_version']}"),
            ("Saved", local_time(evaluator["created_at"])),
            ("Description", evaluator["description"]),
            ("Spec", body(evaluator["spec"]) if evaluator["spec"] else "Withheld from you"),
        ]
    )


def _lines(evaluator: "Evaluator") -> list[str]:
    """A rubric is compared line by line."""
    spec = json.dumps(evaluator["spec"], ensure_ascii=False, indent=2, sort_keys=True)
    return plain_lines(spec).replace("\\n", "\\n\n    ").splitlines()


def difference(before: "Evaluator", after: "Evaluator") -> Group:
    old, new = (_versioned(one["name"], one["version"]) for one in (before, after))
    lines = difflib.unified_diff(_lines(before), _lines(after), old, new, lineterm="")
    styled = [Text(line, _CHANGE_STYLES.get(line[0], "")) for line in lines]
    return Group(*styled or [text("They are the same.")])


def progress(rule: "Rule") -> str:
    figures = rule["progress"]
    counts = {
        "passed": figures["passed"],
        "failed": figures["failed"],
        "with no verdict": figures["scored"],
        "could not be scored": figures["unscored"],
        "scored before": figures["known"],
        "waiting for a judge": figures["waiting"],
    }
    seen = [] if figures["total"] is None else [f"{figures['seen']:,} of {figures['total']:,} runs"]
    told = [f"{number:,} {what}" for what, number in counts.items() if number]
    lag = figures["lag_seconds"]
    behind = [] if lag is None else [f"{math.ceil(lag):,} s behind" if lag else "up to date"]
    return ", ".join([*([*seen, *told] or ["no scores yet"]), *behind])


def rule_list(rules: Iterable["Rule"]) -> Listing:
    rows = ([one["id"], one["name"], one["kind"], one["state"], progress(one)] for one in rules)
    return Listing(["Id", "~Name", "On", "State", "~Progress"], rows)


def rule_record(rule: "Rule") -> Table:
    since, until = (local_time(when) if when else "the start" for when in (rule["since"], rule["until"]))
    retry = (
        rule["progress"]["retryable"] and f"`butfor scores retry --rule {rule['id']}` asks the judge again."
    )
    return labelled(
        [
            ("Rule", f"{rule['name']} ({rule['id']})"),
            ("Evaluators", ", ".join(rule["evaluators"])),
            ("On", "live traffic" if rule["kind"] == "live" else f"history, from {since} to {until}"),
            ("Filter", rule["filter"]),
            ("Rate", f"{rule['rate'] * 100:g}%"),
            ("State", rule["state"]),
            ("Progress", progress(rule)),
            ("Next", retry or None),
        ]
    )
