"""What holds for every public name."""

import ast
import inspect
import re
from textwrap import dedent
from typing import get_args, get_origin

import pytest

import butfor
from butfor.contract import kinds
from butfor.replay import ReplayStopped
from surface.contract_facts import VALUES
from surface.describing import Surface
from surface.sdk_facts import PUBLIC, ROOT

EXPORTS = Surface(PUBLIC).exports
KNOWN = {*EXPORTS, *(module.__name__ for module in PUBLIC)}


def is_explained(value):
    """A dataclass with no docstring is given its signature as one."""
    return value.__doc__ and not value.__doc__.startswith(f"{value.__name__}(")


def test_every_function_and_class_has_a_docstring():
    defined = {path: one for path, one in EXPORTS.items() if inspect.isfunction(one) or inspect.isclass(one)}
    assert [path for path, one in defined.items() if not get_origin(one) and not is_explained(one)] == []


def test_every_exception_has_the_one_base():
    errors = {one for one in EXPORTS.values() if inspect.isclass(one) and issubclass(one, BaseException)}
    # An agent's own `except Exception` must not catch the end of its replay.
    assert {one for one in errors if not issubclass(one, butfor.ButforError)} == {ReplayStopped}


def test_every_closed_set_of_words_is_in_the_snapshot():
    closed = [words for name, words in vars(kinds).items() if not name.isupper() and get_args(words)]
    assert [words for words in closed if words not in VALUES.values()] == []


def names_used_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (one.name for one in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{one.name}" for one in node.names)
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            yield f"{node.value.id}.{node.attr}"


def samples_in(path):
    text = path.read_text()
    return [text] if path.suffix == ".py" else map(dedent, re.findall(r"(?s)```python\n(.*?)```", text))


@pytest.mark.parametrize("pattern", ["docs/*.md", "examples/*/*.py"])
def test_samples_use_only_public_names(pattern):
    used = {
        (path.name, name)
        for path in [ROOT / "README.md", *ROOT.glob(pattern)]
        if path.name != "development.md"  # it is about Butfor's own code
        for sample in samples_in(path)
        for name in names_used_in(sample)
        if name.partition(".")[0] == "butfor"
    }
    assert used
    assert {(page, name) for page, name in used if name not in KNOWN} == set()
