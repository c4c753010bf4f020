"""Judges whose latest version disagrees with people's labels."""

import sys
from collections.abc import Iterator, Sequence

from butfor.server.alerts.conditions import JudgeDisagreementCondition
from butfor.server.alerts.lifecycle import Sighting
from butfor.server.alerts.links import CALIBRATION, page
from butfor.server.alerts.rows import Facts
from butfor.server.alerts.watching.look import Episode, Look, Seen, Step, episodes
from butfor.server.alerts.wording import amount, lasting
from butfor.server.analysis.wording import counted, quoted
from butfor.server.evaluation.calibration.service import RunQuestion
from butfor.server.evaluation.service import Evaluation
from butfor.server.model.time import HOUR, SECOND, nanoseconds

Comparisons = Sequence[tuple[int, bool]]  # when each run was labelled, and whether the judge differs


def disagreement(
    condition: JudgeDisagreementCondition, judge: str, compared: Comparisons, until_ns: int
) -> Step | None:
    since_ns = until_ns - condition.window_seconds * SECOND
    recent = [differs for labelled_ns, differs in compared if since_ns < labelled_ns <= until_ns]
    if not recent or (share := sum(recent) / len(recent)) <= condition.threshold:
        return None
    facts = Facts(
        "judge_disagreement",
        f"The judge {quoted(judge, 60)} disagrees with people",
        f"It differs on {sum(recent):,} of the {counted(len(recent), 'run')} ({amount(share, 'ratio')}) "
        f"that they labelled in {lasting(condition.window_seconds)}.",
        {"evaluator": judge},
        value=share,
        pages={CALIBRATION: page("/evaluation/calibration", evaluator=judge)},
    )
    return Step(until_ns - HOUR, until_ns, len(recent) >= condition.min_samples, facts)


class JudgeWatch:
    def __init__(self, evaluation: Evaluation) -> None:
        self._evaluation = evaluation

    def _compared(
        self, look: Look, condition: JudgeDisagreementCondition
    ) -> Iterator[tuple[str, Comparisons]]:
        for judge in self._evaluation.scores.evaluators.all(look.project):
            if judge.type == "judge" and condition.evaluator in (None, judge.name):
                runs = self._evaluation.calibration.runs(
                    look.project, judge.name, None, RunQuestion("all"), None, sys.maxsize, {}
                )
                compared = [
                    (nanoseconds(max(label.created_at for label in run.labels)), pair[0] != pair[1])
                    for run in runs.items
                    if (pair := run.pair)
                ]
                yield judge.name, compared

    def now(self, look: Look, condition: JudgeDisagreementCondition) -> Seen[Sighting]:
        judges = dict(self._compared(look, condition))
        steps = {name: disagreement(condition, name, runs, look.now_ns) for name, runs in judges.items()}
        found = [Sighting(look.rule.id, look.cause(name), s.facts, s.opens) for name, s in steps.items() if s]
        has_enough = any(len(runs) >= max(condition.min_samples, 1) for runs in judges.values())
        return Seen(found, "" if has_enough else "Too few runs have both a label and the judge's answer.")

    def past(self, look: Look, condition: JudgeDisagreementCondition, since_ns: int) -> Seen[Episode]:
        found = []
        for name, runs in self._compared(look, condition):
            hours = reversed(range(look.now_ns, since_ns, -HOUR))
            steps = filter(None, (disagreement(condition, name, runs, until_ns) for until_ns in hours))
            found += episodes(steps, 1, look.rule.clear_seconds)
        return Seen(found)
