from types import SimpleNamespace

from analysis.runs import EFFECTS, Run

from butfor.server.evaluation.scores.running import Runner
from butfor.server.evaluation.trajectories.building import trajectory_of
from butfor.server.model.scope import Scope

PROJECT = Scope("default", "admin")


def test_a_run_that_cannot_be_read_could_not_be_scored_and_spoils_no_other():
    tasks = {task.trace_id: task for task in (Run().as_usual().task() for _ in range(3))}
    sound, odd_steps, odd_task = tasks

    def of_traces(scope, trace_ids):
        if odd_task in trace_ids:
            raise KeyError
        return {one: tasks[one] for one in trace_ids}

    def of_tasks(scope, found):
        if odd_steps in found:
            raise RecursionError
        return {one: trajectory_of(task, {}, EFFECTS) for one, task in found.items()}

    parts = SimpleNamespace(
        tasks=SimpleNamespace(of_traces=of_traces),
        traces=SimpleNamespace(trace=lambda scope, trace_id: tasks[trace_id].traces[0]),
        stores=SimpleNamespace(subjects=SimpleNamespace(mark=lambda scope, text: text)),
    )
    runner = Runner(parts, SimpleNamespace(of_tasks=of_tasks), None, None)
    outcomes = {
        run.trace_ids[0]: runner.answer(PROJECT, {"type": "no_error"}, run.trajectory).result.outcome
        for run in runner.each_run(PROJECT, list(tasks)).values()
    }
    assert outcomes == {sound: "pass", odd_steps: "unscored", odd_task: "unscored"}
