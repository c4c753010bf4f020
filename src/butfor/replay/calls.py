"""Tools, retrievals and memory, answered from the record."""

from typing import Any, get_args

from butfor.contract.masks import is_masked
from butfor.contract.shapes.payloads import read_documents
from butfor.evaluators.trajectory import TrajectoryStep
from butfor.replay.rebuilding import Function, rebuilt, recorded_error, result_type, returning
from butfor.replay.record import Record, as_recorded, exactly, same_arguments, same_request
from butfor.replay.state import PERMIT, Permit, State, quoted
from butfor.replay.writes import stand_in
from butfor.sdk.steps import Step
from butfor.sdk.values import as_text, plain


def permit(step: Step, reach: Permit | None = "anything") -> None:
    dict.__setitem__(step.context, PERMIT, reach)  # the step has not been entered yet


def answering(function: Function, value: Any, error: str | None = None) -> Function:
    def answer() -> Any:
        if error is not None:
            raise recorded_error(error)
        return rebuilt(value, result_type(function))

    return returning(function, answer)


def _was_refused(call: TrajectoryStep) -> bool:
    """By a guardrail, which runs again. Such a call has no result to answer with."""
    return call.outcome == "held" and (call.error or "").startswith("Guardrail")


class Calls:
    def __init__(self, state: State, record: Record) -> None:
        self._state, self._record = state, record
        self._remembered: dict[str, Any] = {}  # what the run wrote that the recorded run did not

    def tool(self, step: Step, function: Function) -> Function:
        state, asked = self._state, as_recorded(step)
        name = asked.name
        recorded = self._record.named("tool", name)
        if self._dispatches(step, recorded):
            permit(step, None)
            return function

        def fits(one: TrajectoryStep) -> bool:
            return same_arguments(asked.input, one.input, function)

        writes = step.fields.get("effect") == "write" or any(one.writes for one in recorded)
        recorded = [one for one in recorded if not _was_refused(one)]
        found = (self._record.take if writes else self._record.take_or_repeat)(recorded, fits)
        if found is not None:
            change = state.change
            if change and (change.kind, change.name) == ("tool", name) and self._is_changed(found, recorded):
                state.read_change()
                if change.applies:
                    return answering(function, _in_form_of(found, change.value))
                self._output(found, is_suspect=True)
            return answering(function, self._output(found), found.error)
        if writes:
            declared = step.fields.get("stand_in")
            return answering(function, stand_in(state, name, asked.input, recorded, declared))
        return self._unanswered(step, function, asked, recorded)

    def _is_changed(self, found: TrajectoryStep, recorded: list[TrajectoryStep]) -> bool:
        """A repeat of the suspect call would bring the same result back."""
        span_id = self._state.change and self._state.change.span_id
        return not span_id or any(
            one.span_id == span_id
            and (one.input, one.output, one.error) == (found.input, found.output, found.error)
            for one in recorded
        )

    def _dispatches(self, step: Step, recorded: list[TrajectoryStep]) -> bool:
        """To answer a tool that calls an action would hide that action from the criteria."""
        if not any(inner.kind == "action" for one in recorded for inner in self._record.inside(one)):
            return False
        if step.fields.get("effect") == "write":
            self._state.stop(
                "not_replayable",
                f"The tool {step.name} is declared to write, and calls an action. "
                'If that is all that it changes, give it replay="run".',
            )
        return True

    def retrieval(self, step: Step, function: Function) -> Function:
        asked, change = as_recorded(step), self._state.change
        recorded = self._record.named("retrieval", asked.name)
        found = self._record.take_or_repeat(
            recorded, lambda one: same_request(asked, one, step.has("query")) and _same_filters(asked, one)
        )
        if found is None:
            return self._unanswered(step, function, asked, recorded)
        documents = self._output(found)
        if found.error or not isinstance(documents, list):
            return answering(function, documents if found.returned is None else found.returned, found.error)
        if found.returned is not None and not isinstance(found.returned, list):
            return self._whole_result(step, function, found)
        given = []
        for document, original in zip(documents, _as_returned(found), strict=True):
            if change and change.kind == "document" and str(document.get("id")) == change.name:
                self._state.read_change()
                if change.applies and change.absent:
                    continue
                if not change.applies and is_masked(document):
                    self._output(found, is_suspect=True)
                if change.applies:
                    original = _rewritten(original, document.get("content"), change.value)
            given.append(original)
        if _are_bare(given, result_type(function)):
            given = [document["content"] for document in given]
        return answering(function, given)

    def _whole_result(self, step: Step, function: Function, found: TrajectoryStep) -> Function:
        """The function returned something other than its list of documents, which cannot be edited."""
        step.record({"documents": found.output})
        return answering(function, found.returned)

    def memory_read(self, step: Step, function: Function) -> Function:
        key, change = str(step.name), self._state.change
        if key in self._remembered:
            return answering(function, self._remembered[key])
        recorded = [one for one in self._record.named("memory", key) if not one.writes]
        if (found := self._record.take_or_repeat(recorded, lambda _: True)) is None:
            return self._unanswered(step, function, as_recorded(step), recorded)
        if (
            change
            and (change.kind, change.name) == ("memory", key)
            and change.original in (None, found.version)
        ):
            self._state.read_change()
            if change.applies:
                step.record({"revision": change.version})
                return answering(function, None if change.absent else _in_form_of(found, change.value))
            self._output(found, is_suspect=True)
        step.record({"revision": found.version})
        return answering(function, self._output(found), found.error)

    def memory_write(self, step: Step, function: Function) -> Function:
        key, asked = str(step.name), as_recorded(step)
        recorded = [one for one in self._record.named("memory", key) if one.writes]
        if found := self._record.take(recorded, lambda one: one.input == asked.input):
            self._remembered.pop(key, None)
            step.record({"revision": found.version})
            return answering(function, found.output, found.error)
        self._remembered[key] = plain(step.fields["content"]) if step.has("content") else asked.input
        self._state.note(
            "stood_in",
            f"Memory {key} was given {quoted(asked.input)}, unlike the record. It was not written.",
        )
        return answering(function, None)

    def _output(self, found: TrajectoryStep, is_suspect: bool = False) -> Any:
        if found.error is None and "output" in found.unrecorded:
            self._state.make_do_with(found.output, f"what the {found.kind} {found.name} gave", is_suspect)
        return exactly(found, found.output)

    def _unanswered(
        self, step: Step, function: Function, asked: TrajectoryStep, recorded: list[TrajectoryStep]
    ) -> Function:
        state, what = self._state, f"{asked.kind} {asked.name}"
        is_read = step.kind != "tool" or step.fields.get("effect") == "read"
        if not is_read or not state.may_read_live(asked.name):
            if any("input" in one.unrecorded for one in recorded):
                state.lacks(f"what the {what} was asked")
            state.stop("no_answer", unanswered(what, asked.input, recorded, is_read))
        state.has_diverged = True
        state.note("live_read", f"The record had no answer for the {what}, so it was read live.")
        permit(step)
        return function


