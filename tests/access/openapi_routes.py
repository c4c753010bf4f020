"""The routes of the OpenAPI document, and requests made up from what it says of them."""

import re
from dataclasses import dataclass

from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from butfor.server.api.application import API, create_application

APPLICATION = create_application()
DOCUMENT = APPLICATION.openapi()


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    name: str
    rights: frozenset | None  # None where the route asks for no key

    @property
    def operation(self):
        return DOCUMENT["paths"][API + self.path][self.method.lower()]

    @property
    def placeholders(self):
        """Each name in the path, with the path of the collection that it picks from."""
        return {found[1]: self.path[: found.start() - 1] for found in re.finditer(r"\{(\w+)\}", self.path)}

    def query(self, values):
        wanted = [one for one in self.operation.get("parameters", []) if one["in"] == "query"]
        return {one["name"]: made_up(one["schema"], one["name"], values) for one in wanted if one["required"]}

    def bodies(self, values):
        """Those to try in turn, the fullest first, since a schema does not say which fields go together."""
        if not (content := self.operation.get("requestBody", {}).get("content", {}).get("application/json")):
            return [None]
        schema = _resolved(content["schema"])
        least = made_up(schema, "body", values)
        optional = {
            name: made_up(field, name, values)
            for name, field in schema.get("properties", {}).items()
            if name not in schema.get("required", ()) and name not in _NARROWING
        }
        emptied = {name: [] if isinstance(value, list) else value for name, value in least.items()}
        all_but_one = [{name: optional[name] for name in optional if name != left} for left in optional]
        single = [{name: value} for name, value in optional.items()]
        return [*(least | more for more in (optional, *all_but_one, *single, {})), emptied]


ROUTES = [
    Route(
        method.upper(),
        path.removeprefix(API),
        operation["operationId"],
        frozenset(operation["security"][0]["key"]) if operation.get("security") else None,
    )
    for path, operations in DOCUMENT["paths"].items()
    for method, operation in operations.items()
]

_NARROWING = ("tenant", "without")


def _resolved(schema):
    while "$ref" in schema or "anyOf" in schema or "oneOf" in schema:
        if "$ref" in schema:
            inner = DOCUMENT["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
        else:
            inner = schema.get("anyOf", schema.get("oneOf"))[0]
        schema = inner | ({"examples": schema["examples"]} if "examples" in schema else {})
    return schema


def _public_key():
    key = Ed25519PrivateKey.generate().public_key()
    return key.public_bytes(
        serialization.Encoding.PEM, serialization.PublicFormat.SubjectPublicKeyInfo
    ).decode()


def _is_telling(field):
    return field.get("type") == "integer" or "examples" in field


def made_up(schema, name, values):
    """`values` has known ones by name, a `mark` for other texts and a `number`."""
    schema, mark = _resolved(schema), values["mark"]
    match schema:
        case {"examples": [example, *_]} | {"const": example}:
            return example
        case {"enum": choices}:
            return choices[values["choice"]]
        case {"type": "string"} if name in values:
            return values[name]
        case {"type": "string", "format": "date-time"}:
            return "2100-01-01T00:00:00Z"
        case {"type": "string"} if "public_key" in name:
            return _public_key()
        case {"type": "string"}:
            return f"{mark}@team.example" if "email" in name else f"{name}-{mark}".replace("_", "-")
        case {"type": "integer" | "number"}:
            return int(min(schema.get("minimum", 0) + values["number"], schema.get("maximum", 10**6)))
        case {"type": "boolean"}:
            return values["choice"] != 0
        case {"type": "array"}:
            return [made_up(schema["items"], name, values)]
    fields = schema.get("properties", {})
    telling = [field for field in fields if name != "body" and _is_telling(_resolved(fields[field]))]
    return {field: made_up(fields[field], field, values) for field in (*schema.get("required", ()), *telling)}
