"""A run as the JSON document that a model is shown, cut to a size."""

import json
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from butfor.evaluators.trajectory import Trajectory, TrajectoryStep
from butfor.server.analysis.wording import counted

Entry = dict[str, Any]

# In characters.
_SHORTEST_VALUE = 200
_SHORTEST_MAIN = 24
_SHORTEST_STEP = 20


@dataclass(frozen=True, slots=True)
class Dossier:
    text: str
    spans: list[str]  # those that the model can see, and so cite
    cut: str | None  # a sentence on what is left out


def as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=str)


def _message(message: Any) -> Any:
    """Plain text needs none of the wrapping, which costs tokens and distracts a small model."""
    parts = message.get("parts") if isinstance(message, dict) else None
    if isinstance(parts, list) and all(isinstance(one, dict) and one.get("type") == "text" for one in parts):
        return {"role": message.get("role"), "text": "\n".join(str(one.get("content", "")) for one in parts)}
    return message


class _History:
    """Each model call sends the whole history again. It is shown once."""

    def __init__(self) -> None:
        self._shown: Counter[str] = Counter()  # counted, since a user may well say "yes" twice
        self.has_tool_results = False  # which have been shown as steps since the last call

    def new_in(self, messages: Any) -> Any:
        if not isinstance(messages, list):
            return messages
        sent: Counter[str] = Counter()
        fresh = []
        for message in map(_message, messages):
            sent[text := as_json(message)] += 1
            is_result = isinstance(message, dict) and message.get("role") == "tool"
            if sent[text] > self._shown[text] and not (is_result and self.has_tool_results):
                fresh.append(message)
        self._shown |= sent
        self.has_tool_results = False
        return fresh or None

    def reply(self, messages: Any) -> Any:
        if not isinstance(messages, list):
            return messages
        self._shown.update(map(as_json, plain := list(map(_message, messages))))
        return plain


def _filled(entry: Entry) -> Entry:
    return {name: value for name, value in entry.items() if value is not None}


def _entry(step: TrajectoryStep, given: Any, returned: Any) -> Entry:
    entry = {"span": step.span_id or None, "kind": step.kind, "name": step.name}
    return _filled(
        {
            **entry,
            "version": step.version,
            "proposed": step.proposed if step.proposed != step.input else None,
            "input": given,
            "output": returned,
            "error": step.error,
            "outcome": step.outcome if step.outcome != "done" else None,
            "attempts": step.attempts if len(step.attempts) > 1 else None,
            "decision": step.decision,
            "user_was_told": step.claim,
            "final_state": step.final_state,
            "incomplete": step.unrecorded or None,
        }
    )


def _entries(run: Trajectory, steps: Sequence[TrajectoryStep]) -> Iterator[Entry]:
    history = _History()
    for step in steps:
        if step.kind == "llm":
            yield _entry(step, history.new_in(step.input), history.reply(step.output))
        elif step.kind in ("agent", "workflow", "task"):  # the request and the answer are shown once too
            given = None if step.input == run.input else step.input
            yield _entry(step, given, None if step.output == run.output else step.output)
        elif step.kind not in ("evaluation", "embedding"):  # an agent's own scores would sway the judge
            yield _entry(step, step.input, step.output)
            history.has_tool_results |= step.kind in ("tool", "action") and step.output is not None


class _Cutter:
    """Cuts each value to a length. A value that is cut is given as text."""

    def __init__(self) -> None:
        self._texts: dict[int, str] = {}
        self.has_cut = False

    def value(self, value: Any, length: int) -> Any:
        if isinstance(value, int):
            return value
        if not isinstance(value, str) and id(value) not in self._texts:
            self._texts[id(value)] = as_json(value)
        text = value if isinstance(value, str) else self._texts[id(value)]
        if len(text) <= length:
            return value
        self.has_cut = True
        head, tail = length * 2 // 3, length // 3
        return f"{text[:head]}[… {len(text) - head - tail:,} characters left out …]{text[-tail:]}"

    def entry(self, entry: Entry, length: int) -> Entry:
        return {name: self.value(value, length) for name, value in entry.items()}


def _largest(low: int, high: int, fits: Callable[[int], bool]) -> int:
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle) else (low, middle - 1)
    return low


def _fitted(head: Entry, steps: list[Entry], judged: Entry, tail: Entry, limit: int) -> Dossier:
    """Long values lose their middles first, and then the run loses its middle steps."""
    cutter = _Cutter()

    def kept(count: int) -> list[Entry]:
        if count >= len(steps):
            return steps
        gap = {"steps_left_out": len(steps) - count}
        return [*steps[: count // 2], gap, *steps[len(steps) - (count + 1) // 2 :]]

    def written(main: int, length: int, count: int) -> str:
        listed = {"steps": [cutter.entry(one, length) for one in kept(count)]} if steps else {}
        last = {"step_to_judge": cutter.entry(judged, main)} if judged else {}
        return as_json(cutter.entry(head, main) | listed | last | cutter.entry(tail, main))

    count, cut = len(steps), None
    if len(text := written(limit, limit, count)) > limit or cutter.has_cut:
        # What is judged matters most, and may have half of the room however many steps there are.
        main = _largest(_SHORTEST_MAIN, limit, lambda one: len(written(one, one, 0)) <= limit // 2)
        most = min(count, limit // _SHORTEST_STEP)
        count = _largest(0, most, lambda one: len(written(main, _SHORTEST_VALUE, one)) <= limit)
        length = _largest(_SHORTEST_VALUE, limit, lambda one: len(written(main, one, count)) <= limit)
        main = _largest(main, limit, lambda one: len(written(one, length, count)) <= limit)
        text, unseen = written(main, length, count), len(steps) - count
        cut = f"The run was cut to {limit:,} characters: long values lack their middles"
        cut += f", and {counted(unseen, 'step')} in the middle went unseen." if unseen else "."
    spans = [one["span"] for one in (*kept(count), judged) if "span" in one]
    return Dossier(text, list(dict.fromkeys(spans)), cut)


def of_run(run: Trajectory, limit: int, show_steps: bool = True, expected: Any = None) -> Dossier:
    tail = {
        "answer": run.output,
        "error": run.error,
        "incomplete": [*run.unrecorded, *["steps"] * run.incomplete] or None,
        "expected": expected,
    }
    steps = list(_entries(run, run.steps)) if show_steps else []
    return _fitted(_filled({"request": run.input}), steps, {}, _filled(tail), limit)


def of_step(
    run: Trajectory, place: int, limit: int, show_steps: bool = True, expected: Any = None
) -> Dossier:
    """With only what came before it, since a step is judged on what the agent knew."""
    step = run.steps[place]
    enclosing, parents = set(), {one.span_id: one.parent_id for one in run.steps}
    above = step.parent_id
    while above and above not in enclosing:  # their outputs came after the step
        enclosing.add(above)
        above = parents.get(above, "")
    earlier = [one for one in run.steps[:place] if one.span_id not in enclosing] if show_steps else []
    judged = _entry(step, step.input, step.output)
    head, tail = _filled({"request": run.input}), _filled({"expected": expected})
    return _fitted(head, list(_entries(run, earlier)), judged, tail, limit)
