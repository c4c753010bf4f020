from pathlib import Path

from support.added_module import result_with

from butfor.server.dialects.registry import DIALECTS, MAPPING_VERSION

ACME = f"""
from butfor.contract.shapes.payloads import read_payloads
from butfor.server.dialects.dialect import Dialect


def describe(raw, span):
    span.kind = "tool"


DIALECT = Dialect(
    "acme",
    precedence=500,
    mapping_version={MAPPING_VERSION + 1},
    markers=("acme.tool",),
    texts={{"tool": ("acme.tool",), "session_id": ("acme.thread",)}},
    content=("acme.in",),
    describe=describe,
    read=lambda raw, span: read_payloads(span.kind, raw.attributes.get("acme.in"), None),
)
"""
MAP_A_SPAN = """
from support.mapped import mapped
from butfor.server.dialects import MAPPING_VERSION, is_content

own = {"acme.tool": "pay", "acme.thread": "s1", "acme.in": '{"sum": 5}'}
span, content = mapped(own | {"gen_ai.tool.name": "outranked", "session.id": "outranks"})
result = [span.dialect, span.kind, span.tool, span.session_id, content.input]
result += [is_content("acme.in"), MAPPING_VERSION]
"""


def test_a_dialect_is_one_module(tmp_path):
    assert result_with(tmp_path, "butfor.server.dialects", ACME, MAP_A_SPAN) == [
        *("acme", "tool", "pay", "outranks", {"sum": 5}, True, MAPPING_VERSION + 1)
    ]


def test_the_contract_outranks_every_dialect_and_the_conventions_none():
    assert (DIALECTS[0].name, DIALECTS[-1].name) == ("butfor", "genai")


def test_every_dialect_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "frameworks.md").read_text()
    assert [dialect.name for dialect in DIALECTS if f"| `{dialect.name}` |" not in manual] == []
