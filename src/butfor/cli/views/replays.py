from collections import Counter
from typing import TYPE_CHECKING

from rich.console import Group, RenderableType
from rich.text import Text

from butfor.cli.views.layout import bullet, clipped, joined, labelled, literal, section, text
from butfor.client.replays import Replay, ReplayArm

if TYPE_CHECKING:
    from butfor.replay import Replayed

VERDICT_STYLES = {"tested": "bold green", "refuted": "bold red", "inconclusive": "bold yellow"}
_MOST_LISTED = 5
_CALLS = ("llm", "embedding", "tool", "action", "retrieval", "memory")


def verdict_line(replay: Replay) -> Text:
    """The suspect is named with the verdict, lest it be read as the finding's."""
    style = VERDICT_STYLES.get(replay["verdict"], "") if not replay["aside"] else "bold"
    role = (
        "Another suspect"
        if replay["aside"]
        else "The root cause's source"
        if replay["finding"]
        else "The suspect"
    )
    return joined(f"{role}, {replay['suspect']}:", text(replay["verdict"], style), separator=" ")


def brief(replay: Replay) -> RenderableType:
    facts = joined(replay["ran_by"], replay["entry"], replay["release"], *replay["models"], replay["at"][:10])
    lines = [verdict_line(replay), text(f"It {replay['summary']}. {replay['reason']}")]
    if "assumed_decision" in replay["notes"]:
        lines.append(text("A policy's decision was assumed for other arguments.", "yellow"))
    return labelled([("-", Group(*lines, text(facts.plain, "dim")))], gap=1)


def _arm(arm: ReplayArm) -> tuple[str, Text]:
    low, high = arm["low"], arm["high"]
    return arm["label"], joined(
        f"fails {arm['failed']} of {arm['scored']}" if arm["scored"] else None,
        None if low is None or high is None else text(f"95% interval {low:.0%} to {high:.0%}", "dim"),
        text(f"{arm['unscored']} could not be scored", "yellow") if arm["unscored"] else None,
    )


def _tallied(lines: list[str]) -> list[RenderableType]:
    counted = Counter(lines).most_common()
    more = [text(f"and {len(counted) - _MOST_LISTED} more", "dim")] if len(counted) > _MOST_LISTED else []
    return [labelled((f"{count} ×", line) for line, count in counted[:_MOST_LISTED]), *more] if lines else []


def replay_view(replay: Replay) -> Group:
    trials = replay["trials"] or []
    live, recorded = (sum(trial[name] for trial in trials) for name in ("live_calls", "recorded_calls"))
    writes = {
        arm["label"]: [write for trial in trials if trial["arm"] == name for write in trial["writes"]]
        for name, arm in (("recorded", replay["recorded"]), ("changed", replay["changed"]))
    }
    return Group(
        verdict_line(replay),
        text(f"It {replay['summary']}. {replay['reason']}"),
        *([text(replay["aside"])] if replay["aside"] else []),
        "",
        labelled([_arm(replay["recorded"]), _arm(replay["changed"])], style="bold"),
        section("The criteria that the recorded run fails", *map(bullet, replay["criteria"])),
        section(
            "Could not score", *_tallied([one["reason"] for one in trials if one["outcome"] == "unscored"])
        ),
        *(section(f"Writes {label}, none performed", *_tallied(made)) for label, made in writes.items()),
        section("Where trials left the record", *_tallied([note for one in trials for note in one["notes"]])),
        "",
        text(f"Model calls: {live} live, {recorded} from the record.", "dim"),
    )


def run_view(done: "Replayed") -> Group:
    steps = [
        (
            step.kind,
            joined(
                step.name,
                None if step.kind == "llm" or step.input is None else clipped(literal(step.input), "dim"),
                clipped(step.error, "red") if step.error else None,
            ),
        )
        for step in done.trajectory.steps
        if step.kind in _CALLS
    ]
    output = done.trajectory.output
    return Group(
        joined(
            text(done.ending.replace("_", " ").capitalize(), "bold" if done.is_scorable else "bold yellow"),
            done.reason,
        ),
        section("Calls", *([labelled(steps)] if steps else [])),
        section("Answer", *([] if output is None else [clipped(output, limit=2000)])),
        section("Where it left the record", *(bullet(note.text) for note in done.notes)),
        "",
        text(f"Model calls: {done.live_calls} live, {done.recorded_calls} from the record.", "dim"),
    )
