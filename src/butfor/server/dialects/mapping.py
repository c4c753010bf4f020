"""Apply to a span the dialects that it speaks."""

import logging
from collections.abc import Callable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cache, lru_cache

from butfor.contract.masks import MASKS
from butfor.contract.shapes.values import MAX_TEXT, count, number, text
from butfor.server.dialects import contract, genai
from butfor.server.dialects.dialect import Dialect, Names
from butfor.server.dialects.registry import DIALECTS
from butfor.server.dialects.shapes.calls import LANGCHAIN_IDS, provider_name
from butfor.server.dialects.shapes.usage import make_inclusive
from butfor.server.dialects.status import read_status
from butfor.server.model.content import Content
from butfor.server.model.raw import Attributes, RawLog, RawSpan
from butfor.server.model.span import Span, SpanRef, Tokens

logger = logging.getLogger(__name__)

PLAIN = "opentelemetry"
_LONGEST_CACHED_KEY = 200

Sources = tuple[tuple[str, str], ...]  # of (fact, attribute), worst first so that the best is set last


def _attributes_named_by(dialect: Dialect) -> Iterable[str]:
    yield from dialect.markers + dialect.costs
    for table in (dialect.texts, dialect.counts, dialect.details):
        for names in table.values():
            yield from names


_KNOWN = frozenset(name for dialect in DIALECTS for name in _attributes_named_by(dialect))
_CONTEXT = frozenset(name for names in contract.CONTEXT.values() for name in names)
_SPAN_NAMES = tuple(name for dialect in DIALECTS for name in dialect.span_names)
_CONTENT = frozenset(name for dialect in DIALECTS for name in dialect.content)
_CONTENT_PREFIXES = tuple(name.removesuffix("*") for name in _CONTENT if name.endswith((".", "*")))
_OWN_VALUES_MARKERS = {dialect.own_values_marker for dialect in DIALECTS if dialect.own_values_marker}

# Any span can have GenAI log records, and plain input and output say less than a dialect's own attributes.
_LAST_READERS = (genai.DIALECT, contract.DIALECT)


@dataclass(frozen=True, slots=True)
class _Plan:
    """All that is to be done for the spans of one scope that have the same known attributes."""

    name: str
    readers: tuple[Dialect, ...]
    texts: Sources
    counts: Sources
    details: Sources
    costs: Names
    describers: tuple[Callable[[RawSpan, Span], None], ...]


def _sources(tables: Iterable[Mapping[str, Names]], present: frozenset[str]) -> Sources:
    pairs = [(fact, name) for table in tables for fact, names in table.items() for name in names]
    return tuple(pair for pair in reversed(dict.fromkeys(pairs)) if pair[1] in present)


@lru_cache(maxsize=2048)
def _plan(scope: str, present: frozenset[str], span_name: str = "") -> _Plan:
    spoken = [
        dialect
        for dialect in DIALECTS
        if not present.isdisjoint(dialect.markers)
        or scope.startswith(dialect.scopes)
        or span_name.startswith(dialect.span_names)
    ]
    name = spoken[0].name if spoken else PLAIN
    if contract.DIALECT not in spoken:
        spoken.insert(0, contract.DIALECT)
    return _Plan(
        name,
        (*(dialect for dialect in spoken if dialect not in _LAST_READERS), *_LAST_READERS),
        _sources((dialect.texts for dialect in spoken), present),
        _sources((dialect.counts for dialect in spoken), present),
        _sources((dialect.details for dialect in spoken), present),
        tuple(key for dialect in reversed(spoken) for key in reversed(dialect.costs) if key in present),
        tuple(dialect.describe for dialect in reversed(spoken) if dialect.describe),
    )


def _plan_for(raw: RawSpan) -> _Plan:
    scope, present = raw.origin.scope_name[:MAX_TEXT], _KNOWN.intersection(raw.attributes)
    plan = _plan(scope, present)
    if plan.name == PLAIN and raw.name.startswith(_SPAN_NAMES):
        return _plan(scope, present, raw.name[:MAX_TEXT])
    return plan


@lru_cache(maxsize=256)
def _context_sources(present: frozenset[str]) -> Sources:
    return _sources([contract.CONTEXT], present)


