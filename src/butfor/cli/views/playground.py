"""Models' answers, and a prompt's run over a dataset."""

from collections.abc import Callable, Iterable

import typer
from rich.console import Group
from rich.text import Text

from butfor.cli.terminal import plain, plain_lines, show
from butfor.cli.views.experiments import experiment_list
from butfor.cli.views.layout import copyable, joined, text
from butfor.cli.views.units import count, dollars, duration
from butfor.client.playground import Batch, BatchPreview, ModelAnswer, PlaygroundEvent


def print_stream(events: Iterable[PlaygroundEvent], heading: str | None) -> PlaygroundEvent:
    """The answer goes to standard output, and what is said of it to standard error. Gives the last event."""
    is_line_open = False
    for event in events:
        if heading:  # only now, so that none stands above a request that is refused
            show(text(heading, "bold"))
            heading = None
        if event["type"] == "text":
            typer.echo("\t".join(map(plain_lines, event["text"].split("\t"))), nl=False)
            is_line_open = not event["text"].endswith("\n")
    if is_line_open:
        typer.echo()
    if answer := event["answer"]:
        for call in answer["tool_calls"]:
            typer.echo(plain(f"Calls {call['name']} with {call['arguments']}"))
        show(*(text(note, "yellow") for note in answer["notes"]), _figures(answer), stderr=True)
    else:
        show(joined(text("Error:", "bold red"), event["text"], separator=" "), stderr=True)
    return event


def _figures(answer: ModelAnswer) -> Text:
    given, answered, first = answer["input_tokens"], answer["output_tokens"], answer["first_token_ms"]
    figures = joined(
        answer["model"],
        None if given is None else f"{given:,} tokens in, {answered:,} out",
        dollars(answer["cost"]),
        None if first is None else f"first token after {duration(first)}",
        duration(answer["duration_ms"] or 0),
    )
    figures.stylize("dim")
    return figures


def plan_line(plan: BatchPreview) -> Text:
    judging = f", and up to {plan['judge_calls']:,} to judges" * bool(plan["judge_calls"])
    names = ", ".join(f"“{name}”" for name in plan["from_cases"])
    filled = f" The cases fill {names}." * bool(names)
    return text(f"{count(plan['cases'], 'case')}: {count(plan['calls'], 'call')} to models{judging}.{filled}")


def batch_view(batch: Batch, page_url: Callable[[str, str | None], str]) -> Group:
    experiments = [part["experiment"] for part in batch["parts"] if part["experiment"]]
    problems = [part["problem"] for part in batch["parts"] if part["problem"]]
    problems += ["The batch was stopped."] * (batch["status"] == "stopped")
    ids = [one["id"] for one in experiments]
    pages = [page_url(one, ids[0]) for one in ids[1:]] or [page_url(one, None) for one in ids]
    return Group(
        experiment_list(experiments), *(text(one, "red") for one in problems), "", *map(copyable, pages)
    )
