import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
EXAMPLES = ROOT / "examples/frameworks"


@pytest.fixture(scope="package")
def model_settings():
    command = [sys.executable, EXAMPLES / "scripted_model.py"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as model:
        yield dict(setting.split("=") for setting in model.stdout.readline().split()[1:])
        model.kill()


@pytest.fixture(scope="package")
def run_script(model_settings):
    python = Path(os.environ.get("FRAMEWORKS_PYTHON", ROOT / "build/frameworks/bin/python"))
    if not python.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("`make test` installs the agent frameworks")

    def run(script, *arguments, **settings):
        # Nothing is inherited, so no key, proxy or vendor's tracing switch reaches the framework.
        environment = model_settings | {"LANGSMITH_TRACING": "false"} | settings
        command = [python, script, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture(scope="package")
def run_example(run_script):
    return lambda script, question, protocol, port: run_script(
        EXAMPLES / script,
        question,
        OTEL_EXPORTER_OTLP_PROTOCOL=protocol,
        OTEL_EXPORTER_OTLP_ENDPOINT=f"http://127.0.0.1:{port}",
    )
