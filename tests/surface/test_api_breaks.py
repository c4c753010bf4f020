"""Which changes to an OpenAPI document count as breaks."""

from functools import reduce
from operator import getitem

import pytest

from surface.openapi_facts import facts_of
from surface.snapshots import Snapshot

ROUTE = ("paths", "/api/v1/notes", "post")
NEW, NOTE = ("components", "schemas", "NewNote"), ("components", "schemas", "Note")
TEXT, NUMBER = {"type": "string"}, {"type": "integer"}
TEXT_OR_NULL = {"anyOf": [TEXT, {"type": "null"}]}
LIMIT = {"in": "query", "name": "limit", "schema": NUMBER | {"default": 50}}
TAG = {"in": "query", "name": "tag", "schema": TEXT}
GONE = object()


def released():
    def holding(name):
        return {"content": {"application/json": {"schema": {"$ref": f"#/components/schemas/{name}"}}}}

    operation = {
        "operationId": "add_note",
        "security": [{"key": ["judge"]}],
        "parameters": [dict(LIMIT)],
        "requestBody": holding("NewNote") | {"required": True},
        "responses": {"201": holding("Note")},
    }
    tone = {"type": "string", "enum": ["good", "bad"]}
    authors = {"type": "array", "items": {"type": "object", "properties": {"name": TEXT}}}
    schemas = {
        "NewNote": {"type": "object", "properties": {"text": TEXT, "tone": dict(tone)}, "required": ["text"]},
        "Note": {"type": "object", "properties": {"id": TEXT, "tone": dict(tone), "authors": authors}},
    }
    return {"paths": {"/api/v1/notes": {"post": operation}}, "components": {"schemas": schemas}}


@pytest.fixture
def breaks(tmp_path):
    def after(place, value):
        path, document = tmp_path / "notes.txt", released()
        Snapshot(path, frozenset(facts_of(document))).record()
        holder = reduce(getitem, place[:-1], document)
        if value is GONE:
            del holder[place[-1]]
        else:
            holder[place[-1]] = value
        return Snapshot(path, frozenset(facts_of(document))).breaks()

    return after


@pytest.mark.parametrize(
    ("place", "value", "said"),
    [
        (ROUTE, GONE, "no longer: POST /notes"),
        ((*ROUTE, "operationId"), "create_note", "no longer: POST /notes is called add_note"),
        ((*ROUTE, "security"), [{"key": ["judge", "audit"]}], "newly: POST /notes demands the right audit"),
        ((*ROUTE, "responses"), {"204": {}}, "no longer: POST /notes 201"),
        ((*ROUTE, "parameters"), [], "no longer: POST /notes query.limit"),
        ((*ROUTE, "parameters", 0, "required"), True, "newly: POST /notes demands query.limit"),
        ((*ROUTE, "parameters"), [LIMIT, TAG | {"required": True}], "newly: POST /notes demands query.tag"),
        ((*ROUTE, "parameters", 0, "schema"), NUMBER, "no longer: POST /notes query.limit defaults to 50"),
        ((*NEW, "properties", "tone"), GONE, "no longer: POST /notes body.tone"),
        ((*NEW, "properties", "text"), NUMBER, "no longer: POST /notes body.text takes string"),
        (
            (*NEW, "properties", "text"),
            TEXT | {"enum": ["a"]},
            "no longer: POST /notes body.text takes string",
        ),
        ((*NEW, "properties", "tone", "enum"), ["good"], 'no longer: POST /notes body.tone takes "bad"'),
        ((*NEW, "required"), ["text", "tone"], "newly: POST /notes body demands tone"),
        ((*NOTE, "properties", "id"), GONE, "no longer: POST /notes 201.id is string"),
        ((*NOTE, "properties", "id"), NUMBER, "no longer: POST /notes 201.id is string"),
        ((*NOTE, "properties", "id"), TEXT_OR_NULL, "no longer: POST /notes 201.id is string"),
        (
            (*NOTE, "properties", "tone", "enum"),
            ["good", "poor"],
            'no longer: POST /notes 201.tone can be "bad"',
        ),
        (
            (*NOTE, "properties", "authors", "items"),
            TEXT,
            "no longer: POST /notes 201.authors[].name is string",
        ),
    ],
)
def test_a_break_is_named(breaks, place, value, said):
    assert said in breaks(place, value)


@pytest.mark.parametrize(
    ("place", "value"),
    [
        (("paths", "/api/v1/drafts"), released()["paths"]["/api/v1/notes"]),
        ((*ROUTE, "description"), "Other words."),
        ((*ROUTE, "security"), [{"key": []}]),
        ((*ROUTE, "parameters"), [LIMIT, TAG]),
        ((*ROUTE, "requestBody", "content", "application/json", "schema"), reduce(getitem, NEW, released())),
        ((*NEW, "properties", "about"), {"type": "object", "properties": {"id": TEXT}, "required": ["id"]}),
        ((*NEW, "properties", "text"), TEXT_OR_NULL),
        ((*NEW, "properties", "tone", "enum"), ["good", "bad", "neutral"]),
        ((*NEW, "required"), []),
        ((*NOTE, "properties", "text"), TEXT),
        ((*NOTE, "properties", "tone", "enum"), ["good", "bad", "neutral"]),
    ],
)
def test_taking_more_and_giving_more_break_nothing(breaks, place, value):
    assert breaks(place, value) == []
