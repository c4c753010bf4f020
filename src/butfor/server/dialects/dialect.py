"""What a module must say to teach Butfor a dialect."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from butfor.server.model.content import Content
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span

Names = tuple[str, ...]


@dataclass(frozen=True, slots=True, eq=False)
class Dialect:
    """A span may speak several dialects. Where they disagree, the one with the lower precedence wins."""

    name: str
    precedence: int  # between the contract's 0 and the 1000 of the GenAI conventions, which most extend
    # One above the present `MAPPING_VERSION` when the dialect is new, or maps a span otherwise than it did.
    mapping_version: int = 1
    markers: Names = ()  # attributes, any of which shows that a span speaks the dialect
    scopes: Names = ()  # beginnings of instrumentation scope names that show the same
    span_names: Names = ()  # beginnings of span names, tried when nothing else matched

    # The attributes that hold a fact, best first: by field of Span, by field of Tokens, by key of
    # Span.details, and for the cost in USD.
    texts: Mapping[str, Names] = field(default_factory=dict)
    counts: Mapping[str, Names] = field(default_factory=dict)
    details: Mapping[str, Names] = field(default_factory=dict)
    costs: Names = ()

    content: Names = ()  # attributes that hold content; one that ends in a dot or a star is a prefix
    # On a span that has this attribute, those with no dot in their names are the application's own values.
    own_values_marker: str = ""

    # Sets what the tables cannot, such as the kind. It runs for every span at ingest.
    describe: Callable[[RawSpan, Span], None] | None = None
    read: Callable[[RawSpan, Span], Content | None] | None = None
