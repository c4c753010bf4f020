"""A shop's database, and the spans of an agent that writes to it."""

import json
import sqlite3
import time
from contextlib import closing

from support.spans import TestSpan, unique

SCHEMA = """
CREATE TABLE refunds (id INTEGER PRIMARY KEY, order_id TEXT, cents INTEGER, reference TEXT);
CREATE TABLE grants (login TEXT, role TEXT);
CREATE TABLE tickets (id TEXT, closed BOOLEAN);
"""


class Shop:
    def __init__(self, path):
        self.path = path
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(SCHEMA)

    def run(self, sql, *values):
        with closing(sqlite3.connect(self.path, timeout=30)) as connection, connection:
            return connection.execute(sql, values).fetchall()

    def refund(self, order, cents=1250, reference=None):
        self.run("INSERT INTO refunds (order_id, cents, reference) VALUES (?, ?, ?)", order, cents, reference)


def just_now():
    return {"start_ns": time.time_ns(), "duration_ms": 0.001}


class Action:
    """By default its deadline is at once, so that the first observation settles it."""

    def __init__(self, name, arguments, *, context=None, **described):
        self.id = unique("act")
        self.root = TestSpan("agent", context or {}, **just_now())
        self.trace_id = self.root.trace_id
        described = {"name": name, "effect": "write", "deadline": 0, "arguments": arguments} | described
        self.described = {
            f"butfor.action.{key}": json.dumps(value) if isinstance(value, dict | list) else value
            for key, value in described.items()
        }
        self.context = context or {}

    def stage(self, stage, attributes=None, **fields):
        own = {"butfor.kind": "action", "butfor.action.id": self.id, "butfor.action.stage": stage}
        return self.root.child(stage, own | (attributes or {}), **just_now() | fields)

    def intent(self, attempt="1"):
        return self.stage("intent", self.context | self.described | {"butfor.execution.attempt_id": attempt})

    def execute(self, attempt="1", transport="ok", outcome="committed", **more):
        stated = {"attempt_id": attempt, "transport": transport, "outcome": outcome} | more
        return self.stage("execute", {f"butfor.execution.{key}": value for key, value in stated.items()})

    def spans(self, **execution):
        return [self.root, self.intent(), self.execute(**execution)]


def refund(order, cents=1250, name="refund", **more):
    arguments = {"order_id": order, "cents": cents}
    return Action(name, arguments, **{"expected": arguments} | more)


def eventually(get, is_ready=bool, seconds=90):
    until = time.monotonic() + seconds
    while not is_ready(value := get()):
        assert time.monotonic() < until, value
        time.sleep(0.2)
    return value


def explanation(server, run):
    return server.get(f"/traces/{run.trace_id}/explanation")


def action_when(server, run, is_ready):
    def actions():
        return explanation(server, run)["actions"]

    return eventually(actions, lambda found: found and is_ready(found[0]))[0]


def observed(server, run):
    """The run's first action, once a reconciler has said something of it."""
    return action_when(server, run, lambda action: action["observations"])


def reconciler(server, name):
    return next((one for one in server.get("/reconcilers")["items"] if one["name"] == name), None)
