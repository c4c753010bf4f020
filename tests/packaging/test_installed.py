"""Butfor as a user gets it: installed by pip, outside the checkout, with no Node."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

import httpx
import pytest
from support.server import free_port

ROOT = Path(__file__).parents[2]
KEPT_BUNDLE = ROOT / "tests/data/evidence"  # as a server once made it; every release must verify it
SERVER_ONLY = {"chdb", "clickhouse_connect", "fastapi", "grpc", "numpy", "obstore", "sqlalchemy", "uvicorn"}


class Installation:
    def __init__(self, folder):
        self.folder, self.bin = folder, folder / "venv/bin"
        subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
        (self.bin / "git").symlink_to(shutil.which("git"))
        self.environment = os.environ | {"PATH": str(self.bin), "PYTHONPATH": ""}
        self.pip("wheel", "--no-deps", "--wheel-dir", folder, ROOT)
        (self.wheel,) = folder.glob("*.whl")
        self.install(self.wheel)
        # Seen before any test adds the server.
        self.base_modules = set(
            self.python("import pkgutil; print(*(m.name for m in pkgutil.iter_modules()))")
        )
        commands = ("serve", "demo", "contract check", "--help")
        self.base_replies = {command: self.run("butfor", *command.split()) for command in commands}
        self.base_import = self.run("python", "-c", IMPORT_ALL_BUT_THE_EXTRAS)
        self.base_verdicts = self.verify_kept_bundle()

    def verify_kept_bundle(self):
        bundle = shutil.copytree(KEPT_BUNDLE / "bundle", self.folder / "bundle")
        trusted = "--key", KEPT_BUNDLE / "ledger.key", "--authority", KEPT_BUNDLE / "authority.pem"
        whole = self.run("butfor", "verify", shutil.make_archive(bundle, "zip", bundle), *trusted)
        decision = bundle / "evidence/002-authorize.json"
        decision.write_bytes(decision.read_bytes().replace(b"deny", b"allow"))
        return whole, self.run("butfor", "verify", shutil.make_archive(bundle, "zip", bundle), *trusted)

    def start(self, program, *arguments):
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [self.bin / program, *arguments]
        return subprocess.Popen(command, cwd=self.folder, env=self.environment, text=True, **pipes)

    def run(self, program, *arguments):
        with self.start(program, *arguments) as process:
            output = process.stdout.read()
        return process.returncode, output

    def python(self, code):
        status, output = self.run("python", "-c", code)
        assert status == 0, output
        return output.split()

    def pip(self, *arguments):
        status, output = self.run("python", "-m", "pip", "--quiet", *arguments)
        assert status == 0, output

    def install(self, requirement):
        """Where CI has uv, it brings the same packages in a tenth of the time."""
        wanted = "--constraint", ROOT / "constraints.txt", requirement
        if (uv := os.environ.get("UV")) and "git+" not in str(requirement):
            subprocess.run([uv, "pip", "install", "-q", "--python", self.bin / "python", *wanted], check=True)
        else:
            self.pip("install", "--no-compile", *wanted)

    def replace_butfor(self, origin):
        """With the server. Gives the package's folder."""
        self.pip("uninstall", "--yes", "butfor")
        self.install(f"butfor[server] @ {origin}")
        package = Path(*self.python("import butfor; print(butfor.__file__)")).parent
        assert package.is_relative_to(self.folder)
        return package

    @contextmanager
    def serving(self, data_dir):
        ports = ("--port", str(free_port()), "--grpc-port", "0")
        with self.start("butfor", "serve", "--data-dir", data_dir, *ports) as server:
            try:
                said = next(line for line in server.stdout if line.startswith("Butfor is at"))
                url = re.search(r"http://\S+", said)[0]
                with httpx.Client(base_url=url, timeout=60, trust_env=False) as http:
                    yield http
            finally:
                server.terminate()
        assert server.returncode == 0


IMPORT_ALL_BUT_THE_EXTRAS = """
import importlib, pkgutil, butfor
extras = ("butfor.server", "butfor.reconcilers", "butfor.mcp", "butfor.sdk.pytest_plugin", "butfor.__main__")
extras += ("butfor.contract_tests", "butfor.cli.views.contract")
for module in pkgutil.walk_packages(butfor.__path__, "butfor."):
    if not module.name.startswith(extras):
        importlib.import_module(module.name)
"""


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    installation = Installation(tmp_path_factory.mktemp("installed"))
    yield installation
    shutil.rmtree(installation.folder)


def test_the_base_install_needs_and_brings_no_server_dependency(installed):
    assert "butfor" in installed.base_modules
    assert not installed.base_modules & SERVER_ONLY
    assert installed.base_import == (0, "")
    assert installed.base_replies["--help"][0] == 0


def test_the_base_install_verifies_a_bundle_with_no_server(installed):
    (status, output), (changed_status, changed_output) = installed.base_verdicts
    assert (status, changed_status) == (0, 1), output
    assert "The bundle is whole: 5 records" in output
    assert "evidence/002-authorize.json: It was changed." in changed_output


@pytest.mark.parametrize(
    ("command", "extra"), [("serve", "server"), ("demo", "server"), ("contract check", "contract")]
)
def test_without_its_extra_a_command_says_what_to_install(installed, command, extra):
    status, output = installed.base_replies[command]
    assert status == 3
    assert f'pip install ".[{extra}]"' in output
    assert "Traceback" not in output


def test_from_a_wheel_the_demo_fills_a_folder_that_is_served_with_its_pages(installed):
    installed.replace_butfor(installed.wheel.as_uri())
    port, data_dir = str(free_port()), installed.folder / "demo"
    status, output = installed.run("butfor", "demo", "--exit", "--port", port, "--data-dir", data_dir)
    assert status == 0, output
    assert "root cause" in output
    assert "(verified)" in output
    assert not re.search("Traceback|WARNING|ERROR", output)

    with installed.serving(data_dir) as http:
        (run,) = http.get("/api/v1/search", params={"q": "A-2016"}).json()["items"]
        assert run["trace_id"] in output
        explanation = http.get(f"/api/v1/traces/{run['trace_id']}/explanation").json()
        assert explanation["actions"][0]["final_state"] == "duplicated"
        assert_page_is_whole(http, f"/runs/{run['trace_id']}/explanation")


def test_from_a_git_url_every_committed_file_is_installed_and_served(installed):
    if not (ROOT / ".git").exists():
        pytest.skip("this copy is not a git checkout")
    # Older versions of pip refuse a git URL that names no host.
    package = installed.replace_butfor(f"git+file://localhost{quote(str(ROOT))}")
    _, committed = installed.run("git", "-C", ROOT, "ls-tree", "-r", "--name-only", "HEAD:src/butfor")
    files = [path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert {str(path.relative_to(package)) for path in files} == set(committed.splitlines())
    with installed.serving(installed.folder / "empty") as http:
        assert_page_is_whole(http, "/")


def assert_page_is_whole(http, path):
    page = http.get(path).raise_for_status()
    assets = re.findall(r'(?:src|href)="(/[^"]+\.(js|css))"', page.text)
    assert {extension for _, extension in assets} == {"js", "css"}
    for asset_path, extension in assets:
        asset = http.get(asset_path).raise_for_status()
        assert {"js": "javascript", "css": "text/css"}[extension] in asset.headers["content-type"]
