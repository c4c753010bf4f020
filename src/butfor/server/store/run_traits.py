"""How many runs, and how many failing ones, have each version and attribute."""

from collections.abc import Collection
from dataclasses import dataclass

from butfor.server.model.filter import Filter
from butfor.server.model.makeup import DIGEST
from butfor.server.model.scope import Scope
from butfor.server.model.traits import Combination, Feature, FeatureGroup, Tally
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition, is_shown, of_matching_runs, readable_attributes
from butfor.server.store.query import Query
from butfor.server.store.rows import IS_SPAN

MAX_VALUE_BYTES = 100

_TASK = "if(task_id = '', cityHash64(trace_id), cityHash64(tenant, task_id))"
_TALLY = (
    "count(), countIf(is_failing), uniqExact(task), uniqExactIf(task, is_failing), sum(cityHash64(trace_id))"
)
_OWN_FEATURES = """arrayConcat(
    [('release', release), ('workflow', workflow), ('service', service), ('environment', environment),
     ('tenant', tenant)],
    arrayMap(item -> ('model', item), models),
    arrayMap(item -> ('tool', item), tools),
    arrayFlatten(arrayMap((artifact, versions) -> arrayMap(item -> ('artifact.' || artifact, item), versions),
        mapKeys(artifacts), mapValues(artifacts))))"""
# Attributes that a run's own fields stand for already, that name one thing, or that tell how a step ended.
_NO_CANDIDATE = (
    r"^(butfor\.|service\.(name|version)$|deployment\.environment|gen_ai\.(operation|response|tool)\.)"
    r"|^(gen_ai\.request\.model|llm\.model_name|tool\.name)$|span[._](kind|type)"
    r"|(^|[._])(session|user|enduser|conversation|thread|run|call|request|response|trace|span)[._]?id$"
    r"|error|exception|status|finish_reason|stop_reason|success|level"
)


@dataclass(frozen=True, slots=True)
class Population:
    chosen: Filter
    failing: Filter
    with_attributes: bool = False  # takes a scan of the runs' spans
    left_out: Collection[str] = ()  # fields
    with_digests: bool = False


def _attributes(query: Query, chosen: Filter) -> str:
    """Each trace's attributes that hold neither content nor a measure, with those of its resources."""
    source = query.spans(IS_SPAN, readable_attributes(query), of_matching_runs(query, chosen))
    value = """if(startsWith(pair.2, '"'), JSONExtractString(pair.2), pair.2)"""
    names = "JSONExtract(attribute_names, 1, 'Array(String)')"
    sent = (
        f"arrayZip({names}, JSONExtractArrayRaw(metadata)), JSONExtractKeysAndValuesRaw(origin, 'resource')"
    )
    return f"""SELECT trace_id, groupUniqArray(('attr.' || pair.1, {value})) AS attributes
        FROM (SELECT trace_id, arrayJoin(arrayConcat({sent})) AS pair {source})
        WHERE length(pair.2) <= {MAX_VALUE_BYTES} AND left(pair.2, 1) NOT IN ('[', '{{') AND pair.2 != 'null'
            AND NOT match(pair.1, {query.text(_NO_CANDIDATE)}) AND {is_shown(query, value)}
        GROUP BY trace_id"""


def _digests(query: Query, chosen: Filter) -> str:
    """Those of each trace's tool schemas and prompts."""
    source = query.makeups(of_matching_runs(query, chosen))
    shown = "1" if query.sees_content else "NOT startsWith(cells[1], 'prompt.')"
    return rf"""SELECT trace_id, groupUniqArray(('part.' || cells[1], cells[3])) AS digests
        FROM (SELECT trace_id, splitByChar('\t', arrayJoin(splitByChar('\n', bundle))) AS cells {source})
        WHERE cells[2] = '{DIGEST}' AND {shown} GROUP BY trace_id"""


def _runs(query: Query, population: Population) -> str:
    own = (
        f"SELECT trace_id, start_ns, spans, {_TASK} AS task, "
        f"toUInt8({condition(query, population.failing)}) AS is_failing, {_OWN_FEATURES} AS own "
        f"{query.runs(condition(query, population.chosen))}"
    )
    features, joined = "own", ""
    if population.with_attributes:
        features = "arrayConcat(own, attributes)"
        joined = f"LEFT JOIN ({_attributes(query, population.chosen)}) AS sent USING trace_id"
    if population.with_digests:
        features = f"arrayConcat({features}, digests)"
        joined += f" LEFT JOIN ({_digests(query, population.chosen)}) AS derived USING trace_id"
    wanted = f"item.2 != '' AND NOT has({query.texts(population.left_out)}, item.1)"
    return (
        f"(SELECT trace_id, start_ns, spans, task, is_failing, "
        f"arrayFilter(item -> {wanted}, {features}) AS features FROM ({own}) AS chosen {joined})"
    )


class RunTraits:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def whole(self, scope: Scope, population: Population) -> tuple[Tally, int]:
        """With the number of spans."""
        query = Query(self._engine, scope)
        ((spans, *tally),) = query.rows(f"SELECT sum(spans), {_TALLY} FROM {_runs(query, population)}")
        return Tally(*tally), spans

    def groups(self, scope: Scope, population: Population, limit: int) -> tuple[Tally, list[FeatureGroup]]:
        """The most common first, whether or not they fail. A value that one task alone has is left out.

        Runs keep arriving, so the whole is counted again with its parts, as a feature that every run has.
        """
        query = Query(self._engine, scope)
        counted = (
            f"SELECT arrayJoin(arrayPushBack(features, ('', ''))) AS feature, tuple({_TALLY}) AS tally, "
            f"min(start_ns) AS first FROM {_runs(query, population)} "
            "GROUP BY feature HAVING tally.3 > 1 OR feature.1 = ''"
        )
        found = query.rows(
            f"SELECT groupArray(feature), tally, min(first) FROM ({counted}) "
            f"GROUP BY tally ORDER BY tally DESC LIMIT {limit + 1:d}"
        )
        groups = [
            FeatureGroup(list(map(tuple, group)), Tally(*tally), first) for group, tally, first in found
        ]
        return groups[0].tally if groups else Tally(0, 0, 0, 0, 0), groups[1:]

    def combinations(self, scope: Scope, population: Population, among: list[Feature]) -> list[Combination]:
        query = Query(self._engine, scope)
        asked = (
            f"arrayZip({query.texts(name for name, _ in among)}, {query.texts(value for _, value in among)})"
        )
        held = f"arraySort(groupUniqArrayArray(arrayFilter(item -> has({asked}, item), features)))"
        runs = _runs(query, population)
        tasks = f"SELECT {held} AS held, max(is_failing) AS has_failed FROM {runs} GROUP BY task"
        found = query.rows(f"SELECT held, count(), countIf(has_failed) FROM ({tasks}) GROUP BY held")
        return [Combination(frozenset(map(tuple, held)), count, failed) for held, count, failed in found]
