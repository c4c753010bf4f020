"""The Python that switches a guardrail on in shadow mode."""

from collections.abc import Mapping
from typing import Any

from butfor.guardrails.guardrail import Guardrail

_ATTACHED = """\
with butfor.context(guardrails=[guardrail]):
    ...  # run the agent
"""


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(item)}" for key, item in value.items()) + "}"
    written = repr(value)
    return f'"{written[1:-1]}"' if isinstance(value, str) and '"' not in written else written


def shadow_snippet(guardrail: Guardrail) -> str | None:
    """None for a function, which its author has in Python already."""
    if guardrail.spec is None:
        return None
    fields = guardrail.spec | {"mode": "shadow"}
    constructor = fields.pop("type")
    arguments = "".join(f"    {name}={_literal(value)},\n" for name, value in fields.items())
    imports = "import butfor\nfrom butfor import guardrails\n"
    return f"{imports}\nguardrail = guardrails.{constructor}(\n{arguments})\n\n{_ATTACHED}"
