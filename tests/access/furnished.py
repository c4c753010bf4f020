"""A project that holds one of everything, made through its own routes."""

import base64
import io
import json
import random
import re
import secrets
import time
import zipfile
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import NamedTuple
from urllib.parse import quote

import httpx
from support.artifacts import declare_about, release_twice
from support.evaluated import client_of, evaluate_run
from support.people import Member
from support.projects import Project, server_admin
from support.receiver import Receiver
from support.spans import TestSpan, agent, chat, say, tool

from access.openapi_routes import ROUTES

TENANT = "acme"
READS = {route.path: route for route in ROUTES if route.rights and route.method == "GET"}


def _turn(route):
    """A thing is made before its parts and deleted after them. Last, an erasure takes the spare run."""
    direction = -1 if route.method == "DELETE" else 1
    return route.path == "/erasures", direction * len(route.placeholders), direction * route.path.count("/")


CHANGES = sorted((route for route in ROUTES if route.rights and route.method != "GET"), key=_turn)

_OF_A_JUDGE = tuple(f"/evaluators/{{name}}/{part}" for part in ("queue", "labels", "calibration"))
_WELL_FORMED = {"field": "user", "needs": "arguments.order"}


def reader_of(route):
    """The nearest route that shows what this one changes."""
    ancestors = [path for path in READS if f"{route.path}/".startswith(f"{path}/")]
    siblings = [path for path in READS if path.split("/")[1] == route.path.split("/")[1]]
    assert siblings, "no route reads what this one changes"
    return READS[max(ancestors, key=len, default=siblings[0])]


def new_mark():
    return "mk" + "".join(random.choices("ghijklmnopqrstuvwxyz", k=12))


def text_of(reply):
    if not zipfile.is_zipfile(packed := io.BytesIO(reply.content)):
        return reply.text
    with zipfile.ZipFile(packed) as archive:
        return "\n".join(archive.read(name).decode(errors="replace") for name in archive.namelist())


def until(condition, what):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline, f"waited in vain for {what}"
        time.sleep(0.2)
    return found


class Run:
    """A refund that was paid twice. `mark` is in its names and ids, and `words` in its content."""

    def __init__(self, project):
        self.mark, self.words = mark, words = new_mark(), new_mark()
        self.values = {name: f"{name}-{mark}" for name in ("user_id", "task_id", "action_id", "key")}
        user, task, action, memory = self.values.values()
        context = {"user.id": user, "butfor.task.id": task, "session.id": f"session-{mark}"}
        root = TestSpan("run", agent(f"refunds-{mark}", f"Refund {words}", "Done") | context, duration_ms=200)
        picture = base64.b64encode(b"\x89PNG\r\n\x1a\n" + secrets.token_bytes(50_000)).decode()
        remembered = {"butfor.kind": "memory", "butfor.memory.operation": "read", "butfor.memory.key": memory}
        remembering = root.child("recall", remembered | {"butfor.memory.content": words})
        planning = root.child("plan", {"butfor.kind": "plan", "butfor.plan.steps": json.dumps([words])})
        looking = root.child("chat", chat([say("user", f"{words} data:image/png;base64,{picture}")]))
        acted = {"butfor.kind": "action", "butfor.action.id": action, "butfor.action.name": f"refund-{mark}"}
        acted |= {"butfor.action.effect": "write", "butfor.action.expected": json.dumps({"order": words})}
        sent = {"butfor.action.stage": "execute", "butfor.execution.transport": "ok"}
        project.caller("ingest", tenant=TENANT).send(
            *(
                root,
                planning,
                remembering,
                looking,
                root.child("tool", tool(f"find_{mark}", {"order": words}, words)),
            ),
            *(root.child("refund", acted), root.child("execute", acted | sent)),
        )
        admin = project.caller("admin")
        records = [{"order": words, "id": number} for number in (1, 2)]
        admin.post("/observations", {"action_id": action, "source": f"db-{mark}", "records": records})
        admin.put(f"/traces/{root.trace_id}/review", {"outcome": "bad"})
        self.span_ids = [remembering.span_id, planning.span_id]
        media_id = re.search(r"butfor-media:(\w+)", str(admin.get(looking.path)))[1]
        self.values |= {"trace_id": root.trace_id, "media_id": media_id}


