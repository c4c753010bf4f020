"""For each JSON, YAML or TOML sample that no command of its page reads, the code that does."""

import json
import logging
import re
from dataclasses import fields

import yaml

from butfor import contract_tests, evaluators
from butfor.reconcilers import configuration
from butfor.server.alerts.delivery.notices import Notice, NoticedAlert, NoticeData
from butfor.server.guardrails.figures import Figure
from butfor.server.health.logs import JsonLines
from butfor.server.providers.settings import read_endpoints
from docs import command_line


def by_command(line):
    return lambda reader, path: reader.type(f"butfor {line} {path.name}")


def reconcilers(reader, path):
    if "[sources." not in path.read_text():  # it continues the page's first file
        path.write_text((reader.folder / "reconcilers.toml").read_text() + path.read_text())
    assert configuration.load(path)


def providers(reader, path):
    for name in re.findall(r"\w+_API_KEY", path.read_text()):
        reader.monkeypatch.setenv(name, "a-key")
    assert read_endpoints(path)


def notice(_, path):
    sent = json.loads(path.read_text())
    for part, shape in (sent, Notice), (sent["data"], NoticeData), (sent["data"]["alerts"][0], NoticedAlert):
        assert part.keys() == shape.__annotations__.keys()


def figure(_, path):
    assert json.loads(path.read_text()).keys() == {field.name for field in fields(Figure)}


def log_line(_, path):
    line = json.loads(path.read_text())
    own = {name: value for name, value in line.items() if name not in ("time", "level", "message")}
    record = logging.makeLogRecord(
        {"name": "butfor.server", "msg": line["message"], "levelname": "WARNING", **own}
    )
    assert json.loads(JsonLines().format(record)) | {"time": line["time"]} == line


def mcp_settings(_, path):
    command_line.parse(json.loads(path.read_text())["mcpServers"]["butfor"]["args"])


def probes(reader, path):
    for probe in yaml.safe_load(path.read_text()).values():
        assert reader.server.http.get(probe["httpGet"]["path"]).status_code == 200


def for_prometheus(_, path):
    """Prometheus is not at hand. The tests of /metrics hold the rules' names against those served."""
    assert yaml.safe_load(path.read_text())


# By page, and by words that tell the sample from its page's others.
LOADERS = {
    ("alerts", '"alert.firing"'): notice,
    ("api", "mcpServers"): mcp_settings,
    ("contract-tests", "steps:"): lambda _, path: contract_tests.read_contract(path),
    ("evaluators", '"type"'): lambda _, path: list(map(evaluators.validate, json.loads(path.read_text()))),
    ("health", "livenessProbe"): probes,
    ("health", "scrape_configs"): for_prometheus,
    ("health", "- alert:"): for_prometheus,
    ("health", '"level"'): log_line,
    ("judges", '"rubric"'): by_command("evaluators save tone --file"),
    ("models", "[providers."): providers,
    ("reconcilers", "source = "): reconcilers,
    ("registry", "[guardrails]"): by_command("manifests push"),
    ("safety-case", '"unit"'): figure,
    ("sending", '"messages"'): by_command("import"),
}
