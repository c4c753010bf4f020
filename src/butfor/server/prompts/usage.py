"""A version's runs, cost, latency, scores and incidents, from the engine's tables of runs."""

import math

from butfor.server.investigation.filter_language import parse_filter
from butfor.server.investigation.run_lists import Selection
from butfor.server.model.filter import Filter
from butfor.server.model.incident import SEVERITIES
from butfor.server.model.prompt_calls import PROMPT_PREFIX
from butfor.server.model.scope import Scope
from butfor.server.model.time import moment
from butfor.server.parts import Parts
from butfor.server.prompts.usage_model import (
    CountedRuns,
    PromptCalls,
    UsageOfPrompt,
    UsedPrompt,
    VersionIncident,
    VersionScores,
    VersionUsage,
)
from butfor.server.store.engine import Engine
from butfor.server.store.filter_sql import condition
from butfor.server.store.query import Query
from butfor.server.store.signal_sql import evaluation_incidents

MAX_PROMPTS = 1000
MAX_VERSIONS = 200
MAX_EVALUATORS = 50
MAX_INCIDENTS = 20

# What is counted and what a link opens are the same text.
_COUNTED = ("(status = error or cause != none)", "feedback.rating = good", "feedback.rating = bad")


def _written(word: str) -> str:
    """As the filter language reads it."""
    is_plain = word.replace(".", "").replace("-", "").replace("_", "").isalnum()
    if is_plain and word.lower() not in ("and", "or", "not", "in"):
        return word
    return '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'


def _naming(name: str, test: str, selection: Selection) -> str:
    own = f"{_written(f'artifact.{PROMPT_PREFIX}{name}')} {test}"
    return f"{own} and ({selection.filter})" if selection.filter.strip() else own


def _known(number: float | None) -> float | None:
    return number if number is not None and math.isfinite(number) else None


class PromptUsage:
    def __init__(self, parts: Parts) -> None:
        self._parts = parts

    def prompts(self, scope: Scope, selection: Selection) -> list[UsedPrompt]:
        """The most recently used first."""
        chosen = self._parts.run_lists.filter(scope, selection)
        self._parts.run_index.catch_up(scope)
        query = Query(self._parts.stores.engine, scope)
        is_prompt = f"startsWith(artifact, '{PROMPT_PREFIX}') AND artifact != '{PROMPT_PREFIX}'"
        found = query.rows(
            "SELECT arrayJoin(mapKeys(artifacts)) AS artifact, count(), uniqExactArray(artifacts[artifact]), "
            "argMax(artifacts[artifact][-1], start_ns), max(start_ns) AS last "
            f"{query.unexpired_runs(condition(query, chosen), is_prompt)} "
            f"GROUP BY artifact ORDER BY last DESC, artifact LIMIT {MAX_PROMPTS}"
        )
        named = ((artifact.removeprefix(PROMPT_PREFIX), *rest) for artifact, *rest in found)
        return [
            UsedPrompt(name, runs, versions, version, moment(last), _naming(name, '!= ""', selection))
            for name, runs, versions, version, last in named
        ]

    def versions(self, scope: Scope, name: str, selection: Selection) -> UsageOfPrompt:
        parts = self._parts
        chosen = parts.run_lists.filter(scope, selection)
        lag_seconds = max(parts.run_index.catch_up(scope), parts.verdict_index.lag_seconds(scope))
        parts.run_index.catch_up_signals(scope)
        runs = _RunsOfPrompt(parts.stores.engine, scope, name, chosen)
        versions, total = runs.by_version(selection)
        if versions:
            runs.add_calls(versions)
            runs.add_scores(versions)
            runs.add_incidents(versions)
        return UsageOfPrompt(name, list(versions.values()), total - len(versions), lag_seconds)