@dataclass
class Call:
    path: str
    query: dict = field(default_factory=dict)
    body: object = None

    def by(self, caller, route):
        return caller.request(route.method, self.path, self.body, **self.query)


class Done(NamedTuple):
    shape: int  # which of the made-up calls the route took
    reply: httpx.Response


class Furnished:
    """`run` stays as it is. What a change may destroy is taken from a spare one."""

    def __init__(self, server):
        self.project = Project(server)
        self.run, self.spare, self.mark = Run(self.project), Run(self.project), new_mark()
        self.admin, self.manager = self.project.caller("admin"), server_admin(server, self.project.id)
        self._backend = Receiver().__enter__()
        self.done = {}
        self.failures = {}
        self._ids = {}  # by the path of a collection
        member = Member(self.project, "evaluator", f"{self.mark}@team.example", self.mark)
        self._known = {"project_id": self.project.id, "person_id": member.id}
        self._known["incident_id"] = until(self._incident, "an incident")
        self._evaluate(self.run.values["trace_id"], self.run.words)
        self._release()
        self._known["alert_id"] = self._alert()

    def exercise(self, routes):
        for route in routes:
            try:
                self._exercise(route)
            except LookupError as error:
                self.failures[route] = str(error)

    def call(self, route, **values):
        """One about `run`, of the shape that the route took from us."""
        return self._calls(route, self.run, **values)[self.done[route].shape if route in self.done else 0]

    @property
    def secrets(self):
        """What nobody outside the project may learn."""
        ids = (
            self.run.values["trace_id"],
            *self.run.span_ids,
            *self._known.values(),
            *self._ids.values(),
            self.admin.key_id,
        )
        return {self.mark, self.run.mark, self.run.words, *(id for id in ids if len(id) >= 8)}

    def _evaluate(self, trace_id, words):
        with client_of(self.admin) as client:
            self._ids["/datasets"], self._known["experiment_id"] = evaluate_run(client, trace_id, words)
            self._known["case_id"] = next(client.datasets.cases(self._ids["/datasets"]))["id"]
            self._ids["/evaluators"] = "no-error"
            client.evaluators.save("no-error", {"type": "no_error"})
            self._known["score_id"] = client.scores.evaluate(trace_id, ["no-error"])[0]["id"]
            self._known["feedback_id"] = next(client.feedback.all())["id"]
            self._known["replay_id"] = client.replays.all(trace_id)[0]["id"]

    def _release(self):
        self._agent = agent = f"support-{self.mark}"
        self._ids["/prompts"] = prompt = f"greeting-{self.mark}"
        self._model_call = release_twice(
            self.project.caller("ingest", tenant=TENANT), agent, self.run.words, prompt
        )
        with client_of(self.admin) as client:
            declare_about(client, agent, self.mark, prompt, label=self.mark)
        self._known |= {"label": self.mark, "version": "2"}

    def _alert(self):
        """One that is resolved, so that it stays as it is."""
        with client_of(self.manager) as client:
            alerts = client.alerts
            alerts.destinations.add("hook", "webhook", url=self._backend.url)
            self._known["delivery_id"] = alerts.destinations.test("hook")["id"]
            alerts.destinations.change("hook", paused=True)
            rule = alerts.rules.create(
                {
                    "kind": "threshold",
                    "metric": "runs",
                    "threshold": 0,
                    "window_seconds": 86_400,
                    "split": "user",
                }
            )
            found = until(lambda: list(alerts.all()), "an alert")
            alerts.rules.delete(rule["id"])
        return found[0]["id"]

    def _fitting(self, route):
        """What a query or a body must name, whatever the document's examples."""
        named = {"agent": self._agent}
        if route.path.startswith("/agent/") or route.path == "/agent":
            return named | {"name": self._agent, "part": "tool_schema.refund"}
        if route.path == "/alert-mutes":
            return {"until": (datetime.now(UTC) + timedelta(days=1)).isoformat()}
        if route.path.startswith("/alert-destinations"):
            return {"url": self._backend.url, "paused": True}
        if route.path.startswith("/forwarding"):
            return {"url": self._backend.url, "paused": True}
        if route.path.startswith("/playground/"):
            return {"dataset": self._ids["/datasets"]}
        if route.path.startswith("/prompt"):
            return {"prompt": self._ids["/prompts"], "from": "1", "version": 1}
        return named if route.path.startswith(("/manifests", "/safety-case")) else {}

    def _incident(self):
        found = self.admin.get("/incidents")["items"]
        return next((one["id"] for one in found if self.run.mark in str(one)), None)

    def _calls(self, route, run, **given):
        mark = f"{self.mark}{ROUTES.index(route)}"
        values = _WELL_FORMED | run.values | {"mark": mark, "choice": 0, "number": 400} | given
        values |= {"trace_ids": run.values["trace_id"], "baseline_id": self._known["experiment_id"]}
        asked = values | {"q": values["user_id"], "name": values["key"], "choice": 0, "number": 1}
        query = route.query(asked)
        fitting = self._fitting(route)
        if fitting:
            optional = {"withdraw_manifest": {"release": "2"}, "fetch_prompt": {"label": self.mark}}
            query = _fitted(query, fitting) | optional.get(route.name, {})
        elif query and route.method != "GET":
            shown = self.call(reader := reader_of(route)).by(self.admin, reader).json()
            query = {name: next(_fields_named(name, shown), value) for name, value in query.items()}
        calls = []
        for span_id in run.span_ids if "span_id" in route.placeholders else [None]:
            known = run.values | {"span_id": span_id}
            if route.name == "get_recorded_call":
                known |= {"trace_id": self._model_call.trace_id, "span_id": self._model_call.span_id}
            known = {name: known[name] for name in known if name.endswith("_id")}
            ids = {name: quote(known.get(name) or self._id(route, name)) for name in route.placeholders}
            path = route.path.format(**ids)
            calls += [Call(path, query, _fitted(body, fitting)) for body in route.bodies(values)]
        return calls

    def _exercise(self, route):
        refusals = []
        for shape, call in enumerate(self._calls(route, self.run if route.method == "GET" else self.spare)):
            if (reply := call.by(self.admin, route)).status_code == 403:
                reply = call.by(self.manager, route)
            if reply.is_success:
                self.done[route] = Done(shape, reply)
                return
            refusals.append(f"{call} got {reply.status_code} {reply.text[:300]}")
        raise LookupError("\n".join(refusals))

    def _id(self, route, name):
        collection = route.placeholders[name]
        if name in self._known:
            return self._known[name]
        if route.path.startswith(_OF_A_JUDGE):
            return "tone"
        if collection not in self._ids:
            self._ids[collection] = self._made_in(collection, name) or self._listed_in(collection, name)
            if not self._ids[collection] and route.method == "PUT":
                self._ids[collection] = f"{name}-{self.mark}"
        if found := self._ids[collection] or self._ids.pop(collection):
            return found
        raise LookupError(f"Nothing gives a {name}: neither a POST to {collection} nor a list there.")

    def _made_in(self, collection, name):
        for route, (_, reply) in self.done.items():
            if (route.method, route.path) == ("POST", collection) and reply.content:
                return _id_in(reply.json(), collection, name)
        return None

    def _listed_in(self, collection, name):
        if not name.endswith("_id") or not (route := READS.get(collection)):
            return None
        reply = self.call(route).by(self.manager, route)
        return _id_in(reply.json(), collection, name) if reply.is_success else None


def _fitted(given, fitting):
    return given and {name: fitting.get(name, value) for name, value in given.items()}


def _fields_named(name, value):
    if isinstance(value, dict) and name in value:
        yield value[name]
    if isinstance(value, dict | list):
        for part in reversed(value.values() if isinstance(value, dict) else value):
            yield from _fields_named(name, part)


def _id_in(reply, collection, name):
    """The reply is the thing, a list of such, or something that holds either."""
    if isinstance(reply, list):
        return _id_in(reply[-1], collection, name) if reply else None
    for holder in (collection.rpartition("/")[2], "items", name.removesuffix("_id")):
        if isinstance(reply.get(holder), list | dict):
            return _id_in(reply[holder], collection, name)
    found = reply.get(name, reply.get("id"))
    return found and str(found)
