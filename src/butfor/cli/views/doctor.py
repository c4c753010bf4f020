"""What `butfor doctor` prints."""

from collections.abc import Iterator, Mapping, Sequence

from rich.console import Group, RenderableType

from butfor.cli.views.layout import Listing, copyable, indented, joined, labelled, section, text
from butfor.cli.views.units import count
from butfor.client.doctor import Checkup, Mend, WorkflowCheckup

_OPEN = {"unanswered": ("no", "bold red"), "partly": ("partly", "yellow")}


def open_questions(checkup: WorkflowCheckup) -> list[str]:
    return [answer["question"] for answer in checkup["answers"] if answer["state"] in _OPEN]


def _mend(number: int, mend: Mend) -> Iterator[RenderableType]:
    example = mend["example"]
    facts = joined(
        f"answers {', '.join(mend['questions'])}",
        example and f"as in trace {example['trace_id']}, span {example['span_id']}",
    )
    facts.stylize("dim")
    yield ""
    yield indented(
        labelled([(f"{number}.", Group(text(mend["problem"], "bold"), text(mend["change"]), facts))], gap=1)
    )
    if mend["snippet"]:
        yield copyable("\n".join(f"       {line}" for line in mend["snippet"].split("\n")))


def _workflow(checkup: WorkflowCheckup) -> Iterator[RenderableType]:
    answers, mends = checkup["answers"], checkup["mends"]
    yield joined(
        text(checkup["workflow"], "bold"), count(checkup["runs"], "run"), ", ".join(checkup["emitters"])
    )
    rows = [
        (
            text(*_OPEN[answer["state"]]),
            answer["question"],
            answer["text"],
            answer["summary"],
            ", ".join(str(n) for n, mend in enumerate(mends, 1) if answer["question"] in mend["questions"]),
        )
        for answer in answers
        if answer["state"] in _OPEN
    ]
    if rows:
        yield indented(Listing(("Answered", "Question", "~", "~Runs", "Mend"), rows))
    rest = {"Answered": "answered", "Does not apply": "not_applicable"}
    yield indented(
        labelled(
            (label, ", ".join(answer["question"] for answer in answers if answer["state"] == state))
            for label, state in rest.items()
        )
    )
    for number, mend in enumerate(mends, 1):
        yield from _mend(number, mend)
    yield ""


def checkup_view(checkup: Checkup, *, is_narrowed: bool) -> Iterator[RenderableType]:
    for workflow in checkup["workflows"]:
        yield from _workflow(workflow)
    if checkup["workflows"]:
        yield text(f"From at most the {count(checkup['sample'], 'newest run')} of each workflow.", "dim")
    else:
        yield (
            "No run matches."
            if is_narrowed
            else "There is no run to examine. Send some, or try `butfor demo`."
        )
    yield section("Notes", *map(text, checkup["notes"]))


def verdict(unmet: Mapping[str, Sequence[str]]) -> Iterator[RenderableType]:
    if not unmet:
        yield text("Not checked: there is no run to examine.", "bold yellow")
    for workflow, questions in unmet.items():
        yield text(f"Failed: {workflow} does not always answer {', '.join(questions)}.", "bold red")
