"""Data that a framework turned into text with `str`."""

import ast
from typing import Any

MAX_PARSED_CHARACTERS = 500_000


def python_literal(text: str) -> Any:
    """The object or list that the text spells. Any other text is returned as it is."""
    try:
        value = ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return text
    return value if isinstance(value, dict | list) else text
