"""Which traces are explained together. Each write is named for the part of the story that it is in."""

import pytest
from support.spans import TestSpan, tool, unique


@pytest.fixture(scope="module")
def server(unsettled_server):
    return unsettled_server


def write(name, parent=None, links=(), **context):
    names = {"task": "butfor.task.id", "tenant": "butfor.tenant", "action": "butfor.action.id"}
    attributes = tool(f"update_{name}", {}) | {names[key]: value for key, value in context.items()}
    return parent.child(name, attributes, links=links) if parent else TestSpan(name, attributes, links=links)


def story(server, span):
    steps = server.get(f"/traces/{span.trace_id}/comparison")["steps"]
    return " ".join(
        sorted(
            step["name"].removeprefix("update_")
            for step in steps
            if step["name"].startswith("update_") and step["run"]
        )
    )


def test_task_ids_and_links_join_in_a_chain(server):
    task = unique("task")
    first, second = write("a", task=task), write("b", task=task)
    third = write("c", links=[second])
    fourth = write("d", links=[third])
    server.send(first, second, third, fourth, write("unrelated", task=unique("task")))
    assert [story(server, span) for span in (first, fourth)] == ["a b c d"] * 2


def test_a_link_does_not_merge_tasks_or_tenants(server):
    task = unique("task")
    ours = write("ours", task=task, tenant="acme")
    server.send(
        ours,
        write("other_task", task=unique("task"), links=[ours]),
        write("other_tenant", task=task, tenant="bolt"),
    )
    assert story(server, ours) == "ours"


def test_a_batch_worker_lends_each_task_its_own_spans(server):
    requests = [write(f"request{n}", task=unique("task")) for n in range(3)]
    batch = TestSpan("drain queue", links=requests)
    handlers = [write(f"handler{n}", batch, links=[request]) for n, request in enumerate(requests)]
    server.send(
        *requests, batch, *handlers, *(write(f"inner{n}", handler) for n, handler in enumerate(handlers))
    )
    assert story(server, requests[1]) == "handler1 inner1 request1"


def test_a_batch_worker_that_states_task_ids_lends_likewise(server):
    tasks = [unique("task") for _ in range(2)]
    batch = TestSpan("drain queue")
    requests = [write(f"request{n}", task=task) for n, task in enumerate(tasks)]
    server.send(*requests, batch, *(write(f"handler{n}", batch, task=task) for n, task in enumerate(tasks)))
    assert story(server, requests[0]) == "handler0 request0"


def test_a_task_id_carries_over_links_so_that_a_batch_fuses_nothing_further_down(server):
    first, second = write("first", task=unique("task")), write("second", task=unique("task"))
    approval = write("approval", links=[first])
    batch = TestSpan("drain queue")
    jobs = [write("first_job", batch, links=[approval]), write("second_job", batch, links=[second])]
    server.send(first, second, approval, batch, *jobs)
    assert [story(server, span) for span in (first, approval)] == ["approval first first_job"] * 2
    assert story(server, second) == "second second_job"


@pytest.mark.parametrize("tie", ["trace", "task", "action", "link in", "link out"])
def test_a_task_that_was_read_before_takes_in_whatever_joins_it_later(server, tie):
    target = write("late")
    ids = {"task": unique("Task"), "action": unique("Action")}
    first = write("first", links=[target] if tie == "link out" else [], task=ids["task"])
    stage = TestSpan(
        "stage", {"butfor.action.id": ids["action"]}, trace_id=first.trace_id, parent_id=first.span_id
    )
    server.send(first, stage)
    for _ in range(2):
        assert story(server, first) == "first"
        server.send(write("unrelated"))
    other_stage = target.child("stage", {"butfor.action.id": ids["action"]})
    late = {
        "trace": [write("late", first)],
        "task": [write("late", task=ids["task"])],
        "action": [target, other_stage],
        "link in": [write("late", links=[first])],
        "link out": [target],
    }
    server.send(*late[tie])
    assert story(server, first) == "first late"


def test_a_task_over_the_limit_is_not_compared_with_itself(server):
    name, task = unique("step"), unique("task")
    spans = [write(name, task=task) for _ in range(520)]
    server.send(*spans, other := write(name, task=unique("task")))
    explanation = server.get(f"/traces/{spans[0].trace_id}/explanation")
    assert explanation["baselines"] == [other.trace_id]
    assert explanation["evidence_gaps"][0]["code"] == "too_many_traces"
    assert "Only 500 traces of this task were read" in explanation["account"]["went_wrong"]["text"]
    assert len(story(server, spans[0]).split()) == 500


def test_a_task_at_the_limit_is_whole(server):
    name, task = unique("step"), unique("task")
    spans = [write(name, task=task, tenant="acme") for _ in range(500)]
    server.send(*spans, write(name, task=task, tenant="bolt"))
    gaps = server.get(f"/traces/{spans[0].trace_id}/explanation")["evidence_gaps"]
    assert "too_many_traces" not in [gap["code"] for gap in gaps]
