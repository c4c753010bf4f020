import pytest

import butfor


@pytest.fixture
def spans():
    with butfor.record_spans() as recorded:
        yield recorded


@pytest.fixture
def activations(spans):
    """Each guardrail's name, verdict and what was enforced, in order."""
    said = [f"butfor.guardrail.{name}" for name in ("name", "verdict", "enforced")]
    return lambda: [tuple(span[name] for name in said) for span in spans.all(kind="guardrail")]
