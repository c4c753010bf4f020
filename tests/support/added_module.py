"""Butfor as it would be with one more module in one of its packages, and no other change."""

import json
import os
import subprocess
import sys
from pathlib import Path

_LOAD = """
import importlib.util, json, sys

spec = importlib.util.find_spec(sys.argv[1])
spec.submodule_search_locations.append(sys.argv[2])
sys.modules[spec.name] = package = importlib.util.module_from_spec(spec)
spec.loader.exec_module(package)
"""


def result_with(folder, package, module, program):
    """Runs `program` in a process of its own, and gives what it leaves in `result`."""
    (folder / "added.py").write_text(module)
    script = f"{_LOAD}{program}\nprint(json.dumps(result))"
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    command = [sys.executable, "-c", script, package, folder]
    return json.loads(subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout)
