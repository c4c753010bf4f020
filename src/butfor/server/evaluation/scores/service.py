"""Scores, the evaluators that give them and the rules that run those."""

from collections.abc import Iterator, Sequence

from butfor.server.evaluation.judges.service import Judges
from butfor.server.evaluation.parts import Parts
from butfor.server.evaluation.scores.evaluators import EvaluatorStore
from butfor.server.evaluation.scores.model import NewScore, Score
from butfor.server.evaluation.scores.rows import RowMaker, own_trace_ids
from butfor.server.evaluation.scores.standing import Scoring
from butfor.server.evaluation.scores.store import ScoreStore, insert_scorings
from butfor.server.evaluation.trajectories.service import Trajectories
from butfor.server.investigation.errors import NotFoundError
from butfor.server.model.scope import Scope


class Scores:
    def __init__(self, parts: Parts, trajectories: Trajectories, judges: Judges) -> None:
        self._parts = parts
        self._rows = RowMaker(parts)
        self.store = ScoreStore(parts.stores)
        self.evaluators = EvaluatorStore(parts.stores.records)

    def add(self, scope: Scope, given: Sequence[NewScore]) -> list[Score]:
        """All of them, or none."""
        tasks = self._parts.tasks.of_traces(scope, list({new.result.trace_id for new in given}))
        scorings = []
        for new in given:
            if not (task := tasks.get(new.result.trace_id)):
                raise NotFoundError(f"No trace has the id {new.result.trace_id}.")
            scorings.append(Scoring(own_trace_ids(task), self._rows.rows(scope, task, [new])))
        with self._parts.stores.records.writing() as connection:
            insert_scorings(connection, scope, scorings)
        return [row.shown(scope) for scoring in scorings for row in scoring.rows]

    def work(self, scope: Scope) -> Iterator[None]:
        yield from ()
