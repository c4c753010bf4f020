import sys

import butfor

# From Python 3.14 such a name needs no quotes.
CUSTOMER = "OnlyForTypeChecking" if sys.version_info >= (3, 14) else '"OnlyForTypeChecking"'
APPLICATION = f"""
@butfor.tool
def look_up(customer: {CUSTOMER}) -> {CUSTOMER}:
    return customer


@butfor.action
def refund(customer: {CUSTOMER}) -> {CUSTOMER}:
    return customer
"""


def test_an_annotation_may_name_what_is_imported_only_for_type_checking(butfor_spans, monkeypatch):
    monkeypatch.setitem(sys.modules, "langgraph", sys)
    exec(APPLICATION, application := {"butfor": butfor})
    assert [application[name]("Ada") for name in ("look_up", "refund")] == ["Ada", "Ada"]
    assert butfor_spans.one(kind="tool")["gen_ai.tool.call.arguments"] == {"customer": "Ada"}
    assert butfor_spans.one(stage="propose")["butfor.action.arguments"] == {"customer": "Ada"}
