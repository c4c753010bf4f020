"""YAML that holds JSON's values and no more: `no` and `2030-01-31` are strings, and there are no aliases."""

from collections.abc import Iterator
from typing import Any

import re2
import yaml

from butfor.contract.jsontext import MAX_DEPTH
from butfor.templates.errors import TemplateError

_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}
_INTEGER = re2.compile(r"[-+]?(?:0|[1-9][0-9]{0,30})")
_FLOAT = re2.compile(r"[-+]?(?:(?:0|[1-9][0-9]*)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_NEEDS_ESCAPES = re2.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\x{2028}\x{2029}\x{feff}\x{fffe}\x{ffff}]")
_NO_BREAK_SPACE = re2.compile(r"(?m)^[ -]*(?:\w+:)?\xa0")
_SENT = ("text", "content")
_ADVICE = "Put the text in quotation marks, or on the lines below a “|-”."


def _plain_value(written: str) -> Any:
    if written.lower() in _WORDS:
        return _WORDS[written.lower()]
    if _INTEGER.fullmatch(written):
        return int(written)
    return float(written) if _FLOAT.fullmatch(written) else written


def _fault(where: Any, message: str) -> TemplateError:
    return TemplateError(f"Line {where.line + 1}: {message}")


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._events: Iterator[Any] = yaml.parse(source, yaml.BaseLoader)

    def document(self) -> Any:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            return None
        value = self._value(next(self._events), "", 0)
        next(self._events)
        if not isinstance(more := next(self._events), yaml.StreamEndEvent):
            raise _fault(more.start_mark, "a second document begins. A file holds one prompt.")
        return value

    def _value(self, event: Any, key: str, depth: int) -> Any:
        if event.anchor or event.tag:
            raise _fault(event.start_mark, f"a value begins with &, * or !, which YAML takes. {_ADVICE}")
        if depth > MAX_DEPTH:
            raise _fault(event.start_mark, f"it nests deeper than {MAX_DEPTH} levels.")
        if isinstance(event, yaml.ScalarEvent):
            return event.value if event.style else self._plain(event, key)
        if isinstance(event, yaml.SequenceStartEvent):
            return [self._value(item, "", depth + 1) for item in self._members()]
        mapping: dict[str, Any] = {}
        for name in self._members():
            if not isinstance(name, yaml.ScalarEvent):
                raise _fault(name.start_mark, f"YAML takes a “{{” at the start for a mapping. {_ADVICE}")
            if name.value in mapping:
                raise _fault(name.start_mark, f"“{name.value[:60]}” is given twice.")
            mapping[name.value] = self._value(next(self._events), name.value, depth + 1)
        return mapping

    def _plain(self, event: Any, key: str) -> Any:
        end = event.end_mark.index
        rest = self._source[end : end + 200].lstrip(" \t")
        if rest.startswith("#") and (key in _SENT or (key == "description" and rest[1:2].isalnum())):
            raise _fault(event.end_mark, f"YAML would drop what follows the “#”. {_ADVICE}")
        return _plain_value(event.value)

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event


def _advice(source: str, problem: str) -> str:
    if "'\\t'" in problem:
        return "Indent with spaces."
    if source.lstrip().startswith("```"):
        return "Remove the Markdown fence around it."
    if odd := _NO_BREAK_SPACE.search(source):
        line = source.count("\n", 0, odd.start()) + 1
        return f"Line {line} has a no-break space, as text from a web page may. Type an ordinary one."
    return f"Check the indentation. {_ADVICE}"


def read(source: str) -> Any:
    """An error names the line, and does not quote it, since it may hold a secret."""
    try:
        return _Reader(source).document()
    except yaml.MarkedYAMLError as error:
        advice = _advice(source, str(error.problem))
        raise _fault(error.problem_mark, f"this is not YAML ({error.problem}). {advice}") from None
    except yaml.reader.ReaderError as error:
        line = source.count("\n", 0, error.position) + 1
        raise TemplateError(f"Line {line}: there is a control character. Save the file as UTF-8.") from None


def has_comments(source: str) -> bool:
    """Of a source that `read` accepts."""
    at = 0
    for token in yaml.scan(source, yaml.BaseLoader):
        start, end = token.start_mark.index, token.end_mark.index
        is_block = getattr(token, "style", None) in ("|", ">")
        if "#" in source[at:start] or (is_block and "#" in source[start:end].partition("\n")[0]):
            return True
        at = max(at, end)
    return False


class Writer(yaml.SafeDumper):
    def analyze_scalar(self, scalar: str) -> Any:
        """PyYAML would put a text with a tab, or a space at a line's end, on one line in quotation marks."""
        analysis = super().analyze_scalar(scalar)
        analysis.allow_block = not _NEEDS_ESCAPES.search(scalar)
        return analysis

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)

    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        style = "|" if "\n" in text else None
        if _NEEDS_ESCAPES.search(text) or not isinstance(_plain_value(text), str) or text.isspace():
            style = '"'
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


Writer.add_representer(str, Writer.represent_text)


def write(value: Any) -> str:
    """A line of a text is a line of the file, and is never folded."""
    return yaml.dump(value, Dumper=Writer, sort_keys=False, allow_unicode=True, width=2**30)
