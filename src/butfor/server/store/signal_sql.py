"""Conditions on scores and feedback, and the incidents that failed evaluations make."""

from butfor.server.model.feedback import NEUTRAL
from butfor.server.model.filter import Condition
from butfor.server.model.incident import FAILED_EVALUATION
from butfor.server.store.query import Query, of_traces_in

_SENTIMENTS = {"good": ">", "neutral": "=", "bad": "<"}


def has_signals(query: Query, test: str) -> str:
    return of_traces_in(query.signals(test))


def signal_condition(query: Query, chosen: Condition) -> str:
    """Numbers stand for values and ratings, and texts for outcomes, sentiments and kinds."""
    name = chosen.field.name
    words = [value for value in chosen.values if isinstance(value, str) and value != "none"]
    numbers = [value for value in chosen.values if not isinstance(value, str)]
    if len(numbers) > 1:  # a test for each could be more than the engine takes in one query
        tests = [f"has({query.numbers(numbers)}, item)"]
    else:
        tests = [f"item {chosen.operator} {query.number(number)}" for number in numbers]
    if name == "score.":
        evaluator = query.text(chosen.member)
        present = f"mapContains(outcomes, {evaluator})"
        tests = [f"arrayExists((of, item) -> of = {evaluator} AND {t}, valued, score_values)" for t in tests]
        tests += [f"outcomes[{evaluator}] IN {query.texts(words)}"] if words else []
    elif name == "feedback.rating":
        present = "notEmpty(ratings)"
        tests += [f"item {_SENTIMENTS[word]} {NEUTRAL}" for word in dict.fromkeys(words)]
        tests = [f"arrayExists(item -> {test}, ratings)" for test in tests]
    else:
        items = "mapValues(outcomes)" if name == "evaluation" else "kinds"
        present, tests = f"notEmpty({items})", [f"hasAny({items}, {query.texts(words)})"] if words else []
    test = " OR ".join(tests) or "false"
    if "none" in chosen.values:
        return f"NOT ({has_signals(query, f'{present} AND NOT ({test})')})"
    return has_signals(query, test)


def evaluation_incidents(query: Query, *of_traces: str) -> str:
    """A row for each evaluator that fails a run for which no detector found a cause."""
    causeless = query.verdicts("incident_id = ''", *of_traces)
    return f"""
        SELECT lower(left(hex(SHA256(toJSONString([workflow, '{FAILED_EVALUATION}', evaluator]))), 16))
                AS incident_id,
            workflow, '{FAILED_EVALUATION}' AS category, '{FAILED_EVALUATION}' AS code, evaluator AS subject,
            concat('The evaluation “', evaluator, '” failed', if(is_opinion, ', in a judge''s opinion', ''))
                AS headline,
            if(is_opinion, 'low', 'medium') AS severity, 'agent_owner' AS party, start_ns, release, trace_id
        FROM (SELECT trace_id, start_ns, workflow, release {causeless}) AS explained
        JOIN (
            SELECT trace_id, arrayJoin(mapKeys(incidents)) AS evaluator, incidents[evaluator] AS is_opinion
            {query.signals("notEmpty(incidents)", *of_traces)}
        ) AS failed USING trace_id
    """
