from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import Listing, bullet, copyable, joined, labelled, literal, section, text
from butfor.cli.views.units import age, count, local_time
from butfor.client.drill_replies import (
    ActionRecords,
    AnswerKey,
    Drill,
    DrillDraft,
    DrillResult,
    RecordedEvidence,
    Scoreboard,
    Tally,
)
from butfor.client.explanations import Explanation

_TALLY_HEADINGS = (">Drills", ">Passed", ">Component", ">Authority", ">Final state", ">In time", ">Median")


def _clock(seconds: float | None) -> str:
    return "" if seconds is None else f"{int(seconds) // 60}:{int(seconds) % 60:02}"


def _outcome(drill: Drill) -> Text:
    if not drill["result"]:
        return text(drill["state"], "yellow")
    return text("passed", "green") if drill["result"]["passed"] else text("not passed", "red")


def _right_answers(key: AnswerKey) -> dict[str, str]:
    return {
        "Component": " or ".join(key["components"]) or "not known",
        "Authority": " or ".join(key["authority"]) or "nobody",
        "Final state": key["final_state"],
    }


def _marked(drill: Drill, result: DrillResult) -> Listing:
    answer, marks = result["answer"], result["marks"]
    given = (
        answer["component"],
        answer["authority"],
        answer["final_state"],
        _clock(drill["elapsed_seconds"]),
    )
    earned = (marks["component"], marks["authority"], marks["final_state"], marks["in_time"])
    wanted = _right_answers(result["key"]) | {"Time": f"within {_clock(drill['target_seconds'])}"}
    rows = [
        (name, text("right", "green") if is_right else text("wrong", "red"), said or "-", right)
        for (name, right), said, is_right in zip(wanted.items(), given, earned, strict=True)
    ]
    return Listing(("Question", "Mark", "~Answer", "~Right answer"), rows)


def _next_steps(drill: Drill) -> Iterator[RenderableType]:
    if drill["state"] == "ready":
        yield copyable(f"butfor drills start {drill['id']} --name NAME")
        return
    yield copyable(f"export BUTFOR_DRILL={drill['id']}")
    yield text("Then use `butfor search`, `butfor show` and `butfor drills evidence`, and answer:", "dim")
    yield copyable(
        f"butfor drills answer {drill['id']} --component NAME --authority NAME --final-state STATE"
    )


def drill_view(drill: Drill) -> Group:
    time = f"{_clock(drill['elapsed_seconds'] or 0)} of {_clock(drill['target_seconds'])}"
    heading = joined(text(f"Drill {drill['id']}", "bold"), drill["source"], _outcome(drill), time)
    blocks: list[RenderableType] = [heading, *(("", text(drill["symptom"])) if drill["symptom"] else ()), ""]
    if not (result := drill["result"]):
        return Group(*blocks, *_next_steps(drill))
    cause = [text(result["key"]["cause"], "bold")] if result["key"]["cause"] else []
    lacked = (bullet(gap["message"]) for gap in result["evidence_gaps"])
    gaps = section("Evidence that the explanation lacked", *lacked)
    return Group(*blocks, _marked(drill, result), section("What happened", *cause), gaps)


def explanation_summary(explanation: Explanation) -> Group:
    account = explanation["account"]
    answers = {
        "Asked": account["asked"],
        "True now": account["true_now"],
        "Allowed by": account["allowed_by"],
        "Told": account["told"],
        "Went wrong": account["went_wrong"],
    }
    return section("The explanation", labelled((name, said["text"]) for name, said in answers.items()))


def draft_view(draft: DrillDraft) -> RenderableType:
    return labelled(
        [("Symptom", draft["symptom"]), *_right_answers(draft).items(), ("Cause", draft["cause"])]
    )


def drill_list(drills: Sequence[Drill]) -> Listing:
    rows = [
        (
            *(text(drill["id"], "cyan"), age(drill["created_at"]), drill["source"]),
            *(drill["participant"] or "", _outcome(drill), _clock(drill["elapsed_seconds"])),
        )
        for drill in drills
    ]
    return Listing(("Drill", "Set", "Source", "~Participant", "Result", ">Time"), rows)


def _action(action: ActionRecords) -> Group:
    expected, deadline = action["expected"], action["deadline_at"]
    number = count(1 if expected["count"] is None else expected["count"], "record")
    rows = [
        ("Expected", f"{number} with {literal(expected['fields'])}" if expected["fields"] else number),
        ("Condition", expected["condition"]),
        ("By", deadline and local_time(deadline)),
    ]
    for reading in action["readings"]:
        held = reading["error"] or f"{count(len(reading['records']), 'record')} {literal(reading['records'])}"
        rows.append((reading["source"], f"{local_time(reading['at'])}: {held}"))
    if not action["readings"]:
        rows.append(("Seen", "No source of truth was read."))
    return section(f"{action['name']} {action['id']}", labelled(rows))


def evidence_view(evidence: RecordedEvidence) -> Group:
    rows = [(t["trace_id"], local_time(t["started_at"]), t["service"], t["name"]) for t in evidence["traces"]]
    actions: list[RenderableType] = [*map(_action, evidence["actions"])] or ["", "No action is recorded."]
    return Group(Listing(("Run", "Started", "Service", "~Name"), rows), *actions)


def _tallies(heading: str, tallies: Sequence[tuple[str, Tally]]) -> Listing:
    def figures(tally: Tally) -> list[str]:
        marks = (tally["passed"], tally["component"], tally["authority"], tally["final_state"])
        return [*map(str, (tally["drills"], *marks, tally["in_time"])), _clock(tally["median_seconds"])]

    return Listing((heading, *_TALLY_HEADINGS), [(name, *figures(tally)) for name, tally in tallies])


def _gap(what: str, drills: int, failed: int) -> RenderableType:
    return bullet(joined(what, text(f"{count(drills, 'drill')}, {failed} not passed", "dim")))


def scoreboard_view(board: Scoreboard) -> Group:
    weeks = [(week["monday"], week["tally"]) for week in board["weeks"]]
    people = [(person["participant"] or "(no name)", person["tally"]) for person in board["participants"]]
    reported = (_gap(gap["evidence"], gap["drills"], gap["failed"]) for gap in board["reported_gaps"])
    explained = (_gap(gap["message"], gap["drills"], gap["failed"]) for gap in board["explained_gaps"])
    return Group(
        *(_tallies("Week of", [*weeks, ("All", board["total"])]), "", _tallies("~Participant", people)),
        section("Evidence that people missed", *reported),
        section("Evidence that the explanations lacked", *explained),
        section("Notes", *(bullet(joined(note["text"], note["participant"])) for note in board["notes"])),
    )
