"""`butfor datasets make-case` and `minimize`: from an incident to a small regression test."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from butfor.cli.agent_process import connect_with_agent
from butfor.cli.exits import fail, wrong_usage
from butfor.cli.experiment_options import Policy
from butfor.cli.lookup import RunArgument, only_run
from butfor.cli.options import AsJson, Url, Yes
from butfor.cli.terminal import console, print_json, show

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.dataset_replies import DatasetChange
    from butfor.datasets import Case, Minimized

_ENTRY = "MODULE:FUNCTION"
_RUNS_A_LINE = 10
_JSON_LINES = (".jsonl", ".ndjson")

FixedEntry = Annotated[
    str | None, typer.Option(metavar=_ENTRY, help="A release with the fix, which must keep passing.")
]
MaxRuns = Annotated[int, typer.Option(min=1, metavar="N", help="Run the agent at most this often.")]
Repeats = Annotated[
    int, typer.Option(min=1, max=100, metavar="N", help="Runs for each attempt, for a model that varies.")
]
Keep = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Never drop this, such as 'lookup_order.*'. Repeatable."),
]
Smallest = Annotated[
    bool, typer.Option("--smallest", help="Also drop what a fix may need. For study, not for a gate.")
]
Criteria = Annotated[
    str | None, typer.Option(metavar="FILE", help="Evaluators in JSON, in place of the case's criteria.")
]


@dataclass(frozen=True, slots=True)
class _Minimizing:
    entry: str
    fixed_entry: str | None
    max_runs: int
    repeats: int
    keep: list[str] | None
    smallest: bool
    policy: Literal["recorded", "live"]

    def load(self) -> tuple[Any, Any]:
        from butfor.replay.entry import load_entry

        return load_entry(self.entry), self.fixed_entry and load_entry(self.fixed_entry)

    def run(self, case: "Case", client: "Client | None") -> "Minimized":
        """With a client, the server reads the spans of frameworks, which the SDK alone cannot."""
        from butfor.datasets import minimize
        from butfor.replay.once import RunOptions
        from butfor.sdk.trajectories import otlp_body

        replay = RunOptions(policy=self.policy)
        if client:
            replay["build"] = lambda spans: client.trajectories.from_otlp(otlp_body(spans)) if spans else None
        screen = console(stderr=True)

        def progress(now: "Minimized") -> None:
            line = f"Run {now.runs} of at most {self.max_runs}: {now.size_after:,} bytes"
            if screen.is_terminal:
                status.update(line)
            elif now.runs % _RUNS_A_LINE == 0:
                screen.print(line)

        with screen.status("Running the whole case") as status, redirect_stdout(sys.stderr):
            return minimize(
                case,
                *self.load(),
                max_runs=self.max_runs,
                repeats=self.repeats,
                keep=self.keep or (),
                smallest=self.smallest,
                replay=replay,
                progress=progress,
            )


@contextmanager
def plain_errors(*details: str) -> Iterator[None]:
    from butfor.datasets import CannotMinimizeError, CaseFileError
    from butfor.evaluators import SpecError
    from butfor.replay.entry import EntryError

    try:
        yield
    except (CaseFileError, CannotMinimizeError, EntryError, SpecError) as error:
        fail(str(error), *details)
    except OSError as error:
        fail(f"{error.filename}: {error.strerror}.", *details)


def _require_json_lines(path: str | Path) -> None:
    if Path(path).suffix.lower() not in _JSON_LINES:
        wrong_usage(f"{path} must be a JSON Lines file, and end in .jsonl.")


def _edited(text: str) -> str:
    import shlex
    import subprocess
    import tempfile

    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "criteria.json")).write_text(text, "utf-8")
        subprocess.run([*shlex.split(editor), path], check=False)
        return path.read_text("utf-8-sig")


def _agreed(criteria: list[dict[str, Any]]) -> list[dict[str, Any]]:
    from butfor import evaluators
    from butfor.cli.views.layout import bullet, section, text

    draft = json.dumps(criteria, indent=2, ensure_ascii=False)
    question = "\nSave it and mark the run bad? (y)es, (e)dit the criteria, (n)o"
    while (answer := typer.prompt(question, default="y", err=True).lower()[:1]) != "y":
        if answer != "e":
            raise typer.Abort
        draft = _edited(draft)
        try:
            criteria = evaluators.validate_all(json.loads(draft))
        except ValueError as error:
            show(text(f"The criteria stay as they were: {error}", "red"), stderr=True)
        show(section("Criteria", *(bullet(evaluators.describe(one)) for one in criteria)), stderr=True)
    return criteria


def _save_smaller(client: "Client", name: str, report: "Minimized", seen_in: int) -> "DatasetChange":
    parts, note = (
        report.case.to_json(),
        f"Minimized from {report.size_before:,} to {report.size_after:,} bytes",
    )
    smaller = {"input": parts["input"], "recording": parts["recording"]}
    return client.datasets.change_case(name, report.case.id, seen_in=seen_in, note=note, **smaller)


def _print(case: "Case", report: "Minimized | None", saved: "DatasetChange | str", as_json: bool) -> None:
    from dataclasses import asdict

    from butfor.cli.views.datasets import change_line, minimized_view
    from butfor.cli.views.layout import text

    if as_json:
        figures = (
            {name: value for name, value in asdict(report).items() if name != "case"} if report else None
        )
        change = None if isinstance(saved, str) else saved
        print_json({"case": case.to_json(), "change": change, "minimized": figures})
        return
    if report:
        show(minimized_view(report), "")
    show(text(saved) if isinstance(saved, str) else change_line(saved))


def make_case(
    run: RunArgument,
    dataset: Annotated[str | None, typer.Option(metavar="NAME", help="Add it to this dataset.")] = None,
    file: Annotated[Path | None, typer.Option(metavar="FILE", help="Add it to this .jsonl file.")] = None,
    case_id: Annotated[str | None, typer.Option("--id", metavar="ID", help="What to call it.")] = None,
    criteria: Criteria = None,
    expected: Annotated[str | None, typer.Option(metavar="TEXT", help="The right answer.")] = None,
    entry: Annotated[
        str | None, typer.Option(metavar=_ENTRY, help="Minimize it too, by running the faulty agent.")
    ] = None,
    fixed_entry: FixedEntry = None,
    max_runs: MaxRuns = 200,
    repeats: Repeats = 1,
    keep: Keep = None,
    smallest: Smallest = False,
    policy: Policy = "recorded",
    yes: Yes = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Make a regression test of a run, with its recording and criteria. It marks the run bad."""
    from butfor import evaluators
    from butfor.cli.views.datasets import case_view
    from butfor.cli.views.layout import text
    from butfor.datasets import Case, save_case

    if (dataset is None) == (file is None):
        wrong_usage("Say where the case goes: either --dataset NAME or --file cases.jsonl.")
    if fixed_entry and not entry:
        wrong_usage("--fixed-entry is for minimizing, which takes --entry too.")
    if file:
        _require_json_lines(file)
    minimizing = _Minimizing(entry, fixed_entry, max_runs, repeats, keep, smallest, policy) if entry else None
    with plain_errors(), connect_with_agent(url) as client:
        if minimizing:
            minimizing.load()
        draft = client.datasets.draft(trace_id := only_run(client, run))
        shown = draft["case"]
        shown["id"], shown["expected"] = case_id or shown["id"], expected or shown["expected"]
        chosen = evaluators.load_specs(criteria) if criteria else shown["criteria"]
        shown["criteria_in_words"] = list(map(evaluators.describe, chosen))
        warnings = [] if criteria or expected else draft["warnings"]
        show(case_view(shown), *(text(one, "yellow") for one in warnings), "", stderr=True)
        if not yes and sys.stdin.isatty():
            chosen = _agreed(chosen)
        made = client.datasets.make_case(trace_id, dataset, id=case_id, criteria=chosen, expected=expected)
        case, report = Case.from_json(dict(made["case"])), None
        saved: DatasetChange | str = made["change"] or f"Saved the case {case.id} in {file}."
        if file:
            save_case(file, case)
        if minimizing:
            with plain_errors("The case is saved whole."):
                case = (report := minimizing.run(case, client)).case
            if file:
                save_case(file, case)
            elif report.dropped and made["change"]:
                saved = _save_smaller(client, made["change"]["name"], report, made["change"]["version"])
    _print(case, report, saved, as_json)


