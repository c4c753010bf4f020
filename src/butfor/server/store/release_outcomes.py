"""How the runs that match a filter turned out."""

import math
from collections import Counter
from dataclasses import dataclass, field

from butfor.server.model.feedback import NEUTRAL
from butfor.server.model.filter import Filter
from butfor.server.model.scope import Scope
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query

_MOST_EVALUATORS = 30
_Z95 = 1.96


@dataclass(frozen=True, slots=True)
class Moments:
    runs: int
    mean: float
    deviation: float


@dataclass(slots=True)
class Tallies:
    runs: int
    tasks: int
    errors: int
    cost: Moments
    unpriced: int
    latency: tuple[float, float, float]  # the median, between the bounds of its 95% interval
    explained: int = 0
    incidents: Counter[str] = field(default_factory=Counter)  # runs by the incident's id
    headlines: dict[str, str] = field(default_factory=dict)
    acted: int = 0
    final_states: Counter[str] = field(default_factory=Counter)
    rated: int = 0
    rated_bad: int = 0
    # By evaluator: the runs that it passed or failed, and those that it failed; or else its values.
    judged: dict[str, tuple[int, int]] = field(default_factory=dict)
    valued: dict[str, Moments] = field(default_factory=dict)


def _median_levels(runs: int) -> str:
    """The ranks between which the true median lies, whatever the distribution."""
    reach = min(_Z95 / 2 / math.sqrt(max(runs, 1)), 0.5)
    return f"{0.5 - reach:.6f}, 0.5, {0.5 + reach:.6f}"


def _moments(values: str) -> str:
    return f"count({values}), ifNull(avg({values}), 0), ifNull(ifNotFinite(stddevSamp({values}), 0), 0)"


def tallies(engine: Engine, scope: Scope, chosen: Filter, about_runs: int) -> Tallies:
    """`chosen` is a condition that needs no column but `trace_id`."""
    query = Query(engine, scope)
    among = condition(query, chosen)
    ((runs, tasks, errors, unpriced, latency, *cost),) = query.rows(
        "SELECT count(), countIf(task_id = '') + uniqExactIf(cityHash64(tenant, task_id), task_id != ''), "
        "countIf(status = 'error'), countIf(notEmpty(unpriced_models)), "
        f"quantilesExactInclusive({_median_levels(about_runs)})(duration_ms), "
        f"{_moments('if(empty(unpriced_models), cost, NULL)')} {query.unexpired_runs(among)}"
    )
    found = Tallies(runs, tasks, errors, Moments(*cost), unpriced, tuple(latency))
    _add_verdicts(found, query, among)
    _add_signals(found, query, among)
    return found


def _add_verdicts(found: Tallies, query: Query, among: str) -> None:
    for incident_id, states, runs, headline in query.rows(
        "SELECT incident_id, arraySort(arrayDistinct(final_states)) AS states, count(), "
        f"argMax(headline, start_ns) {query.verdicts(among)} GROUP BY incident_id, states"
    ):
        found.explained += runs
        found.acted += runs if states else 0
        found.final_states.update(dict.fromkeys(states, runs))
        if incident_id:
            found.incidents[incident_id] += runs
            found.headlines[incident_id] = headline


def _add_signals(found: Tallies, query: Query, among: str) -> None:
    """A row for each evaluator, and one for the runs themselves."""
    value = "arrayAvg(arrayFilter((v, e) -> e = evaluator, score_values, valued))"
    for evaluator, rated, bad, judged, failed, *moments in query.rows(
        "SELECT arrayJoin(arrayPushBack(mapKeys(outcomes), '')) AS evaluator, countIf(notEmpty(ratings)), "
        f"countIf(arrayExists(rating -> rating < {NEUTRAL}, ratings)), "
        "countIf(outcomes[evaluator] IN ('pass', 'fail')), countIf(outcomes[evaluator] = 'fail'), "
        f"{_moments(f'if(has(valued, evaluator), {value}, NULL)')} {query.signals(among)} "
        f"GROUP BY evaluator ORDER BY count() DESC, evaluator LIMIT {_MOST_EVALUATORS + 1}"
    ):
        if not evaluator:
            found.rated, found.rated_bad = rated, bad
        elif judged:
            found.judged[evaluator] = judged, failed
        elif moments[0]:
            found.valued[evaluator] = Moments(*moments)
