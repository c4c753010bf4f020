"""A filter as a condition on the table `runs`."""

from butfor.server.model.calls import CALL_FIELDS
from butfor.server.model.filter import (
    OF_MAKEUPS,
    OF_SIGNALS,
    AllOf,
    AnyLabel,
    AnyOf,
    AnyTrace,
    Arrived,
    Condition,
    Field,
    Filter,
    Not,
    RuledOut,
    where,
)
from butfor.server.model.guarding import GUARDING_FIELDS
from butfor.server.model.labels import LABEL_PATTERN
from butfor.server.model.prompt_calls import PROMPT_PREFIX
from butfor.server.store.call_sql import has_call, of_one_call
from butfor.server.store.comparison_sql import compare
from butfor.server.store.guarding_sql import guarding_condition, of_one_item
from butfor.server.store.histories import STAND_IN
from butfor.server.store.makeup_sql import makeup_condition, of_one_agent
from butfor.server.store.passage_search import history_contains
from butfor.server.store.query import IS_STORED, Query, of_traces_in
from butfor.server.store.rows import IS_SPAN
from butfor.server.store.search import matches
from butfor.server.store.signal_sql import evaluation_incidents, has_signals, signal_condition
from butfor.server.store.withheld import EVIDENCE_PREFIXES

_COLUMNS = {
    "tool": "tools",
    "model": "models",
    "prompt": f"""arrayFlatten(arrayMap(
        (artifact, versions) -> arrayMap(
            one -> concat(substring(artifact, {len(PROMPT_PREFIX) + 1}), '@', one),
            if(artifact LIKE '{PROMPT_PREFIX}_%', versions, [])),
        mapKeys(artifacts), mapValues(artifacts)))""",
    "storage": f"multiIf({IS_STORED}, 'stored', dropped, 'sampled_out', 'expired')",
    "session": "session_id",
    "user": "user_id",
    "task": "task_id",
    "trace": "trace_id",
    "started": "start_ns",
    "duration": "duration_ms",
    "tokens": "(input_tokens + output_tokens)",
    "key.": "keys",
    "artifact.": "artifacts",
}


def column_of(field_name: str) -> str:
    return _COLUMNS.get(field_name, field_name)


def column(query: Query, field: Field, member: str) -> str:
    name = column_of(field.name)
    return f"{name}[{query.text(member)}]" if member else name


def condition(query: Query, chosen: Filter) -> str:
    match chosen:
        case AllOf(parts):
            of_a_call, others = of_one_call(parts)
            of_an_item, others = of_one_item(query, others)
            of_an_item += [has_call(query, AllOf(tuple(of_a_call)))] if of_a_call else []
            of_an_agent, rest = of_one_agent(query, others)
            tests = (*of_an_item, *of_an_agent, *(condition(query, part) for part in rest))
            return " AND ".join(f"({test})" for test in tests) or "1"
        case AnyOf(parts):
            return " OR ".join(f"({condition(query, part)})" for part in parts) or "0"
        case Not(part):
            return f"NOT ({condition(query, part)})"
        case AnyTrace(trace_ids):
            return f"trace_id IN {query.texts(trace_ids)}"
        case AnyLabel(marks):
            return has_signals(query, f"hasAny(labels, {query.texts(marks)})")
        case Arrived(first_ns, last_ns):
            return f"received_ns BETWEEN {query.integer(first_ns)} AND {query.integer(last_ns)}"
        case RuledOut():
            return has_signals(query, "rules_out")
        case Condition(field=Field(name=name)) if name in OF_SIGNALS:
            return signal_condition(query, chosen)
        case Condition(field=Field(name=name)) if name in CALL_FIELDS:
            return has_call(query, chosen)
        case Condition(field=Field(name=name)) if name in GUARDING_FIELDS:
            return guarding_condition(query, chosen)
        case Condition(field=Field(name=name)) if name in OF_MAKEUPS:
            return makeup_condition(query, chosen)
        case Condition(field=Field(name="text")):
            return has_span(query, matches(query, str(chosen.values[0])))
        case Condition(field=Field(name="cause" | "severity" | "incident" | "final_state")):
            return _verdict_condition(query, chosen)
        case Condition(field=Field(name="attr.")):
            return has_span(query, _attribute_condition(query, chosen))
        case Condition(field=Field(name="artifact.")):
            versions = column(query, chosen.field, chosen.member)
            stated = f"if(empty({versions}), [''], {versions})"
            return f"arrayExists(item -> {compare(query, 'item', chosen)}, {stated})"
        case Condition(field=Field(type="list")):
            return f"arrayExists(item -> {compare(query, 'item', chosen)}, {column(query, chosen.field, '')})"
        case Condition():
            return compare(query, column(query, chosen.field, chosen.member), chosen)


