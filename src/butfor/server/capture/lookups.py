"""Picks from a span what the project's reconcilers will look up, before the policy takes it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import re2

from butfor.contract import attributes as names
from butfor.contract.jsontext import decoded
from butfor.contract.shapes.values import number
from butfor.reconcilers.records import plain
from butfor.reconcilers.templates import ROOTS, field_of, paths_in
from butfor.reconcilers.work import Declaration
from butfor.server import dialects
from butfor.server.analysis.graph.actions import MAX_DEADLINE_SECONDS
from butfor.server.analysis.graph.values import structured
from butfor.server.capture.kept import Keepsake
from butfor.server.capture.scrubbing import Keyring
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span
from butfor.server.model.time import SECOND

_PLAIN_PATH = re2.compile(r"(\w+)(?:\.\w+|\[(?:-?[0-9]+|\*)?\])*")
_WORD = re2.compile(r"\w+")
_OF_AN_ACTION = {
    "action_id": names.ACTION_ID,
    "idempotency_key": names.EXECUTION_IDEMPOTENCY_KEY,
    "correlation_id": names.EXECUTION_CORRELATION_ID,
    "receipt": names.EXECUTION_RECEIPT,
}

Route = tuple[str, ...]  # a root, then the fields that lead from it to a value


def _routes_of(path: str) -> list[Route]:
    if simple := _PLAIN_PATH.fullmatch(path):
        return [(simple.group(1), *filter(None, field_of(path).split(".")))]
    return [(word,) for word in _WORD.findall(path) if word in ROOTS]


def _pruned(value: Any, routes: Sequence[Route]) -> Any:
    if not all(routes):
        return value
    if isinstance(value, list):
        return [_pruned(item, routes) for item in value]
    if not isinstance(value, dict):
        return None
    onward = {key: [route[1:] for route in routes if route[0] == key] for key in value}
    return {key: _pruned(value[key], rest) for key, rest in onward.items() if rest}


@dataclass(slots=True)
class Need:
    routes: dict[str, list[Route]] = field(default_factory=dict)  # by root
    deadline: float | None = None

    def add(self, routes: Iterable[Route]) -> None:
        for root, *rest in routes:
            self.routes.setdefault(root, []).append(() if root in _OF_AN_ACTION else tuple(rest))


class Needs:
    def __init__(self, declarations: Iterable[Declaration], needs_expected: bool) -> None:
        self._named: dict[tuple[str, str], Need] = {}
        self._of_any_action, self._of_any = Need(), Need()
        for declaration in declarations:
            paths = [*declaration.needs, *paths_in(declaration.expected)]
            if needs_expected and declaration.target == "action" and declaration.expected is None:
                paths.append("expected")
            routes = [route for path in paths for route in _routes_of(path)]
            own = self._named[declaration.target, declaration.name] = Need(deadline=declaration.deadline)
            own.add(routes)
            self._of_any.add(routes)
            if declaration.target == "action":
                self._of_any_action.add(routes)

    def __bool__(self) -> bool:
        return bool(self._named)

    def of(self, span: Span) -> Need | None:
        """A stage need not repeat its action's name."""
        if names.ACTION_ID not in span.details:
            return self._named.get(("tool", span.tool)) if span.kind == "tool" else None
        if name := span.details.get(names.ACTION_NAME):
            return self._named.get(("action", name))
        return self._of_any_action if self._of_any_action.routes else None

    def context(self, span: Span) -> dict[str, str]:
        """The ids that any span of a trace may be the one to state."""
        routes = self._of_any.routes
        keys = _pruned(span.keys, routes["keys"]) if "keys" in routes else {}
        ids = {root: getattr(span, root) for root in ("task_id", "user_id") if root in routes}
        return ids | {f"keys.{name}": value for name, value in keys.items() if value}


@lru_cache(256)
def needs_of(declarations: tuple[str, ...], needs_expected: bool) -> Needs:
    return Needs(map(Declaration.model_validate_json, declarations), needs_expected)


def facts_of(raw: RawSpan, span: Span, need: Need) -> dict[str, Any]:
    """As `reconciliation.checks` will read them, less the fields that no path leads to."""
    facts = {}
    if is_action := names.ACTION_ID in span.details:
        facts["arguments"] = decoded(raw.attributes.get(names.ACTION_ARGUMENTS))
        facts["expected"] = decoded(raw.attributes.get(names.ACTION_EXPECTED))
    if not is_action or "result" in need.routes:
        content = dialects.read_content(raw, span)
        facts["result"] = structured(decoded(content.output))
        facts.setdefault("arguments", structured(content.input))
    wanted = (root for root in need.routes if facts.get(root) is not None)
    return {root: plain(_pruned(facts[root], need.routes[root])) for root in wanted}


def own_ids(span: Span, need: Need) -> list[str]:
    return [span.details.get(name, "") for root, name in _OF_AN_ACTION.items() if root in need.routes]


def replaced(real: Sequence[str], stored: Sequence[str]) -> dict[str, str]:
    return {new: old for old, new in zip(real, stored, strict=True) if old != new}


def keepsake(
    keyring: Keyring, span: Span, need: Need, facts: Mapping[str, Any], ids: dict[str, str]
) -> Keepsake:
    """Even with no value in it, it says when the action's other values are to go."""
    action_id = span.details.get(names.ACTION_ID)
    action = f"{span.tenant}\n{action_id or span.trace_id + span.span_id}"
    seconds = number(span.details.get(names.ACTION_DEADLINE)) if need.deadline is None else need.deadline
    is_stated = seconds is not None and seconds >= 0
    stage = span.details.get(names.ACTION_STAGE)
    return Keepsake(
        span.trace_id,
        span.span_id,
        dict(facts),
        ids,
        span.user_id,
        keyring.mark("action", action.encode(errors="replace")),
        is_attempt=not action_id or stage in ("execute", "intent"),
        allowed_ns=int(min(seconds or 0, MAX_DEADLINE_SECONDS) * SECOND) if is_stated else None,
    )
