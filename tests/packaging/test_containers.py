"""No container is started here. These hold the files in step with the server."""

import os
import re
import subprocess
import sys
from pathlib import Path

import yaml
from support.server import free_port

from butfor.server import safeguards
from butfor.server.api.otlp_http import SIGNALS_BY_PATH
from butfor.server.settings import Settings
from butfor.server.store.cluster.settings import EVERY_ROLE
from butfor.server.store.cluster.shards import OLDEST_VERSION

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def test_every_variable_is_a_setting():
    files = ROOT / "Dockerfile", DEPLOY / "compose.yaml", DEPLOY / "healthcheck.py"
    named = {name.lower() for path in files for name in re.findall(r"BUTFOR_(\w+)", path.read_text())}
    assert "roles" in named
    assert named <= Settings.model_fields.keys()


def test_the_builder_is_sent_what_the_image_copies():
    copied = re.findall(r"^COPY (?!--from)(.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    sent = re.findall(r"^!(.+)", (ROOT / ".dockerignore").read_text(), re.MULTILINE)
    assert sorted(" ".join(copied).split()) == sorted(sent)
    assert all((ROOT / name).exists() for name in sent)


def test_compose_makes_a_cluster_with_every_role_and_no_default_secret():
    text = (DEPLOY / "compose.yaml").read_text()
    assert set(re.findall(r"\$\{(\w+)(?!\w|:\?)", text)) == {"PUBLISH_ON", "BUTFOR_PUBLIC_URL"}
    services = yaml.safe_load(re.sub(r"\$\{\w+:(?:-(.*?)|\?.*?)\}", lambda one: one[1] or "x" * 48, text))[
        "services"
    ]
    for role in EVERY_ROLE:
        given = {
            name.removeprefix("BUTFOR_").lower(): value
            for name, value in services[role]["environment"].items()
        }
        settings = safeguards.settings(given)
        assert (safeguards.place_of_the_data(settings), settings.roles) == (settings, {role})
    assert services["clickhouse"]["image"].endswith(f":{OLDEST_VERSION}")


def test_the_gateway_sends_just_the_exports_to_ingest():
    (pattern,) = re.findall(r"location ~ (\S+)", (DEPLOY / "gateway.conf").read_text())
    paths = [*SIGNALS_BY_PATH, "/", "/api/v1/traces", "/v1/traces/abc"]
    assert [path for path in paths if re.search(pattern, path)] == list(SIGNALS_BY_PATH)


def test_the_health_check_tells_a_server_from_none(server):
    def status(port):
        environment = os.environ | {"BUTFOR_PORT": str(port)}
        return subprocess.run([sys.executable, "-I", DEPLOY / "healthcheck.py"], env=environment).returncode

    assert (status(server.port), status(free_port())) == (0, 1)
