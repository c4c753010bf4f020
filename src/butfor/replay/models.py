"""Model calls: a recorded reply while everything that the model sees is as it was, and then live."""

from functools import wraps
from typing import Any

from butfor.evaluators.trajectory import TrajectoryStep
from butfor.replay.calls import answering, permit
from butfor.replay.prompts import PREFIX
from butfor.replay.rebuilding import Function
from butfor.replay.record import Record, as_recorded, exactly, same_request
from butfor.replay.state import State, is_permitted
from butfor.sdk.steps import Step
from butfor.sdk.values import as_json
from butfor.signatures import signature_of


def go_live(state: State, why: str) -> None:
    if state.replies == "recorded":
        state.stop("needs_model", f"{why}, and only recorded replies are allowed.")
    with state.lock:
        state.live_calls += 1


def changed_model(state: State, model: object) -> str | None:
    """The model to call instead, if this is the one that the replay changes."""
    change = state.change
    if change is None or change.kind != "model" or model != change.name:
        return None
    state.read_change()
    return change.version if change.applies else None


class Models:
    def __init__(self, state: State, record: Record) -> None:
        self._state, self._record = state, record
        self._recorded = [step for step in record.steps if step.kind == "llm"]
        self.requests: dict[int, str] = {}  # of live calls, by span id

    def block(self, step: Step) -> None:
        self._live(step, "A model call in a `with` block cannot be answered from the record")

    def call(self, step: Step, function: Function) -> Function:
        state = self._state
        if step.kind == "embedding":
            self._live(step, "Embeddings are not recorded")
            return function
        if state.replies == "live" or state.has_diverged:
            why = "A recorded reply cannot react to a change"
        elif state.change and state.change.kind == "model":
            why = "A recorded reply cannot come from another model"
        elif (found := self._take(step)) is None:
            why = "The model is asked something that the record does not hold"
            if self._recorded and state.replies == "auto" and not is_permitted():
                state.note("other_request", f"{why}, so it is live from there on.")
        elif state.change and state.change.kind == "prompt" and PREFIX + state.change.name in found.versions:
            why = "A recorded reply cannot come from another prompt"  # which its function may yet fetch
        elif found.error is None and "output" in found.unrecorded:
            why = "The record lacks the model's reply"
        else:
            return self._recorded_reply(step, function, found)
        self._live(step, why)
        return self._with_changed_model(step, function)

    def _take(self, step: Step) -> TrajectoryStep | None:
        asked = as_recorded(step)

        def fits(one: TrajectoryStep) -> bool:
            return (
                (not step.has("model") or asked.name == one.name)
                and (not step.has("tools") or asked.tools == one.tools)
                and (not step.has("parameters") or asked.parameters == one.parameters)
                and all(one.versions.get(name) == version for name, version in asked.versions.items())
                and same_request(asked, one, step.has("messages"))
            )

        return self._record.take(self._recorded, fits)

    def _recorded_reply(self, step: Step, function: Function, found: TrajectoryStep) -> Function:
        with self._state.lock:
            self._state.recorded_calls += 1
        usage = {"input_tokens": found.input_tokens, "output_tokens": found.output_tokens}
        if not step.has("messages"):
            step.record({"messages": found.input, "tools": found.tools or None})
        step.record({"model": found.name, "response_model": found.version, "reply": found.output, **usage})
        returned = found.output if found.returned is None else found.returned
        return answering(function, exactly(found, returned), found.error)

    def _live(self, step: Step, why: str) -> None:
        if not is_permitted():
            go_live(self._state, why)
        self._state.has_diverged |= step.kind == "llm"
        self.requests[step.span.get_span_context().span_id] = as_json(step.said())
        is_free = is_permitted(beyond_network=True) or step.fields.get("replay") == "live"
        permit(step, "anything" if is_free else "network")

    def _with_changed_model(self, step: Step, function: Function) -> Function:
        change = self._state.change
        if change is None or change.kind != "model":
            return function

        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            bound = signature_of(function).bind(*args, **kwargs)
            bound.apply_defaults()
            holder = bound.arguments if "model" in bound.arguments else bound.arguments.get("kwargs", {})
            if model := changed_model(self._state, holder.get("model")):
                holder["model"] = model
                step.record({"model": model})
            return function(*bound.args, **bound.kwargs)

        return call
