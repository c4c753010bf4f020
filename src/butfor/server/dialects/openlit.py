"""OpenLIT, where it departs from the GenAI conventions."""

from butfor.server.dialects.dialect import Dialect
from butfor.server.model.raw import RawSpan
from butfor.server.model.span import Span


def describe(raw: RawSpan, span: Span) -> None:
    if raw.attributes.get("gen_ai.operation.name") == "vectordb":
        span.kind = "retrieval"
    # It passes on Anthropic's own input count, which leaves the cache out.
    if span.tokens and span.provider == "anthropic":
        span.tokens.input += span.tokens.cache_read + span.tokens.cache_write


DIALECT = Dialect(
    "openlit",
    precedence=150,
    markers=("openlit.agent.version_hash",),
    scopes=("openlit",),
    content=("gen_ai.tool.args", "gen_ai.content.reasoning"),
    describe=describe,
)