def _set_texts(span: Span, attributes: Attributes, sources: Sources) -> None:
    for fact, key in sources:
        value = attributes[key]
        if type(value) is not str or len(value) > MAX_TEXT or value.startswith(MASKS):
            value = text(value)
        if value:
            setattr(span, fact, value)


def _set_numbers(span: Span, attributes: Attributes, plan: _Plan) -> None:
    for fact, key in plan.counts:
        if (amount := count(attributes[key])) is not None:
            if span.tokens is None:
                span.tokens = Tokens()
            if amount:
                setattr(span.tokens, fact, amount)
    for key in plan.costs:
        # Some emitters send 0 for a model that they have no price for.
        if (cost := number(attributes[key])) and 0 < cost < 1e9:
            span.reported_cost = cost


def _describe(raw: RawSpan, span: Span) -> None:
    plan, attributes, resource = _plan_for(raw), raw.attributes, raw.origin.resource
    span.dialect = plan.name
    _set_texts(span, resource, _context_sources(_CONTEXT.intersection(resource)))
    _set_texts(span, attributes, plan.texts)
    if plan.counts or plan.costs:
        _set_numbers(span, attributes, plan)
    for detail, key in plan.details:
        if value := text(attributes[key]):
            span.details[detail] = value
    for describe in plan.describers:
        describe(raw, span)
    read_status(raw, span)
    _tidy(span)


def _tidy(span: Span) -> None:
    """Emitters put a framework's name, a proposed tool or a message id on spans where they mean nothing."""
    if span.tokens:
        make_inclusive(span.tokens)
    if span.kind == "tool":
        span.tool = span.tool or span.name
    else:
        span.tool = span.tool_call_id = ""
    if span.kind in ("llm", "embedding") or span.tokens:
        span.provider = provider_name(span.provider)
        if span.response_id.startswith(LANGCHAIN_IDS):
            span.response_id = ""
    else:
        span.provider = span.response_id = ""
    if span.kind == "agent":
        span.agent = span.agent or span.name


def map_span(raw: RawSpan) -> Span:
    span = Span(raw.trace_id, raw.span_id, raw.parent_id, raw.name, raw.start_ns, raw.end_ns)
    span.emitter = raw.origin.scope_name[:MAX_TEXT]
    span.dropped = raw.dropped
    if raw.links:
        span.links = [SpanRef(link.trace_id, link.span_id) for link in raw.links]
    try:
        _describe(raw, span)
    except Exception:  # a fault in one dialect must not cost the sender its batch
        logger.exception("Could not map span %s of trace %s in full", raw.span_id, raw.trace_id)
    return span


@cache
def attributes_of(fact: str) -> tuple[str, ...]:
    """What the contract and each dialect call one of `contract.CONTEXT`."""
    return (*contract.CONTEXT[fact], *(name for dialect in DIALECTS for name in dialect.texts.get(fact, ())))


def user_of_log(log: RawLog) -> str:
    return said_in_log(log, "user_id")


def said_in_log(log: RawLog, fact: str) -> str:
    """A log record has too few attributes to tell its dialect, so the name of any will do."""
    for attributes in log.event.attributes, log.origin.resource:
        for name in attributes_of(fact):
            if name in attributes and (said := text(attributes[name])):
                return said
    return ""


def read_content(raw: RawSpan, span: Span) -> Content:
    """Each part of the content comes from the first dialect that finds it."""
    content = None
    for dialect in _plan_for(raw).readers:
        if dialect.read:
            try:
                found = dialect.read(raw, span)
                if content is None:
                    content = found
                elif found:
                    content.complete_from(found)
            except Exception:  # the attributes can still be shown as they were sent
                logger.exception("Could not read span %s as %s", raw.span_id, dialect.name)
    return content or Content()


@lru_cache(maxsize=8192)
def _is_content(key: str) -> bool:
    return key in _CONTENT or key.startswith(_CONTENT_PREFIXES)


def is_content(key: str, among: Set[str] = frozenset()) -> bool:
    """`among` names the other attributes of the span."""
    is_own_value = "." not in key and any(marker in among for marker in _OWN_VALUES_MARKERS)
    return is_own_value or _is_content(key[:_LONGEST_CACHED_KEY])
