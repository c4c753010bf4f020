"""Which column of a file holds which part of a case."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Literal, get_args

Part = Literal["id", "input", "expected", "criteria", "metadata", "source_trace_id", "recording", "ignore"]
PARTS: tuple[Part, ...] = get_args(Part)
Chosen = Mapping[str, Part]  # by a column's name

# In an exported CSV file, this column names the cells of its row that hold JSON of any kind.
JSON_CELLS = "json_cells"

# Of several that a file has, the first is taken and the others become metadata.
USUAL_NAMES: dict[Part, tuple[str, ...]] = {
    "id": ("id", "caseid", "exampleid", "testid", "testcaseid"),
    "input": (
        *("input", "inputs", "messages", "conversations", "question", "prompt", "query", "userinput"),
        *("usermessage", "userquery", "userprompt", "inputtext", "instruction", "request", "utterance"),
        *("message", "text"),
    ),
    "expected": (
        *("expected", "expectedoutput", "expectedanswer", "expectedresponse", "expectedresult"),
        *("expectations", "groundtruth", "reference", "referenceoutput", "referenceanswer", "correctanswer"),
        *("idealanswer", "ideal", "gold", "target", "answer", "output", "outputs", "completion", "response"),
        *("preferredoutput", "label"),
    ),
    "criteria": ("criteria", "acceptancecriteria"),
    "metadata": ("metadata", "meta"),
    "source_trace_id": ("sourcetraceid",),
    "recording": ("recording",),
}
_MAY_SPAN_COLUMNS = ("input", "expected", "metadata", "ignore")
_SPREAD: dict[Part, re.Pattern[str]] = {
    "input": re.compile(r"inputs?[._](?=.)", re.IGNORECASE),
    "expected": re.compile(r"(?:outputs?|expected)[._](?=.)", re.IGNORECASE),
}
# `input_tokens` says something about the input, and is no field of it.
_ABOUT_A_PART = re.compile(r"_(?:tokens?|count|cost|price|length|size|id|type|format)$", re.IGNORECASE)


@lru_cache(maxsize=4096)
def folded(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold())) or name


def field_name(column: str, part: Part) -> str:
    """Of a column that is one of several in its part: `inputs.question` holds the field `question`."""
    prefix = _SPREAD[part].match(column) if part in _SPREAD else None
    return column[prefix.end() :] if prefix else column


def parts_of(columns: Sequence[str], chosen: Chosen) -> dict[Part, list[str]]:
    """The columns of each part that has any. A column that is in none is a field of the metadata."""
    wanted = {folded(name): part for name, part in chosen.items() if name not in columns}
    parts: dict[Part, list[str]] = {}
    free: dict[str, str] = {}
    for column in columns:
        if part := chosen.get(column) or wanted.get(folded(column)):
            parts.setdefault(part, []).append(column)
        else:
            free.setdefault(folded(column), column)
    if "input" not in chosen.values() and {"instruction", "input"} <= free.keys():
        parts["input"] = [free.pop("instruction"), free.pop("input")]
    for part, names in USUAL_NAMES.items():
        if part != "metadata" and (part in parts or part in chosen.values()):
            continue
        if usual := next((name for name in names if name in free), None):
            parts.setdefault(part, []).append(free.pop(usual))
        elif part in _SPREAD and (spread := _spread(part, free.values(), parts)):
            parts[part] = spread
    return parts


def _spread(part: Part, columns: Iterable[str], found: Mapping[Part, list[str]]) -> list[str]:
    """Beside a plain `question`, a column such as `expected_tools` is not the answer."""
    spread = [name for name in columns if _SPREAD[part].match(name) and not _ABOUT_A_PART.search(name)]
    inputs = found.get("input", [])
    if all(_SPREAD["input"].match(name) and folded(name) not in USUAL_NAMES["input"] for name in inputs):
        return spread
    return [name for name in spread if "." in name]


def lookalikes(columns: Sequence[str], parts: Mapping[Part, list[str]], chosen: Chosen) -> list[str]:
    """Columns such as `Input` and `input`, of which one was taken for no better reason than its place."""
    for name in (name for part, own in parts.items() if part != "metadata" for name in own):
        alike = [other for other in columns if folded(other) == folded(name) and other not in chosen]
        if name in alike and len(alike) > 1:
            return alike
    return []


def fault_of(chosen: Chosen) -> str | None:
    for part in dict.fromkeys(chosen.values()):
        if part not in PARTS:
            return f"A case has no part “{part}”. Its parts are {', '.join(PARTS[:-1])}."
        if part not in _MAY_SPAN_COLUMNS and list(chosen.values()).count(part) > 1:
            return f"Only one column can hold the {part}."
    return None


def mapping_from(pairs: Sequence[str]) -> dict[str, Part]:
    """From texts such as `input=Customer's question`."""
    chosen: dict[str, Part] = {}
    for pair in pairs:
        named, _, column = pair.partition("=")
        part = next((one for one in PARTS if one == named.strip().lower()), None)
        if not part or not column.strip():
            raise ValueError(f"“{pair}” is not PART=COLUMN, where PART is one of {', '.join(PARTS)}.")
        chosen[column.strip()] = part
    return chosen
