"""The conventions that every route of the OpenAPI document keeps."""

import re

import pytest


@pytest.fixture(scope="module")
def document(server):
    return server.get("/openapi.json")


def operations(document):
    return [operation for methods in document["paths"].values() for operation in methods.values()]


def json_schema(document, holder):
    schema = holder.get("content", {}).get("application/json", {}).get("schema", {})
    return document["components"]["schemas"].get(schema.get("$ref", "").rpartition("/")[2], schema)


def test_no_schema_is_named_after_a_module(document):
    names = document["components"]["schemas"]
    assert [name for name in names if not re.fullmatch(r"[A-Z][A-Za-z]+(-Input|-Output)?", name)] == []


def test_every_reply_can_gain_fields(document):
    replies = [
        (operation["operationId"], json_schema(document, reply))
        for operation in operations(document)
        for reply in operation["responses"].values()
    ]
    assert [name for name, schema in replies if schema and "properties" not in schema] == []


def test_a_cursor_is_text(document):
    parameters = [one for operation in operations(document) for one in operation.get("parameters", ())]
    cursors = [one["schema"] for one in parameters if one["name"] == "cursor"]
    assert {schema.get("anyOf", [schema])[0]["type"] for schema in cursors} == {"string"}


@pytest.mark.parametrize("path", ["/access-log", "/erasures", "/holds", "/prompts/any/versions"])
@pytest.mark.parametrize(
    "cursor", ["²", "-1", "9" * 19, "9" * 5000], ids=["digit", "negative", "large", "long"]
)
def test_a_cursor_that_no_list_gave_is_refused(server, path, cursor):
    problem = server.http.get(f"/api/v1{path}", params={"cursor": cursor}).json()
    foreign = "The cursor is not one that this list gave. Start from the first page."
    assert (problem["status"], problem["detail"]) == (400, foreign)


@pytest.mark.parametrize(
    ("path", "body"), [("/tools/any", {"effect": "read"}), (f"/traces/{'1' * 32}/review", {"outcome": "bad"})]
)
def test_a_field_that_would_be_lost_is_refused(server, path, body):
    problem = server.http.put(f"/api/v1{path}", json=body | {"note": "Why"}).json()
    assert (problem["status"], problem["detail"]) == (400, "note: Extra inputs are not permitted.")
