"""What a deployment's environment may rely on."""

from butfor.server.settings import Settings
from surface.snapshots import demand
from surface.variables import OF_CLIENTS, of_the_server, read_by_clients


def facts():
    yield from read_by_clients()
    yield "the server"
    schemas = Settings.model_json_schema()["properties"]
    for (name, field), variable in zip(Settings.model_fields.items(), of_the_server(schemas), strict=True):
        yield variable.name
        yield from (f"{variable.name} {fact}" for fact in _values(schemas[name]))
        if field.is_required():
            yield demand("the server", variable.name)
    for variable in (*of_the_server(schemas), *OF_CLIENTS):
        if variable.default:
            yield f"{variable.name} defaults to {variable.default}"


def _values(schema):
    for alternative in schema.get("anyOf", [schema]):
        if alternative.get("type", "null") != "null":
            yield f"is of type {alternative['type']}"
        yield from (f"takes {choice}" for choice in alternative.get("items", alternative).get("enum", ()))
