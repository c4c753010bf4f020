import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from support.projects import Project

import butfor
from butfor.prompts import cache
from butfor.sdk import settings


class Gateway(ThreadingHTTPServer):
    """Stands before the real server, as a proxy would. `trouble` is a status, "hang" or "page"."""

    def __init__(self, server):
        super().__init__(("127.0.0.1", 0), Relay)
        self.behind, self.trouble, self.statuses = server, None, []
        self.released = threading.Event()
        self.url = f"http://127.0.0.1:{self.server_port}"

    def handle_error(self, *_):
        pass


class Relay(BaseHTTPRequestHandler):
    def do_GET(self):
        gateway = self.server
        if gateway.trouble == "hang":
            gateway.released.wait()
        if gateway.trouble in (None, "hang"):
            reply = gateway.behind.http.get(self.path, headers=dict(self.headers))
            status, body = reply.status_code, reply.content
            headers = {
                name: reply.headers[name] for name in ("content-type", "etag") if name in reply.headers
            }
        else:
            status = 200 if gateway.trouble == "page" else gateway.trouble
            body, headers = b"<html>Try later</html>", {"content-type": "text/html"}
        gateway.statuses.append(status)
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="package")
def project(guarded_server):
    return Project(guarded_server)


@pytest.fixture(scope="package")
def client(project):
    with butfor.Client(project.server.url, key=project.key("admin")) as client:
        yield client


@pytest.fixture(scope="package")
def ingest(project):
    return project.caller("ingest")


@pytest.fixture
def gateway(project, ingest, tmp_path, monkeypatch):
    """The application fetches through it, with a key that can only send spans and fetch prompts."""
    with Gateway(project.server) as gateway:
        threading.Thread(target=gateway.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(settings.Stated, "address", settings.Address(gateway.url, ingest.key, tmp_path))
        yield gateway
        cache.forget_all()
        gateway.released.set()
        gateway.shutdown()


@pytest.fixture
def publish(client):
    def published(name, label="production", **content):
        version = client.prompts.save(name, **content)["version"]["version"]
        client.prompts.label(name, label, version)
        return version

    return published
