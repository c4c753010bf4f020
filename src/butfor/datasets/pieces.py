"""The pieces of a case that could be dropped, and the case without some of them."""

import copy
import json
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, Literal

from butfor.contract.shapes.payloads import read_documents
from butfor.datasets.case import Case
from butfor.evaluators.trajectory import TrajectoryStep

PieceKind = Literal["step", "message", "document", "field", "item"]
# The input is at ("input",), a step at (3,), and what that step gave at (3, "output").
Path = tuple[str | int, ...]

ANSWERING = ("tool", "action", "retrieval", "memory")

_ABOUT_THE_CRITERION = ("type", "name", "description", "tool", "tools")
_SHORTEST_MENTION = 4
_WORD = re.compile(r"\w+")


@dataclass(frozen=True, slots=True)
class Piece:
    kind: PieceKind
    where: str  # such as "lookup_order.item" or "input[2]"
    path: Path


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, key)
    elif isinstance(value, list):
        for item in value:
            yield from _leaves(item, name)
    else:
        yield name, value


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and "role" in value


class Pieces:
    """`cautious` holds back what a fix may read though the faulty release does not."""

    def __init__(self, case: Case, asked: Collection[str], keep: Collection[str], cautious: bool) -> None:
        self._case, self._asked, self._keep, self._cautious = case, asked, keep, cautious
        self._steps = case.recording.steps if case.recording else []
        stated = [{key: one[key] for key in one if key not in _ABOUT_THE_CRITERION} for one in case.criteria]
        leaves = list(_leaves([stated, case.expected]))
        self._names = {word for key, path in leaves if key == "path" for word in _WORD.findall(str(path))}
        self._values = {str(value) for key, value in leaves if key != "path" and _is_telling(value)}
        self.held_back = 0
        self.layers: list[list[Piece]] = []
        self._descend(case.input, ("input",), "input", 0)
        for index, step in enumerate(self._steps):
            if step.kind == "retrieval":
                self._documents(step, index)
            elif step.kind in ANSWERING and not step.writes:
                self._descend(step.output, (index, "output"), step.name, 0)

    def steps(self, answering: bool) -> list[Piece]:
        """Those that answer the agent's calls, or else the model calls and whatever only frames them."""
        if answering and self._cautious:
            return []
        return [
            Piece("step", f"{step.kind} {step.name}", (index,))
            for index, step in enumerate(self._steps)
            if (step.kind in ANSWERING) == answering and not self._is_kept(step.name, answering)
        ]

    def _is_kept(self, where: str, or_within: bool = True) -> bool:
        within = (f"{where}.", f"{where}[") if or_within else ()
        return any(
            fnmatchcase(where, pattern) or where == pattern or pattern.startswith(within)
            for pattern in self._keep
        )

    def _is_named(self, name: str, value: Any) -> bool:
        def is_mentioned(leaf: str) -> bool:
            pairs = (sorted((leaf, other), key=len) for other in self._values)
            return any(
                short == long or (len(short) >= _SHORTEST_MENTION and short in long) for short, long in pairs
            )

        found = list(_leaves(value, name))
        return any(
            key in self._names or (_is_telling(leaf) and is_mentioned(str(leaf))) for key, leaf in found
        )

    def _may_serve_a_fix(self, piece: Piece, value: Any) -> bool:
        """A fix reads facts, such as the right account or `refundable: false`, that the fault ignored.

        It may also take another branch, and look up any field that a tool's result always has.
        """
        if not self._cautious or isinstance(index := piece.path[0], str):
            return False
        step = self._steps[index]
        if step.name not in self._asked:
            return True
        facts = (leaf is not None and len(str(leaf).split()) == 1 for _, leaf in _leaves(value))
        return step.kind != "retrieval" and (piece.kind == "field" or any(facts))

    def _offer(self, piece: Piece, value: Any, depth: int) -> None:
        name = piece.path[-1]
        if self._is_kept(piece.where) or self._is_named(name if isinstance(name, str) else "", value):
            return
        if self._may_serve_a_fix(piece, value):
            self.held_back += not isinstance(value, dict | list)
            return
        self.layers += ([] for _ in range(depth + 1 - len(self.layers)))
        self.layers[depth].append(piece)

    def _descend(self, value: Any, path: Path, where: str, depth: int) -> None:
        if self._is_kept(where, False):
            return
        if isinstance(value, dict):
            for key, item in value.items():
                self._offer(Piece("field", f"{where}.{key}", (*path, key)), item, depth)
                self._descend(item, (*path, key), f"{where}.{key}", depth + 1)
        elif isinstance(value, list):
            for index, item in enumerate(value):
                kind: PieceKind = "message" if _is_message(item) else "item"
                if kind == "item" or index < len(value) - 1:  # the last message is the one to be answered
                    self._offer(Piece(kind, f"{where}[{index}]", (*path, index)), item, depth)
                if kind == "item":
                    self._descend(item, (*path, index), f"{where}[{index}]", depth + 1)

    def _documents(self, step: TrajectoryStep, number: int) -> None:
        """A replay hands out `returned`, the retriever's own form, so only whole documents of that can go."""
        is_editable = isinstance(step.output, list) and isinstance(step.returned, list | None)
        for index, document in enumerate(step.output if is_editable else ()):
            if isinstance(document, dict) and not self._is_kept(step.name, False):
                path, where = (number, "output", index), f"{step.name}[{document.get('id', index)}]"
                self._offer(Piece("document", where, path), document, 0)
                if step.returned is None:
                    self._descend(document.get("metadata"), (*path, "metadata"), where, 1)

    def without(self, dropped: Collection[Path]) -> Case:
        case = copy.deepcopy(self._case)
        case.input = _pruned(case.input, ("input",), dropped)
        if not (recording := case.recording):
            return case
        if recording.input == self._case.input:
            recording.input = copy.deepcopy(case.input)
        gone = {
            s.span_id: s.parent_id for i, s in enumerate(recording.steps) if (i,) in dropped and s.span_id
        }
        recording.steps = [
            _smaller(replace(step, output=_pruned(step.output, (index, "output"), dropped)), step, gone)
            for index, step in enumerate(recording.steps)
            if (index,) not in dropped
        ]
        return case


def _is_telling(value: Any) -> bool:
    """A count of 1 in a criterion says nothing about each 1 in the recording."""
    return not isinstance(value, bool | None) and len(str(value)) > 1


def _pruned(value: Any, path: Path, dropped: Collection[Path]) -> Any:
    if isinstance(value, dict):
        return {
            key: _pruned(item, at, dropped)
            for key, item in value.items()
            if (at := (*path, key)) not in dropped
        }
    if isinstance(value, list):
        return [
            _pruned(item, at, dropped) for i, item in enumerate(value) if (at := (*path, i)) not in dropped
        ]
    return value


def _smaller(step: TrajectoryStep, before: TrajectoryStep, gone: dict[str, str]) -> TrajectoryStep:
    """Hung on the nearest step above that is left, with what is dropped gone from each form of its answer."""
    for _ in gone:
        if step.parent_id not in gone:
            break
        step.parent_id = gone[step.parent_id]
    if isinstance(step.exact, str) and step.output != before.output:  # the tool returned JSON as text
        step.exact = json.dumps(step.output, ensure_ascii=False)
    if step.kind == "retrieval" and isinstance(step.returned, list) and step.output != before.output:
        left = read_documents(step.output)
        step.returned = [one for one in step.returned if all(d in left for d in read_documents([one]))]
    return step
