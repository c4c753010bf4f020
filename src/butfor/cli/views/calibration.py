"""Judges beside people's labels."""

from rich.console import Group

from butfor.cli.views.layout import Listing, body, copyable, indented, joined, labelled, section, text
from butfor.cli.views.units import age, count
from butfor.client.calibration import (
    Agreement,
    CalibrationLabel,
    CalibrationReport,
    JudgeAnswer,
    LabelledRun,
    LabellingQueue,
    VersionCalibration,
)


def _share(found: Agreement) -> str:
    if found["share"] is None:
        return "nothing to compare"
    bounds = f"{found['low']:.0%} to {found['high']:.0%}"
    return f"{found['share']:.0%} ({found['agreed']:,} of {found['compared']:,}; {bounds})"


def _kappa(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.2f}"


def report_view(report: CalibrationReport, version: VersionCalibration) -> Group:
    among = report["among_labellers"]
    head = joined(
        text(report["evaluator"], "bold"),
        f"{count(report['labelled'], 'run')} labelled by {count(report['labellers'], 'labeller')}",
        f"labellers agree on {_share(among)}" if among["compared"] else None,
    )
    versions = Listing(
        (">Version", "~Model", "Agreement (95% interval)", ">Kappa", ">Could not score", ">Not judged"),
        (
            (
                *(str(one["version"]), one["model"] or "", _share(one["agreement"]), _kappa(one["kappa"])),
                *(f"{one['unscored']:,}", f"{one['not_judged']:,}"),
            )
            for one in report["versions"]
        ),
    )
    matrix = Listing(
        ("People \\ judge", *(f">{choice}" for choice in version["choices"])),
        ((choice, *map(str, row)) for choice, row in zip(version["choices"], version["matrix"], strict=True)),
    )
    weighted = version["weighted_kappa"]
    facts = labelled(
        [
            ("Weighted kappa", None if weighted is None else _kappa(weighted)),
            ("Left out, as labellers are split", f"{version['tied'] or ''}"),
            ("Left out, as labelled by other choices", f"{version['other_labels'] or ''}"),
        ]
    )
    trend = [
        (point["start"], _share(point["agreement"]), _kappa(point["kappa"])) for point in version["trend"]
    ]
    over_time = [Listing(("From", "Agreement", ">Kappa"), trend)] if len(trend) > 1 else []
    return Group(
        head,
        "",
        versions,
        section(f"Version {version['version']}", matrix, facts),
        section(f"By the {report['trend_period']} of labelling", *over_time),
    )


def judge_said(answer: JudgeAnswer | None) -> str:
    if not answer:
        return "has not judged this run"
    if not answer["choice"]:
        return f"could not score. {answer['reasoning']}"
    return f"{answer['choice']}. Its opinion: {answer['reasoning']}"


def runs_view(runs: list[LabelledRun]) -> Group:
    return Group(*map(_run, runs))


def _run(run: LabelledRun) -> Group:
    said = [(one["labeller"], ": ".join(filter(None, (one["label"], one["note"])))) for one in run["labels"]]
    return Group(
        copyable(run["trace_id"]), indented(labelled([*said, ("The judge", judge_said(run["judge"]))]))
    )


def labels_view(labels: list[CalibrationLabel]) -> Listing:
    rows = (
        (one["trace_id"], one["label"] or "", one["labeller"], age(one["created_at"]), one["note"])
        for one in labels
    )
    return Listing(("Run", "Label", "~Labeller", "When", "~Note"), rows)


def queue_view(queue: LabellingQueue) -> Group:
    progress = f"You have labelled {queue['labelled']:,} and skipped {queue['skipped']:,}"
    left = f"{queue['new']:,} new", f"{queue['second_look']:,} for a second look"
    runs = (copyable(" ".join(filter(None, (run["trace_id"], run["span_id"])))) for run in queue["runs"])
    return Group(
        joined(text(queue["evaluator"], "bold"), progress, *left),
        section("Rubric", body(queue["rubric"]), labelled([("Labels", ", ".join(queue["choices"]))])),
        section("Next", *runs),
    )
