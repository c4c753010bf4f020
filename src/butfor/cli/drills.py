"""`butfor drills`."""

from typing import TYPE_CHECKING, Annotated

import typer

from butfor.cli.connection import connect
from butfor.cli.exits import confirm, wrong_usage
from butfor.cli.groups import group
from butfor.cli.lookup import RunArgument, candidates, only_run
from butfor.cli.options import AsJson, Limit, Url, Yes
from butfor.cli.printing import say, show_list, show_reply
from butfor.cli.terminal import print_json, show

if TYPE_CHECKING:
    from butfor.client import Client
    from butfor.client.drill_replies import Drill, DrillCorrections

drills = group("Practise investigating from a symptom alone, against the clock.")

_COMPONENTS = (
    "model, configuration, memory, retrieval, tool_result, application, authorization, downstream or reply"
)
_STATES = "confirmed, absent, duplicated, mismatch, pending or unverified"
_EVIDENCE = (
    "identifier, request, model_calls, tool_calls, memory, retrieval, versions, decision, execution, "
    "observation, reply or links"
)

DrillId = Annotated[str, typer.Argument(metavar="ID", help="The drill's id.")]
Category = Annotated[
    str | None, typer.Option(metavar="NAME", help="Generate a cause of this category, such as bad_input.")
]
Reviewed = Annotated[
    bool, typer.Option("--reviewed", help="Use any real run that is marked bad, not a generated one.")
]
Target = Annotated[
    float | None, typer.Option(metavar="MINUTES", min=0.1, max=1440, help="The time allowed. Default: 10.")
]
FinalState = Annotated[str | None, typer.Option(metavar="STATE", help=f"What is true now: {_STATES}.")]


def _code(word: str) -> str:
    return word.strip().lower().replace("-", "_").replace(" ", "_")


def _seconds(minutes: float | None) -> int | None:
    return round(minutes * 60) if minutes else None


def _any_drill(client: "Client", reviewed: bool, category: str | None, target: float | None) -> "Drill":
    if not reviewed:
        return client.drills.generate(category and _code(category), target_seconds=_seconds(target))
    if category:
        wrong_usage("Only a generated drill takes --category.")
    return client.drills.from_run(target_seconds=_seconds(target))


def _print(client: "Client", drill: "Drill", as_json: bool) -> None:
    from butfor.cli.views.drills import drill_view, explanation_summary
    from butfor.cli.views.layout import copyable

    if as_json:
        print_json(drill)
        return
    show(drill_view(drill))
    if drill["result"]:
        show(explanation_summary(client.drills.explanation(drill["id"])))
    show("", copyable(client.drills.page_url(drill["id"])))


@drills.command("list")
def list_drills(limit: Limit = 20, as_json: AsJson = False, url: Url = None) -> None:
    """List the drills, newest first."""
    from butfor.cli.views.drills import drill_list

    with connect(url) as client:
        found = list(client.drills.all(limit=limit + 1))
    show_list(found, drill_list, as_json, "There is no drill yet. `butfor drills start` begins one.", limit)


@drills.command("create")
def create_drill(
    run: Annotated[str | None, typer.Argument(metavar="RUN", help="A run that is marked bad.")] = None,
    category: Category = None,
    reviewed: Reviewed = False,
    target: Target = None,
    symptom: Annotated[str | None, typer.Option(metavar="TEXT", help="The complaint to hand over.")] = None,
    component: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help=f"A right answer: {_COMPONENTS}. Repeatable.")
    ] = None,
    authority: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="A right answer, or `nobody`. Repeatable.")
    ] = None,
    final_state: FinalState = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the run's symptom and right answers, and set nothing.")
    ] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Set a drill for someone to start later. Options correct the answers that a run's explanation gives."""
    from butfor.cli.views.drills import draft_view

    corrections: DrillCorrections = {}
    if symptom:
        corrections["symptom"] = symptom
    if component:
        corrections["components"] = [_code(name) for name in component]
    if authority:
        corrections["authority"] = [name for name in authority if _code(name) != "nobody"]
    if final_state:
        corrections["final_state"] = _code(final_state)
    if not run and (corrections or dry_run):
        wrong_usage("Name the run whose symptom and answers you mean.")
    if run and category:
        wrong_usage("Only a generated drill takes --category.")
    with connect(url) as client:
        if not run:
            drill = _any_drill(client, reviewed, category, target)
        elif dry_run:
            draft = client.drills.draft(only_run(client, run))
            draft.update(corrections)
            if as_json:
                print_json(draft)
            else:
                show(draft_view(draft))
            return
        else:
            trace_id = only_run(client, run)
            drill = client.drills.from_run(trace_id, corrections, target_seconds=_seconds(target))
        _print(client, drill, as_json)


