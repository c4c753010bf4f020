import re
from pathlib import Path

from butfor import guardrails
from butfor.guardrails.guardrail import Settings
from butfor.guardrails.specs import catalogue

DOCS = Path(__file__).parents[2] / "docs"
PAGE, DETECTORS = ((DOCS / f"{name}.md").read_text() for name in ("guardrails", "guardrail-detectors"))


def test_the_examples_run(activations):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE + DETECTORS, re.DOTALL):
        exec(example, names)
    assert ("untrusted_target", "fail", "block") in activations()


def test_every_public_name_and_setting_is_on_the_page():
    words = set(re.findall(r"\w+", " ".join(re.findall("`+[^`]+`+", PAGE))))
    assert {*guardrails.__all__, *Settings.__annotations__} - words == set()


def test_every_detector_says_what_it_misses():
    types = {one.type: one for one in catalogue()}
    settings = [field.name for field in types["untrusted_target"].fields]
    assert [name for name in (*types, *settings) if f"| `{name}` |" not in DETECTORS] == []
