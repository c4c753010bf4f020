from analysis.runs import Run

from butfor.server.analysis.blast.writes import attempted_writes
from butfor.server.analysis.effects import ToolEffects
from butfor.server.analysis.graph.task_graph import graph_of
from butfor.server.model.task import Observation


def test_a_stock_tool_that_a_reconciler_looked_up_is_a_write_with_its_final_state():
    run = Run()
    run.call("frobnicate", {"claim": "C-1"}, error="Refused")
    task = run.task()
    (call,) = graph_of(task).calls
    assert attempted_writes(task, ToolEffects()) == []
    task.observations = [Observation("C-1", "books", [{}, {}], call.step.span.end_ns, calls=[call.step.ref])]
    (attempted,) = attempted_writes(task, ToolEffects())
    assert (attempted.write.final_state, attempted.is_real) == ("duplicated", True)
