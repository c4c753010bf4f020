"""What a JSON Schema promises, field by field. Names of schemas and descriptions promise nothing."""

import json
from functools import reduce
from operator import getitem

from surface.snapshots import demand


def _alternatives(schema, root):
    if "$ref" in schema:
        return _alternatives(reduce(getitem, schema["$ref"].split("/")[1:], root), root)
    if inner := schema.get("anyOf") or schema.get("oneOf"):
        return [found for one in inner for found in _alternatives(one, root)]
    return [schema]


def _values(schema):
    return [schema["const"]] if "const" in schema else schema.get("enum", [])


def _type(schema):
    return schema.get("type", "any") + (f"({schema['format']})" if "format" in schema else "")


def _variant(schema):
    """An object that is one of several has a constant field, which says which."""
    fields = schema.get("properties", {})
    return "".join(f"({field['const']})" for field in fields.values() if "const" in field)


def _parts(place, schema):
    for name, field in schema.get("properties", {}).items():
        yield f"{place}.{name}", field
    if "items" in schema:
        yield f"{place}[]", schema["items"]
    if isinstance(values := schema.get("additionalProperties"), dict):
        yield f"{place}.*", values


def taken(place, schema, root):
    """Of what a caller sends. It may come to take more types and values, and to require less."""
    yield place
    if "default" in schema:
        yield f"{place} defaults to {json.dumps(schema['default'])}"
    for one in _alternatives(schema, root):
        yield from (f"{place} takes {what}" for what in [*map(json.dumps, _values(one))] or [_type(one)])
        yield (within := place + _variant(one))
        yield from (demand(within, name) for name in one.get("required", ()))
        for inner, part in _parts(within, one):
            yield from taken(inner, part, root)
        if "propertyNames" in one:
            yield from taken(f"{within} key", one["propertyNames"], root)


def given(place, schema, root):
    """Of what a caller gets. Its types are one promise, since another, even null, would surprise a reader.

    `required` is passed over: the server sends every field, also one that has a default.
    """
    alternatives = _alternatives(schema, root)
    yield f"{place} is {' or '.join(sorted(set(map(_type, alternatives))))}"
    for one in alternatives:
        yield from (f"{place} can be {json.dumps(value)}" for value in _values(one))
        for inner, part in _parts(place + _variant(one), one):
            yield from given(inner, part, root)