def has_failed(query: Query) -> str:
    """A run has failed if it ended in an error, or if it has a root cause however it ended."""
    return f"(status = 'error' OR NOT ({condition(query, where('cause', '=', 'none'))}))"


def has_span(query: Query, *conditions: str) -> str:
    return of_traces_in(query.spans(*conditions))


def of_matching_runs(query: Query, chosen: Filter) -> str:
    return of_traces_in(query.runs(condition(query, chosen)))


def _verdict_condition(query: Query, chosen: Condition) -> str:
    """A run that has not been explained yet has the cause none."""
    values = query.texts(map(str, chosen.values))
    if chosen.field.name == "cause" and "none" in chosen.values:
        other_cause = query.verdicts("category != ''", f"category NOT IN {values}")
        return f"trace_id NOT IN (SELECT trace_id {other_cause})"
    test = {
        "cause": f"category IN {values}",
        "severity": f"severity IN {values}",
        "incident": f"leads_task AND incident_id != '' AND incident_id IN {values}",
        "final_state": f"hasAny(final_states, {values})",
    }[chosen.field.name]
    traces = f"SELECT trace_id {query.verdicts(test)}"
    if chosen.field.name == "incident":
        traces += (
            f" UNION ALL SELECT trace_id FROM ({evaluation_incidents(query)}) WHERE incident_id IN {values}"
        )
    return f"trace_id IN ({traces})"


def _attribute_condition(query: Query, chosen: Condition) -> str:
    if not query.sees_evidence and chosen.member.startswith(EVIDENCE_PREFIXES):
        return "0"
    name = query.text(chosen.member)
    groups = ("metadata", "measures", "content") if query.sees_content else ("metadata", "measures")
    places = [
        f"JSONExtractRaw({values}, indexOf(JSONExtract(attribute_names, {group}, 'Array(String)'), {name}))"
        for group, values in enumerate(groups, 1)
    ]
    places.append(f"JSONExtractRaw(origin, 'resource', {name})")
    sent = f"arrayFilter(raw -> raw != '', [{', '.join(places)}])"
    items = f"arrayFlatten(arrayMap(raw -> if(raw LIKE '[%', JSONExtractArrayRaw(raw), [raw]), {sent}))"
    texts = f"""arrayMap(raw -> if(raw LIKE '"%', JSONExtractString(raw), raw), {items})"""
    # The first test is cheap, and spares most rows the second.
    quoted = f"toJSONString({name})" if "/" not in chosen.member else "''"
    named = f"position(attribute_names, {quoted}) OR position(origin, {quoted})"
    test = f"({compare(query, 'item', chosen)}) AND {is_shown(query, 'item')}"
    if chosen.operator == "~":
        test += f" AND item != '{STAND_IN}'"
    is_met = f"arrayExists(item -> {test}, {texts})"
    if chosen.operator == "~" and query.sees_content and query.has_passages():
        is_met += f" OR (has({texts}, '{STAND_IN}') AND {history_contains(query, str(chosen.values[0]))})"
    return f"({named}) AND {readable_attributes(query)} AND ({is_met})"


def is_shown(query: Query, attribute_value: str) -> str:
    return "1" if query.sees_content else f"match({attribute_value}, {query.text(LABEL_PATTERN)})"


def readable_attributes(query: Query) -> str:
    """A condition on the rows whose attributes the reader may ask about."""
    of_content = "1" if query.sees_content else IS_SPAN
    return of_content if query.sees_evidence else f"{of_content} AND data_class != 'evidence'"
