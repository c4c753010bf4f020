"""However spans are ordered, batched and repeated, and whenever the jobs run, the record reads the same."""

import os
from copy import deepcopy
from dataclasses import replace
from functools import cache
from itertools import groupby, pairwise
from random import Random

from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from support.mapped import CAPTURES, GOLDEN, NOON
from support.spans import TestSpan, chat
from support.workshop import Workshop

from butfor.server.analysis.baselines import named_baselines
from butfor.server.analysis.explain import explain
from butfor.server.drills.generator.faults import Fault
from butfor.server.drills.generator.incident import make_up
from butfor.server.investigation.surroundings import Surroundings
from butfor.server.model.raw import RawLog
from butfor.server.model.time import SECOND
from butfor.server.otlp import Encoding, decode_logs, decode_traces

EXAMPLES = int(os.environ.get("ANY_ORDER_EXAMPLES", 2))


@cache
def captured(capture):
    return [
        record
        for pattern, decode in (("traces-*", decode_traces), ("logs-*", decode_logs))
        for path in sorted((GOLDEN / capture).glob(pattern))
        for record in decode(
            path.read_bytes(), Encoding.JSON if path.suffix == ".json" else Encoding.PROTOBUF
        ).records
    ]


def on_a_clock(record, tick_ns):
    """A coarse one leaves nothing but the order of arrival to tell spans apart."""
    if isinstance(record, RawLog):
        return record
    start_ns, end_ns = (time_ns - time_ns % tick_ns for time_ns in (record.start_ns, record.end_ns))
    return replace(record, start_ns=start_ns, end_ns=end_ns)


def sent(stores, batches, observations, trace_ids):
    shop = Workshop(stores)
    shop.observe(*observations)
    for batch in batches:
        rows = []
        for is_log, records in groupby(deepcopy(batch), lambda record: isinstance(record, RawLog)):
            rows += (shop.preparer.log_rows if is_log else shop.preparer.span_rows)(shop.scope, list(records))
        stores.writer.write(shop.scope, rows).result()
        shop.index.catch_up(shop.scope)
        shop.tasks.of_traces(shop.scope, trace_ids[:5])  # which are then kept while they are incomplete
    return shop


def as_read(shop, trace_ids):
    """The first is explained as its page does it, and the others without good runs."""
    stores, scope = shop.stores, shop.scope
    tasks, runs = shop.tasks.of_traces(scope, trace_ids), stores.runs.get(scope, trace_ids)
    around = Surroundings(stores, shop.tasks, scope, tasks.values())
    read = {"page": shop.explanations.explain(scope, trace_ids[0], [])}
    for trace_id, trace in shop.traces.assembled(scope, stores.spans.traces(scope, trace_ids)).items():
        around.complete(task := replace(tasks[trace_id], review="bad"))
        read["trace", trace_id] = trace
        read["run", trace_id] = replace(runs[trace_id], derived_ns=0, received_ns=0)
        read["content", trace_id] = task.contents
        read["explanation", trace_id] = explain(task, named_baselines([]), around.effects)
    return read


@settings(max_examples=EXAMPLES, deadline=None, derandomize=True, database=None, phases=[Phase.generate])
@given(seed=st.integers())
def test_any_order_batching_and_repetition_reads_the_same(stores, seed):
    chance = Random(seed)
    incident = make_up(chance, chance.choice(list(Fault)), NOON)
    recordings = [incident.spans, *map(captured, chance.sample(CAPTURES, 20))]
    ticks = chance.choices([1, SECOND, 3600 * SECOND], k=len(recordings))
    records = [on_a_clock(one, tick) for all_, tick in zip(recordings, ticks, strict=True) for one in all_]
    observations = incident.observations
    spans = (record for record in records if not isinstance(record, RawLog))
    trace_ids = list(dict.fromkeys([incident.trace_id, *(one.trace_id for one in spans)]))
    expected = as_read(sent(stores, [records], observations, trace_ids), trace_ids)

    records += chance.choices(records, k=len(records) // 3)
    chance.shuffle(records)
    chance.shuffle(observations)
    cuts = sorted({0, len(records), *chance.choices(range(len(records)), k=2)})
    batches = [records[start:end] for start, end in pairwise(cuts)]
    found = as_read(sent(stores, batches, observations, trace_ids), trace_ids)

    assert found.keys() == expected.keys()
    assert [view for view in found if found[view] != expected[view]] == []


def answered(response_id, service, duration_ms):
    call = chat(tokens=(10, 5)) | {"gen_ai.response.id": response_id}
    return TestSpan("chat", call, start_ns=NOON, duration_ms=duration_ms, resource={"service.name": service})


def test_an_id_that_turns_out_to_be_a_constant_leaves_no_twins_and_hides_none(shop):
    def listed_tokens(span):
        shop.index.catch_up(shop.scope)
        return shop.stores.runs.get(shop.scope, [span.trace_id])[span.trace_id].input_tokens

    shop.send(
        inner := answered("mock", "gateway", 5), answered("mock", "shop", 9), answered("real", "shop", 9)
    )
    assert listed_tokens(inner) == 0
    shop.send(*(answered("mock", "shop", 1) for _ in range(200)))
    assert listed_tokens(inner) == 10

    both = answered("real", "gateway", 5)
    shop.send(both, replace(answered("mock", "gateway", 5), trace_id=both.trace_id))
    assert listed_tokens(both) == 10
