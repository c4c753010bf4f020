"""Projects and keys on a server that has sign-in on.

with RunningServer(folder, admin_key=ADMIN_KEY) as server:
    project = Project(server)
    project.caller("ingest").send(span)
    project.caller("viewer", tenant="acme").request("GET", "/stats")
"""

import secrets

import httpx

from support.spans import trace_request

ADMIN_KEY = "an-admin-key-for-tests-7Qw3Zr8Lp2Xv9Kd4"


class Caller:
    """Signs each request with one key. Paths are those under /api/v1."""

    def __init__(self, server, key, key_id=None, project=None):
        self.server, self.key, self.key_id = server, key, key_id
        self.headers = {"Authorization": f"Bearer {key}"} | ({"Butfor-Project": project} if project else {})
        self.http = httpx.Client(
            base_url=server.url,
            headers=self.headers,
            timeout=60,
            trust_env=False,
            transport=server.http._transport,  # its connections, which close with the server
        )

    def at(self, member):
        """The same key, asking one process of a cluster."""
        return Caller(member, self.key, self.key_id, self.headers.get("Butfor-Project"))

    def request(self, method, path, body=None, **params):
        """The reply, whatever its status."""
        return self.http.request(method, f"/api/v1{path}", json=body, params=params or None)

    def send(self, *spans):
        assert self.http.post("/v1/traces", json=trace_request(spans)).raise_for_status().json() == {}

    def get(self, path, **params):
        return self.request("GET", path, **params).raise_for_status().json()

    def post(self, path, body=None):
        reply = self.request("POST", path, body).raise_for_status()
        return reply.json() if reply.content else None

    def put(self, path, body):
        return self.request("PUT", path, body).raise_for_status()

    def search(self, text):
        return [run["trace_id"] for run in self.get("/search", q=text)["items"]]


def server_admin(server, project=None):
    """Holds the server's admin key, and acts in the default project unless another is named."""
    return Caller(server, server.settings["BUTFOR_ADMIN_KEY"], "admin", project)


class Project:
    """A new project."""

    def __init__(self, server, name=None):
        self.server = server
        self.id = server_admin(server).post("/projects", {"name": name or f"p-{secrets.token_hex(4)}"})["id"]

    def caller(self, role, **grant):
        """Holds a new key. `grant` may give its tenant, name, without and expires_at."""
        made = server_admin(self.server).post(f"/projects/{self.id}/keys", {"role": role, **grant})
        return Caller(self.server, made["key"], made["id"])

    def key(self, role, **grant):
        return self.caller(role, **grant).key
