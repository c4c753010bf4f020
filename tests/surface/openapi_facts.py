"""The routes, with what each takes and gives."""

from butfor.server.api import health
from butfor.server.api.application import API, create_application
from butfor.server.api.otlp_http import SIGNALS_BY_PATH
from surface.schemas import given, taken
from surface.snapshots import demand


def _place(route, part, media_type):
    return f"{route} {part}" + ("" if media_type == "application/json" else f"({media_type})")


def _of_requests(route, operation, document):
    for security in operation.get("security", ()):
        yield demand(route, "a key")
        yield from (demand(route, f"the right {right}") for rights in security.values() for right in rights)
    for parameter in operation.get("parameters", ()):
        name = f"{parameter['in']}.{parameter['name']}"
        yield from taken(f"{route} {name}", parameter["schema"], document)
        if parameter.get("required"):
            yield demand(route, name)
    body = operation.get("requestBody", {})
    if body.get("required"):
        yield demand(route, "a body")
    for media_type, content in body.get("content", {}).items():
        yield from taken(_place(route, "body", media_type), content.get("schema", {}), document)


def _of_replies(route, operation, document):
    for status, reply in operation["responses"].items():
        # Every route has the same problems.
        about, part = ("ANY", "problem") if status == "default" else (route, status)
        yield f"{about} {part}"
        for media_type, content in reply.get("content", {}).items():
            yield from given(_place(about, part, media_type), content.get("schema", {}), document)


def facts_of(document):
    for path, operations in document["paths"].items():
        for method, operation in operations.items():
            route = f"{method.upper()} {path.removeprefix(API)}"
            yield route
            yield f"{route} is called {operation['operationId']}"  # in the access log too
            yield from _of_requests(route, operation, document)
            yield from _of_replies(route, operation, document)


def facts():
    yield f"The routes lie under {API}"
    yield from (f"{route.path} lies outside them" for route in health.router.routes)
    yield from (f"OTLP {signal} go to {path}" for path, signal in SIGNALS_BY_PATH.items())
    yield from facts_of(create_application().openapi())
