"""What differs between two plain definitions of a tool, in words."""

import json
from collections.abc import Iterator
from typing import Any

from butfor.server.analysis import wording

_DEEPEST = 8
_TOLD_APART = frozenset({"properties", "required", "items", "type", "enum", "description", "$ref"})
_DEFINITIONS = ("$defs", "definitions")
_MOST_MEMBERS = 2_000  # references can make a small schema stand for a huge one

Schema = dict[str, Any]


def _shown(value: Any) -> str:
    return wording.shortened(json.dumps(value, ensure_ascii=False), 60)


def _object(value: Any) -> Schema:
    return value if isinstance(value, dict) else {}


def _list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


def _opened(sent: Any, root: Schema) -> Schema:
    """With a reference followed, and "this or null" written as one schema."""
    schema = _object(sent)
    options = [_object(option) for option in _list(schema.get("anyOf"))]
    others = [option for option in options if option != {"type": "null"}]
    is_nullable = len(options) == 2 and len(others) == 1
    if is_nullable:
        schema = others[0] | {key: value for key, value in schema.items() if key != "anyOf"}
    *_, place, name = f"//{schema.get('$ref', '')}".split("/")
    if target := _object(_object(root.get(place)).get(name)):
        schema = target | {key: value for key, value in schema.items() if key != "$ref"}
    return schema | {"type": [*_list(schema.get("type")), "null"]} if is_nullable else schema


def _type(schema: Schema) -> str:
    return (
        " or ".join(sorted(map(str, _list(schema.get("type"))), key=lambda name: name == "null"))
        or "any type"
    )


class _Walk:
    def __init__(self, before: Schema, after: Schema) -> None:
        self._roots = before, after
        self._members_left = _MOST_MEMBERS

    def changes(self, before: Any, after: Any, path: str = "", depth: int = 0) -> Iterator[str]:
        was, now = _opened(before, self._roots[0]), _opened(after, self._roots[1])
        self._members_left -= 1
        if depth > _DEEPEST or self._members_left < 0:
            return
        subject = f"`{path}`" if path else "the arguments"
        if path and _type(was) != _type(now):
            yield f"{subject} is now {_type(now)}, was {_type(was)}"
        yield from _choices(subject, _list(was.get("enum")), _list(now.get("enum")))
        yield from self._members(was, now, path, depth)
        if "items" in was and "items" in now:
            yield from self.changes(was["items"], now["items"], f"{path}[]", depth + 1)
        for keyword in sorted((was.keys() | now.keys()) - _TOLD_APART - set(_DEFINITIONS)):
            if keyword not in now:
                yield f"`{keyword}` of {subject} is no longer set, was {_shown(was[keyword])}"
            elif keyword not in was:
                yield f"`{keyword}` of {subject} is now {_shown(now[keyword])}"
            elif was[keyword] != now[keyword]:
                yield f"`{keyword}` of {subject} is now {_shown(now[keyword])}, was {_shown(was[keyword])}"
        if was.get("description") != now.get("description"):
            yield f"the description of {subject} changed"

    def _members(self, was: Schema, now: Schema, path: str, depth: int) -> Iterator[str]:
        had, has = _object(was.get("properties")), _object(now.get("properties"))
        needed, needs = (set(map(str, _list(one.get("required")))) for one in (was, now))
        for name in has | had:
            own = f"{path}.{name}" if path else name
            if name not in has:
                yield f"`{own}` was removed"
            elif name not in had:
                kind = _type(_opened(has[name], self._roots[1]))
                yield f"`{own}` was added ({kind}, {'required' if name in needs else 'optional'})"
            else:
                if (name in needs) != (name in needed):
                    yield f"`{own}` became {'required' if name in needs else 'optional'}"
                yield from self.changes(had[name], has[name], own, depth + 1)


def _choices(subject: str, was: list[Any], now: list[Any]) -> Iterator[str]:
    had, has = (dict.fromkeys(map(_shown, values)) for values in (was, now))
    if has and not had:
        yield f"{subject} is now limited to {wording.listed(list(has))}"
    elif had and not has:
        yield f"{subject} is no longer limited to {wording.listed(list(had))}"
    else:
        if gained := [value for value in has if value not in had]:
            yield f"{subject} now also takes {wording.listed(gained)}"
        if lost := [value for value in had if value not in has]:
            yield f"{subject} no longer takes {wording.listed(lost)}"


def schema_changes(before: Schema, after: Schema) -> list[str]:
    was, now = _object(before["parameters"]), _object(after["parameters"])
    changes = list(_Walk(was, now).changes(was, now))
    if not changes and before["parameters"] != after["parameters"]:
        changes.append("its parameters changed")
    if before["description"] != after["description"]:
        changes.append("its description changed")
    return changes
