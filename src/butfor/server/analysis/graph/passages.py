"""Everything that the model was shown, cut into the pieces that a value can come from."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from itertools import islice
from typing import Any

from butfor.contract import attributes
from butfor.contract.jsontext import decoded
from butfor.language import text
from butfor.server.analysis.graph.calls import Call
from butfor.server.analysis.graph.steps import Step
from butfor.server.analysis.graph.values import leaves, structured
from butfor.server.analysis.lazy import lazy
from butfor.server.model.explanation import OriginKind

PROSE_WORDS = 5
_RECENT_RESULTS = 8
_SHORTEST_QUOTE = 20


@dataclass(eq=False)
class Passage:
    """One message, one document, or one field of a result."""

    kind: OriginKind
    text: str
    step: Step
    position: float  # steps after this could have seen it
    holder: str = ""  # the tool, the document or the memory key
    field: str = ""
    call: Call | None = None
    is_relayed: bool = False  # a message in the user's role, from the agent that delegated the work

    @lazy
    def tokens(self) -> list[str]:
        return text.tokens(self.text)

    @lazy
    def phrase(self) -> str:
        return f" {' '.join(text.words(self.text))} "

    @lazy
    def folded(self) -> str:
        """Has all the words of `phrase` in it, and is quicker made."""
        return self.text.lower() if self.text.isascii() else self.phrase

    @lazy
    def _has_digit(self) -> bool:
        return text.has_digit(self.folded)

    @lazy
    def numbers(self) -> set[Decimal]:
        return text.numbers_in(self.tokens) if self._has_digit else set()

    @lazy
    def _grouped_identifiers(self) -> tuple[str, ...]:
        return tuple(text.grouped_identifiers(self.phrase.split())) if self._has_digit else ()

    @property
    def keys(self) -> set[str | Decimal]:
        """What it can be looked up by."""
        return {*self.phrase.split(), *self.numbers, *self._grouped_identifiers}

    def has_key(self, key: str | Decimal) -> bool:
        if isinstance(key, Decimal):
            return self._has_digit and key in self.numbers
        if key in self.folded and key and " " not in key and f" {key} " in self.phrase:
            return True
        return self._has_digit and key in self._grouped_identifiers

    @lazy
    def sentences(self) -> list["Passage"]:
        """The position of each is its index."""
        return [Passage(self.kind, part, self.step, n) for n, part in enumerate(text.sentences(self.text))]

    @lazy
    def wording(self) -> str:
        return " ".join(text.wording(self.text))

    @property
    def is_trusted(self) -> bool:
        return self.kind in ("user", "instructions")

    @lazy
    def is_outside_prose(self) -> bool:
        """Free text that neither the user nor the agent's owner wrote."""
        if (
            self.kind not in ("tool_result", "document")
            or len(self.tokens) < 3
            or text.names_one_thing(self.text)
        ):
            return False
        return len(self.tokens) >= PROSE_WORDS or any(map(text.is_identifier, self.tokens))

    @property
    def place(self) -> str:
        """Equal for the passages of two runs that stand in the same spot."""
        return f"{self.kind} {self.holder if self.kind == 'tool_result' else ''} {self.field}"

    @property
    def description(self) -> str:
        if self.kind in ("document", "memory") and self.holder:
            return f"the {self.kind} {self.holder}"
        return self.general_description

    @property
    def whole(self) -> str:
        """What it is a part of, in words that hold no value of the run."""
        if self.kind == "tool_result":
            return f"the result of {self.holder}"
        return "memory" if self.kind == "memory" else self.general_description

    @property
    def general_description(self) -> str:
        """True of every passage in the same place."""
        field = self.field.replace("[]", "").strip(".")
        if self.kind == "tool_result":
            return f"{self.holder}.{field}" if field else f"the result of {self.holder}"
        if self.kind == "memory":
            return f"the remembered {field or 'value'}" if self.holder else "an earlier reply"
        if self.is_relayed:
            return "the message of the delegating agent"
        wholes = {"user": "the user's message", "instructions": "the agent's instructions"}
        return wholes.get(self.kind, "a retrieved document")


def _pieces(value: Any) -> Iterator[tuple[str, str]]:
    for leaf in leaves(structured(value)):
        inner = decoded(leaf.value)
        if inner is leaf.value:
            yield leaf.field, str(inner)
        else:
            yield from ((nested.field, str(nested.value)) for nested in leaves(inner))


def _results(calls: list[Call]) -> Iterator[Passage]:
    for call in calls:
        if step := call.result_step:
            quoted = step.span.kind not in ("tool", "action")
            position = step.position - 0.5 if quoted else step.last_position
            for field, piece in _pieces(call.result):
                yield Passage("tool_result", piece, step, position, call.name, field, call)


