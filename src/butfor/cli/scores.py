"""`butfor scores`."""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import wrong_usage
from butfor.cli.files import format_of, writing
from butfor.cli.groups import group
from butfor.cli.lookup import RunArgument, only_run
from butfor.cli.options import AsJson, Limit, Since, Until, Url, output_option
from butfor.cli.printing import say, say_written, show_list, show_reply
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client.scores import ScoreQuestion

scores = group("Read, summarise and add scores.")

Outcome = Literal["pass", "fail", "scored", "unscored"]
OfEvaluator = Annotated[
    str | None, typer.Option("--evaluator", metavar="NAME[@VERSION]", help="Only this evaluator's scores.")
]
OfRelease = Annotated[
    str | None, typer.Option("--release", metavar="RELEASE", help="Only this release's runs.")
]
OfRule = Annotated[
    str | None, typer.Option("--rule", metavar="ID", help="Only the scores that this rule gave.")
]
Evaluators = Annotated[
    list[str], typer.Argument(metavar="EVALUATOR", help="Saved evaluators, each as NAME or NAME@VERSION.")
]


def _question(evaluator: str | None, rule_id: str | None) -> "ScoreQuestion":
    name, _, version = (evaluator or "").partition("@")
    return {"evaluator": name or None, "evaluator_version": version or None, "rule_id": rule_id}


@scores.command("list")
def list_scores(
    evaluator: OfEvaluator = None,
    outcome: Annotated[Outcome | None, typer.Option(help="Only this outcome.")] = None,
    source: Annotated[
        Literal["check", "judge", "function", "person"] | None, typer.Option(help="Only from this source.")
    ] = None,
    release: OfRelease = None,
    rule_id: OfRule = None,
    since: Since = None,
    until: Until = None,
    every: Annotated[bool, typer.Option("--all", help="Also those that a later score has replaced.")] = False,
    limit: Limit = 50,
    output: Annotated[Path | None, output_option("Write all that match to a .csv or .jsonl file.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """List the scores that stand, newest first."""
    from butfor.cli.views.scores import score_list

    question = _question(evaluator, rule_id)
    question |= {"outcome": outcome, "source": source, "release": release, "since": since, "until": until}
    question["among"] = "all" if every else "standing"
    with connect(url) as client:
        if output:
            format: Literal["csv", "jsonl"] = format_of(output, ("csv", "jsonl"))
            with writing(output) as file:
                client.scores.export(file, format=format, **question)
            say_written(output, as_json)
            return
        found = list(client.scores.all(limit=limit + 1, **question))
    show_list(found, score_list, as_json, "No score matches. `butfor rules create` has runs scored.", limit)


@scores.command("summary")
def summarise(
    by_version: Annotated[bool, typer.Option("--by-version", help="A row for each version.")] = False,
    by_release: Annotated[bool, typer.Option("--by-release", help="A row for each release.")] = False,
    evaluator: OfEvaluator = None,
    release: OfRelease = None,
    rule_id: OfRule = None,
    since: Since = None,
    until: Until = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Give each evaluator's pass rate and mean. What could not be scored is counted apart."""
    from butfor.cli.views.scores import summary_list

    question = _question(evaluator, rule_id)
    question |= {"release": release, "since": since, "until": until}
    wanted: dict[Literal["version", "release"], bool] = {"version": by_version, "release": by_release}
    with connect(url) as client:
        found = client.scores.summary(by=[key for key in wanted if wanted[key]], **question)
    show_list(found, summary_list, as_json, "No score matches.")


@scores.command("show")
def show_scores(run: RunArgument, as_json: AsJson = False, url: Url = None) -> None:
    """Show a run's scores, and what its own telemetry claims."""
    from butfor.cli.views.scores import run_scores

    with connect(url) as client:
        found = client.scores.of_run(only_run(client, run))
    show_reply(found, run_scores, as_json)


@scores.command("add")
def add_score(
    run: RunArgument,
    evaluator: Annotated[
        str, typer.Argument(metavar="NAME[@VERSION]", help="What was judged, such as tone.")
    ],
    outcome: Annotated[
        Outcome | None,
        typer.Argument(
            metavar="OUTCOME", help="pass, fail, scored or unscored. Left out where there is no verdict."
        ),
    ] = None,
    value: Annotated[float | None, typer.Option(metavar="NUMBER", help="What was measured.")] = None,
    label: Annotated[str | None, typer.Option(metavar="TEXT", help="A category.")] = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why it has this score.")] = None,
    span_id: Annotated[
        str | None, typer.Option("--span", metavar="ID", help="The span that was judged. Default: the root.")
    ] = None,
    target: Annotated[
        Literal["answer", "step", "trajectory"] | None,
        typer.Option(help="What was judged. Default: step with --span, and else trajectory."),
    ] = None,
    source: Annotated[Literal["function", "person"], typer.Option(help="Who judged.")] = "person",
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Store a score of your own."""
    from butfor.cli.views.scores import score_record

    if value is not None and not math.isfinite(value):
        wrong_usage("--value must be a finite number. Where there is none, give the outcome `unscored`.")
    name, _, version = evaluator.partition("@")
    with connect(url) as client:
        score = client.scores.add(
            only_run(client, run),
            name,
            outcome,
            evaluator_version=version,
            value=value,
            label=label,
            reason=reason,
            span_id=span_id,
            target=target,
            source=source,
        )
    show_reply(score, score_record, as_json)


@scores.command("run")
def run_evaluators(
    run: RunArgument, evaluators: Evaluators, as_json: AsJson = False, url: Url = None
) -> None:
    """Run saved evaluators on a run now, and store their scores."""
    from butfor.cli.views.scores import score_record

    with connect(url) as client:
        given = client.scores.evaluate(only_run(client, run), evaluators)
    print_json(given) if as_json else show(*map(score_record, given))


@scores.command("repeat")
def repeat_score(
    score_id: Annotated[str, typer.Argument(metavar="ID", help="The score's id, from `butfor scores show`.")],
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Run a score's evaluator again, in the same version, and say whether it agrees. Nothing is stored."""
    from butfor.cli.views.scores import trial_record

    with connect(url) as client:
        again = client.scores.repeat(score_id)
    verdict = "This agrees with the score." if again["agrees"] else "This differs from the score."
    verdict += " The run has changed since it was scored." * again["run_has_changed"]
    print_json(again) if as_json else show(trial_record(again["trial"]), verdict)


@scores.command("retry")
def retry_scores(
    evaluator: OfEvaluator = None, rule_id: OfRule = None, as_json: AsJson = False, url: Url = None
) -> None:
    """Ask the judges again about the runs that they could not score, as after a timeout or at the cap."""
    from butfor.cli.views.units import count

    with connect(url) as client:
        queued = client.scores.retry(**_question(evaluator, rule_id))
    say(
        {"queued": queued},
        f"Queued {count(queued, 'run')}." if queued else "Nothing is there to retry.",
        as_json,
    )
