import re
from pathlib import Path

from butfor import guardrails
from butfor.guardrails.guardrail import Settings

PAGE = (Path(__file__).parents[2] / "docs/guardrails.md").read_text()


def test_the_examples_run(activations):
    names = {}
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, names)
    assert ("untrusted_target", "fail", "block") in activations()


def test_every_public_name_and_setting_is_on_the_page():
    words = set(re.findall(r"\w+", " ".join(re.findall("`+[^`]+`+", PAGE))))
    assert {*guardrails.__all__, *Settings.__annotations__} - words == set()
