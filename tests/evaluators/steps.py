"""Trajectories written out by hand. A step's span id is its place, from 1, after the agent's `0`."""

from butfor.evaluators import Trajectory, TrajectoryStep, evaluate


def tool(name, arguments=None, result="ok", **fields):
    return TrajectoryStep("tool", name, input=arguments or {}, output=result, **{"outcome": "done"} | fields)


def action(name, arguments=None, decided="allow", attempts=({},), **fields):
    tries = [{"span_id": f"try{n}", "outcome": "committed"} | one for n, one in enumerate(attempts, 1)]
    decision = decided and {"outcome": decided, "span_id": "decision", "digest": "sha256:aa"}
    usual = {"writes": True, "outcome": "done" if tries else "held", "decision": decision, "attempts": tries}
    usual["other_spans"] = ["decision", *(one["span_id"] for one in tries)]
    return TrajectoryStep("action", name, input=arguments or {}, **usual | fields)


def model_call(**fields):
    return TrajectoryStep("llm", "gpt-4.1", **{"output": [{"role": "assistant", "parts": []}]} | fields)


def search(*documents, **fields):
    return TrajectoryStep("retrieval", "help", output=list(documents), **fields)


def run(*steps, output="Done.", **fields):
    every = [TrajectoryStep("agent", "desk"), *steps]
    for place, step in enumerate(every):
        step.trace_id, step.span_id = "trace", str(place)
        step.parent_id = step.parent_id or ("0" if place else "")
    return Trajectory("trace", output=output, steps=every, answer_span_id="0", **fields)


def outcome(spec, judged, **options):
    return evaluate(spec, judged, **options).outcome


def fault(spec, judged, **options):
    result = evaluate(spec, judged, **options)
    assert result.outcome == "fail", result
    return result.span_id, result.reason