class _RunsOfPrompt:
    def __init__(self, engine: Engine, scope: Scope, name: str, chosen: Filter) -> None:
        self._name = name
        self._query = query = Query(engine, scope)
        self._versions = f"artifacts[{query.text(PROMPT_PREFIX + name)}]"
        self._source = query.unexpired_runs(condition(query, chosen), f"notEmpty({self._versions})")
        self._uses = f"(SELECT trace_id, arrayJoin({self._versions}) AS version {self._source}) AS uses"

    def by_version(self, selection: Selection) -> tuple[dict[str, VersionUsage], int]:
        query = self._query
        counts = ", ".join(f"countIf({condition(query, parse_filter(text))})" for text in _COUNTED)
        found = query.rows(
            f"SELECT count() OVER (), arrayJoin({self._versions}) AS version, count(), "
            f"min(start_ns) AS first, max(start_ns), {counts} {self._source} "
            f"GROUP BY version ORDER BY first DESC, version DESC LIMIT {MAX_VERSIONS}"
        )
        versions = {}
        for _, version, runs, first, last, *counted in found:
            own = _naming(self._name, f"= {_written(version)}", selection)
            failed, good, bad = (
                CountedRuns(number, f"{own} and {text}")
                for number, text in zip(counted, _COUNTED, strict=True)
            )
            versions[version] = VersionUsage(
                version, runs, own, moment(first), moment(last), failed, good, bad
            )
        return versions, found[0][0] if found else 0

    def add_calls(self, versions: dict[str, VersionUsage]) -> None:
        query = self._query
        own = f"arrayFilter(one -> one.1 = {query.text(self._name)}, prompt_calls)"
        found = query.rows(
            "SELECT call.2 AS version, count(), countIf(call.7), sum(call.4), sum(call.5), sum(call.6), "
            "count(call.6), countIf(isNull(call.6) AND call.4 + call.5 > 0), "
            "quantilesExactInclusiveIf(0.5, 0.95)(call.3, NOT call.7) "
            f"FROM (SELECT arrayJoin({own}) AS call {self._source}) "
            f"WHERE version IN {query.texts(versions)} GROUP BY version"
        )
        for version, *figures, (median, p95) in found:
            calls = versions[version].calls = PromptCalls(*figures)
            calls.median_ms, calls.p95_ms = _known(median), _known(p95)

    def add_scores(self, versions: dict[str, VersionUsage]) -> None:
        query = self._query
        found = query.rows(
            "SELECT version, evaluator, countIf(outcome != 'unscored') AS scored, countIf(outcome = 'pass'), "
            f"countIf(outcome = 'fail'), avgArray(numbers) FROM {self._uses} JOIN ("
            "SELECT trace_id, arrayJoin(mapKeys(outcomes)) AS evaluator, outcomes[evaluator] AS outcome, "
            "arrayFilter((number, of) -> of = evaluator, score_values, valued) AS numbers "
            f"{query.signals(f'trace_id IN (SELECT trace_id {self._source})')}) AS said USING trace_id "
            f"WHERE version IN {query.texts(versions)} GROUP BY version, evaluator HAVING scored > 0 "
            f"ORDER BY scored DESC, evaluator LIMIT {MAX_EVALUATORS} BY version"
        )
        for version, evaluator, *counted, mean in found:
            field = f"{versions[version].filter} and {_written(f'score.{evaluator}')}"
            scored, passed, failed = (
                CountedRuns(number, f"{field} {test}")
                for number, test in zip(counted, ("in (pass, fail, scored)", "= pass", "= fail"), strict=True)
            )
            versions[version].scores.append(VersionScores(evaluator, scored, passed, failed, _known(mean)))

    def add_incidents(self, versions: dict[str, VersionUsage]) -> None:
        query = self._query
        columns = "trace_id, incident_id, headline, severity, start_ns"
        causes = query.verdicts("leads_task", "incident_id != ''")
        found = query.rows(
            "SELECT version, incident_id, argMax(headline, start_ns), "
            f"argMin(severity, indexOf({query.texts(SEVERITIES)}, severity)), count() AS counted "
            f"FROM {self._uses} JOIN (SELECT {columns} {causes} "
            f"UNION ALL SELECT {columns} FROM ({evaluation_incidents(query)})) AS caused USING trace_id "
            f"WHERE version IN {query.texts(versions)} GROUP BY version, incident_id "
            f"ORDER BY counted DESC, incident_id LIMIT {MAX_INCIDENTS} BY version"
        )
        for version, incident_id, headline, severity, runs in found:
            its_runs = f"{versions[version].filter} and incident = {incident_id}"
            versions[version].incidents.append(
                VersionIncident(incident_id, headline, severity, runs, its_runs)
            )