@drills.command()
def start(
    drill_id: Annotated[str | None, typer.Argument(metavar="ID", help="A drill that was set.")] = None,
    name: Annotated[str | None, typer.Option(metavar="TEXT", help="Your name, for the scoreboard.")] = None,
    category: Category = None,
    reviewed: Reviewed = False,
    target: Target = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Start the clock and print the symptom: of a drill that was set, or else of a new one."""
    if drill_id and (category or reviewed or target):
        wrong_usage("A drill that was set keeps its incident and its target. Give the id or those options.")
    with connect(url) as client:
        drill_id = drill_id or _any_drill(client, reviewed, category, target)["id"]
        _print(client, client.drills.start(drill_id, name), as_json)


@drills.command()
def evidence(run: RunArgument, as_json: AsJson = False, url: Url = None) -> None:
    """Print a task's runs, and what each action should have left beside what the source of truth held."""
    from butfor.cli.views.drills import evidence_view

    with connect(url) as client:
        found = client.drills.evidence(candidates(client, run)[0]["trace_id"])
    show_reply(found, evidence_view, as_json)


@drills.command()
def answer(
    drill_id: DrillId,
    component: Annotated[str | None, typer.Option(metavar="NAME", help=f"At fault: {_COMPONENTS}.")] = None,
    authority: Annotated[
        str | None, typer.Option(metavar="NAME", help="The person or policy that allowed it, or `nobody`.")
    ] = None,
    final_state: FinalState = None,
    missing: Annotated[
        list[str] | None, typer.Option(metavar="KIND", help=f"Evidence you lacked: {_EVIDENCE}. Repeatable.")
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="What else would have helped.")] = "",
    give_up: Annotated[bool, typer.Option("--give-up", help="Count what is left out as wrong.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Stop the clock, and print the marks, the right answers and the explanation."""
    if not (give_up or (component and authority and final_state)):
        wrong_usage(
            "Give --component, --authority and --final-state, or add --give-up. There is one answer only."
        )
    with connect(url) as client:
        drill = client.drills.answer(
            drill_id,
            component=_code(component) if component else None,
            authority=authority,
            final_state=_code(final_state) if final_state else None,
            missing=[_code(kind) for kind in missing or []],
            note=note,
        )
        _print(client, drill, as_json)


@drills.command("show")
def show_drill(drill_id: DrillId, as_json: AsJson = False, url: Url = None) -> None:
    """Print a drill: its symptom and the time so far, or its result."""
    with connect(url) as client:
        _print(client, client.drills.get(drill_id), as_json)


@drills.command()
def scoreboard(
    reviewed: Annotated[bool, typer.Option("--reviewed", help="Count only drills on real runs.")] = False,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Print results by week and by participant, and which evidence was missing."""
    from butfor.cli.views.drills import scoreboard_view

    with connect(url) as client:
        board = client.drills.scoreboard("reviewed" if reviewed else None)
    if as_json:
        print_json(board)
    elif board["total"]["drills"]:
        show(scoreboard_view(board))
    else:
        show("No drill has been answered.", stderr=True)


@drills.command()
def delete(drill_id: DrillId, yes: Yes = False, as_json: AsJson = False, url: Url = None) -> None:
    """Delete a drill, and its result from the scoreboard."""
    if not yes:
        confirm(f"Delete the drill {drill_id} for good?")
    with connect(url) as client:
        client.drills.delete(drill_id)
    say({"id": drill_id, "deleted": True}, f"Drill {drill_id} is deleted.", as_json)
