"""What differs between two templates, and what that would break."""

import json
from collections import Counter
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import takewhile
from typing import Any, Literal

from butfor.templates.template import Template, canonical
from butfor.templates.validation import message_place, tool_name

Part = Literal["text", "message", "model", "parameter", "tool"]

# difflib takes up to cubic time. A stretch that would cost more than is left is shown as replaced whole.
_MATCHING_STEPS = 3_000_000


@dataclass(frozen=True, slots=True)
class DiffLine:
    change: Literal["same", "added", "removed"]
    text: str


@dataclass(frozen=True, slots=True)
class DiffSection:
    part: Part
    title: str
    change: Literal["added", "removed", "changed"]
    lines: list[DiffLine]


@dataclass(frozen=True, slots=True)
class Difference:
    sections: list[DiffSection]
    added_variables: list[str]
    removed_variables: list[str]
    warnings: list[str]


def compare(before: Template, after: Template) -> Difference:
    had, has = ((*one.variables, *one.placeholders) for one in (before, after))
    return Difference(
        list(_Comparison().sections(before, after)),
        [name for name in has if name not in had],
        [name for name in had if name not in has],
        breaking_changes(before, after),
    )


def line_difference(before: str, after: str) -> list[DiffLine]:
    return list(_Comparison().lines(before.split("\n"), after.split("\n")))


def breaking_changes(before: Template, after: Template) -> list[str]:
    """Why an application that renders `before` might fail on `after`."""
    had = {*before.variables, *before.placeholders}
    warnings = []
    if new := [f"“{name}”" for name in (*after.variables, *after.placeholders) if name not in had]:
        warnings.append(
            f"It needs the new variable{'s' * (len(new) > 1)} {', '.join(new)}. An application that "
            f"does not pass {'them' if len(new) > 1 else 'it'} will fail to render the prompt."
        )
    if before.type != after.type:
        gets = "a list of messages instead of a string"
        gets = gets if after.type == "chat" else "a string instead of a list of messages"
        warnings.append(f"It is a {after.type} prompt, so an application will get {gets}.")
    warnings += [
        f"“{name}” was a text, and now takes a list of messages."
        for name in after.placeholders
        if name in before.variables
    ]
    return warnings


def _json(value: Any) -> str:
    return json.dumps(canonical(value), ensure_ascii=False, indent=2)


def _message_text(message: Mapping[str, Any]) -> str:
    if "placeholder" in message:
        return str(message["placeholder"])
    others = (f"[{key}: {_json(message[key])}]" for key in sorted(message.keys() - {"role", "content"}))
    return "\n".join([message["content"], *others])


def _tools(template: Template) -> dict[str, str]:
    seen: Counter[str] = Counter()
    tools = {}
    for tool in template.tools:
        seen[name := tool_name(tool) or "unnamed"] += 1
        tools[name if seen[name] == 1 else f"{name} ({seen[name]})"] = _json(tool)
    return tools


def _shared_start(a: list[str], b: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, a, b)))


class _Matcher(SequenceMatcher[Hashable]):
    """Stops looking for matches once the comparison has used up its steps."""

    def __init__(self, comparison: "_Comparison", a: Sequence[Hashable], b: Sequence[Hashable]) -> None:
        super().__init__(None, a, b)
        self._comparison = comparison
        counts = Counter(b)
        self._costs = [1 + (counts[item] if item in self.b2j else 0) for item in a]  # type: ignore[attr-defined]

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> Any:
        if self._comparison.steps_left > 0:
            self._comparison.steps_left -= sum(self._costs[alo:ahi])
        if self._comparison.steps_left <= 0:
            return alo, blo, 0
        return super().find_longest_match(alo, ahi, blo, bhi)


class _Comparison:
    def __init__(self) -> None:
        self.steps_left = _MATCHING_STEPS

    def sections(self, before: Template, after: Template) -> Iterator[DiffSection]:
        yield from self._section("text", "text", before.text, after.text)
        yield from self._messages(before.messages or [], after.messages or [])
        yield from self._section("model", "model", before.model, after.model)
        parameters = ({k: _json(value) for k, value in one.parameters.items()} for one in (before, after))
        yield from self._by_name("parameter", *parameters)
        had, has = _tools(before), _tools(after)
        yield from self._by_name("tool", had, has)
        orders = ("\n".join(name for name in one if name in had and name in has) for one in (had, has))
        yield from self._section("tool", "order of the tools", *orders)

    def _by_name(self, part: Part, before: dict[str, str], after: dict[str, str]) -> Iterator[DiffSection]:
        for name in after | before:
            yield from self._section(part, f"{part} {name}", before.get(name), after.get(name))

    def _messages(self, before: list[dict[str, Any]], after: list[dict[str, Any]]) -> Iterator[DiffSection]:
        """Equal messages are paired first, and those between them by their roles."""
        old, new = ([(one.get("role"), _message_text(one)) for one in side] for side in (before, after))
        for tag, i1, i2, j1, j2 in _Matcher(self, old, new).get_opcodes():
            if tag == "equal":
                continue
            roles = [role for role, _ in old[i1:i2]], [role for role, _ in new[j1:j2]]
            for paired, k1, k2, l1, l2 in _Matcher(self, *roles).get_opcodes():
                was, now = range(i1 + k1, i1 + k2), range(j1 + l1, j1 + l2)
                for i in () if paired == "equal" else was:
                    yield from self._section("message", message_place(i + 1, before[i]), old[i][1], None)
                for offset, j in enumerate(now):
                    earlier = old[was[offset]][1] if paired == "equal" else None
                    yield from self._section("message", message_place(j + 1, after[j]), earlier, new[j][1])

    def _section(self, part: Part, title: str, before: str | None, after: str | None) -> list[DiffSection]:
        if before == after:
            return []
        old, new = ([] if text is None else text.split("\n") for text in (before, after))
        lines = list(self.lines(old, new))
        return [DiffSection(part, title, "changed" if old and new else "added" if new else "removed", lines)]

    def lines(self, old: list[str], new: list[str]) -> Iterator[DiffLine]:
        first = _shared_start(old, new)
        last = _shared_start(old[first:][::-1], new[first:][::-1])
        was, now = old[first : len(old) - last], new[first : len(new) - last]
        yield from (DiffLine("same", line) for line in old[:first])
        for tag, i1, i2, j1, j2 in _Matcher(self, was, now).get_opcodes():
            yield from (DiffLine("same" if tag == "equal" else "removed", line) for line in was[i1:i2])
            yield from () if tag == "equal" else (DiffLine("added", line) for line in now[j1:j2])
        yield from (DiffLine("same", line) for line in old[len(old) - last :])