def is_recall(step: Step) -> bool:
    return step.span.kind == "memory" and step.detail(attributes.MEMORY_OPERATION) != "write"


def recalled_by(step: Step) -> Any:
    return step.content.evidence.get(attributes.MEMORY_CONTENT, step.content.output)


def _stored(step: Step) -> Iterator[Passage]:
    for document in step.content.documents:
        if document.content:
            name = document.id or f"found by {step.name}"
            yield Passage("document", document.content, step, step.last_position, name)
    if is_recall(step):
        key = step.detail(attributes.MEMORY_KEY) or step.name
        for field, piece in _pieces(recalled_by(step)):
            yield Passage("memory", piece, step, step.last_position, key, field)


def _is_quotable(shown: Any) -> bool:
    return isinstance(shown, str) and len(shown) >= _SHORTEST_QUOTE


def _pasted_forms(recalled: Any) -> list[str]:
    """Whole, as JSON or as Python prints it, or one of its texts at a time."""
    wholes = [json.dumps(recalled), json.dumps(recalled, ensure_ascii=False), str(recalled)]
    texts = [leaf.value for leaf in islice(leaves(recalled), _RECENT_RESULTS)]
    return list(filter(_is_quotable, texts if isinstance(recalled, str) else wholes + texts))


def _without_memories(said: str, recalls: list[Step], asked: str) -> str:
    """What the run was asked stays the user's, although a memory repeats it."""
    for recall in recalls[-_RECENT_RESULTS:]:
        for form in _pasted_forms(recalled_by(recall)):
            if form not in asked:
                said = said.replace(form, " ")
    return said


def _without_quotes(said: str, results: list[str]) -> str:
    """Some frameworks hand results and documents to the model inside the user's message."""
    for result in results[-_RECENT_RESULTS:]:
        said = said.replace(result, " ")
    return said


def _given_to(step: Step) -> list[str]:
    return [str(leaf.value) for leaf in leaves(step.content.input)]


def _asked(first: Step) -> str:
    return "\n".join([*_given_to(first), *(message.text for message in first.content.input_messages)])


def _is_delegated(step: Step, addressed: set[Step | None]) -> bool:
    agent = step.agent
    if agent is None:
        return False
    is_inner = agent.parent is not None and agent.parent.agent is not None and agent.parent.agent in addressed
    return is_inner or bool(agent.detail(attributes.DELEGATION_BY) and addressed - {agent})


def spoken_passages(steps: list[Step]) -> list[Passage]:
    """What the user and the instructions said, each once. Inside a tool, the "user" is another agent."""
    passages: list[Passage] = []
    seen: set[str] = set()
    results: list[str] = []
    recalls: list[Step] = []
    addressed: set[Step | None] = set()
    for step in steps:
        content = step.content
        for message in content.input_messages:
            is_spoken = message.role == "system" or (message.role == "user" and not step.inside_tool)
            if is_spoken and (said := message.text) and said not in seen:
                seen.add(said)
                kind: OriginKind = "user" if message.role == "user" else "instructions"
                said = _without_quotes(said, results)
                if recalls:
                    said = _without_memories(said, recalls, _asked(steps[0]))
                passages.append(Passage(kind, said, step, step.position - 0.5))
                if kind == "user":
                    passages[-1].is_relayed = bool(addressed) and _is_delegated(step, addressed)
                    addressed.add(step.agent)
        if step.span.kind == "tool" and _is_quotable(content.output):
            results.append(content.output)
        elif is_recall(step):
            recalls.append(step)
        if content.documents:
            results += [str(one.content) for one in content.documents if _is_quotable(one.content)]
    if steps and steps[0].span.kind not in ("tool", "llm") and not steps[0].content.input_messages:
        given = _given_to(steps[0])
        if given and not (len(given) == 1 and given[0] in seen):
            passages.append(Passage("user", "\n".join(given), steps[0], 0))
    return passages


def earlier_replies(steps: list[Step]) -> list[Passage]:
    """What the agent said in earlier turns, as the first model call of this one quotes it."""
    first = next((step for step in steps if step.span.kind == "llm"), None)
    if first is None:
        return []
    said = (message.text for message in first.content.input_messages if message.role == "assistant")
    return [Passage("memory", reply, first, first.position - 0.5) for reply in said if reply]


def outside_passages(steps: list[Step], calls: list[Call]) -> list[Passage]:
    found = [
        *earlier_replies(steps),
        *_results(calls),
        *(passage for step in steps for passage in _stored(step)),
    ]
    return sorted(found, key=lambda passage: passage.position)