def minimize(
    source: Annotated[str, typer.Argument(metavar="DATASET-OR-FILE", help="Where the case is.")],
    case_id: Annotated[str, typer.Argument(metavar="CASE", help="The case's id.")],
    entry: Annotated[str, typer.Option(metavar=_ENTRY, help="The faulty agent.")],
    fixed_entry: FixedEntry = None,
    max_runs: MaxRuns = 200,
    repeats: Repeats = 1,
    keep: Keep = None,
    smallest: Smallest = False,
    policy: Policy = "recorded",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Report, and save nothing.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Drop messages, documents and fields from a case while it still fails. The model is live."""
    from butfor.datasets import Case, read_cases, save_case
    from butfor.datasets.loading import is_file

    minimizing = _Minimizing(entry, fixed_entry, max_runs, repeats, keep, smallest, policy)
    saved: DatasetChange | str = "Nothing was saved."
    with plain_errors(), connect_with_agent(url) as client:
        if is_file(source):
            if not dry_run:
                _require_json_lines(source)
            if not (case := next((one for one in read_cases(source) if one.id == case_id), None)):
                fail(f"{source} has no case “{case_id}”.")
            if (report := minimizing.run(case, None)).dropped and not dry_run:
                save_case(source, report.case)
                saved = f"Saved the case {case.id} in {source}."
        else:
            if "@" in source and not dry_run:
                wrong_usage("A version never changes. Name the dataset alone, or add --dry-run.")
            stored = client.datasets.case(source, case_id)
            if (report := minimizing.run(Case.from_json(dict(stored)), client)).dropped and not dry_run:
                saved = _save_smaller(client, source, report, stored["changed_in"])
    _print(report.case, report, saved, as_json)
