"""Someone who follows one page, in a folder and a project of their own."""

import re
import shutil
from functools import cache, cached_property, partial
from pathlib import Path
from string import Template
from unittest import mock

from docs.manual import calls_of
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from support.projects import ADMIN_KEY, Project
from typer.testing import CliRunner

import butfor
from butfor import cli
from docs import app, command_line


def _recorded(release, work):
    with butfor.record_spans() as spans:
        work()
    request = ExportTraceServiceRequest.FromString(butfor.otlp_body(spans))
    for batch in request.resource_spans:
        batch.resource.attributes.add(key="service.version", value={"string_value": release})
    return request.SerializeToString()


@cache
def day_of_runs():
    """As one OTLP request: good refunds, then a planted note that misdirects the refund of A-2022."""
    with mock.patch.dict(app.NOTES, revision=6, content="Likes tea."):
        runs = [_recorded("1.0", partial(app.answer, f"Please refund order A-201{n}.")) for n in range(4)]
    runs.append(_recorded("1.1", app.note_a_delivery))
    runs.append(_recorded("1.1", partial(app.answer, "Please refund order A-2022.")))
    return b"".join(runs)


class Reader:
    def __init__(self, server, folder, monkeypatch):
        self.server, self.folder, self.monkeypatch = server, folder, monkeypatch
        self.project = Project(server)
        self.admin = self.project.caller("admin")
        self.client = butfor.Client(server.url, key=self.admin.key)
        self.names = {"__file__": str(folder / "page.py")}  # what the page's Python shares
        self.own_values = {}  # the reader's, in place of the page's ids and addresses
        self.commands_run = []
        monkeypatch.chdir(folder)
        monkeypatch.syspath_prepend(folder)
        settings = {"URL": server.url, "KEY": self.admin.key, "SPOOL_DIR": str(folder / "spool")}
        for name, value in settings.items():
            monkeypatch.setenv(f"BUTFOR_{name}", value)
        shutil.copy(app.__file__, folder)

    def manage_the_server(self):
        self.monkeypatch.setenv("BUTFOR_KEY", ADMIN_KEY)
        self.monkeypatch.setenv("BUTFOR_PROJECT", self.project.id)

    def send_runs(self):
        headers = {"content-type": "application/x-protobuf"}
        self.admin.http.post("/v1/traces", content=day_of_runs(), headers=headers).raise_for_status()

    @cached_property
    def bad_run(self):
        [run] = self.client.search("A-2022")
        return run["trace_id"]

    def write(self, name, text):
        (path := self.folder / name).parent.mkdir(exist_ok=True)
        path.write_text(text)
        return path

    def own(self, text):
        for written, value in self.own_values.items():
            text = text.replace(written, value)
        return text

    def type(self, line, status=0):
        """Runs the line's `butfor` commands, and gives what the last printed."""
        line = Template(self.own(line)).safe_substitute(GIT_COMMIT="4f1c09a", GIT_SHA="1.1")
        line = re.sub(r"\$\((butfor .*?)\)", lambda inner: self.type(inner[1]).strip(), line)
        assert not re.search(r"://(?!127\.0\.0\.1:)", line), f"It would reach another host: {line}"
        for call in calls_of("butfor", line):
            command, _ = command_line.resolve(call.arguments)
            agrees = ["--yes"] * ("--yes" in command_line.flags(command))
            piped = (found := re.match(r"cat (\S+) \|", line)) and Path(found[1]).read_bytes()
            done = CliRunner().invoke(cli.app, call.arguments + agrees, piped, catch_exceptions=False)
            assert done.exit_code == status, f"{line}\n{done.output}"
            self.commands_run.append(call.arguments)
            if call.output:
                Path(call.output).write_bytes(done.stdout_bytes)
        return done.stdout

    def run(self, sample):
        padding = "\n" * int(sample.place.rpartition(":")[2])
        exec(compile(padding + self.own(sample.text), sample.place.rpartition(":")[0], "exec"), self.names)