def unanswered(what: str, arguments: Any, recorded: list[TrajectoryStep], is_read: bool) -> str:
    given = "" if arguments is None else f" with {quoted(arguments)}"
    held = f"has it only with {quoted(recorded[0].input)}" if recorded else "has no such call"
    more = f" and {len(recorded) - 1} more" if len(recorded) > 1 else ""
    declare = "" if is_read else 'Declare effect="write" to have it stood in for, or effect="read". '
    hint = f"{declare}A read may run for real if you name it in --live."
    return f"The agent called the {what}{given}, and the record {held}{more}. " + hint


def _in_form_of(found: TrajectoryStep, value: Any) -> Any:
    """A function that returned JSON as text must do so again."""
    return as_text(value) if isinstance(exactly(found, found.output), str) else value


def _same_filters(asked: TrajectoryStep, recorded: TrajectoryStep) -> bool:
    filters = (asked.parameters or {}).get("filters")
    return filters is None or filters == (recorded.parameters or {}).get("filters")


def _as_returned(found: TrajectoryStep) -> list[Any]:
    """Each document in the retriever's own form, unless someone has edited it in the recording."""
    originals = [(read_documents([one]), one) for one in found.returned or ()]
    return [
        next((one for read, one in originals if read == [document]), document) for document in found.output
    ]


def _rewritten(document: Any, content: Any, replacement: Any) -> Any:
    if not isinstance(document, dict):
        return replacement
    return {
        name: replacement if name != "id" and value == content else value for name, value in document.items()
    }


def _are_bare(documents: list[Any], annotation: Any) -> bool:
    """The SDK records a list of strings as documents that have only content."""
    is_plain = all(isinstance(one, dict) and one.keys() == {"content"} for one in documents)
    return is_plain and get_args(annotation)[:1] in ((), (str,))
