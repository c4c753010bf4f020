"""Runs the LangGraph example, and again after the `export` lines that it is given."""

import os
import runpy
import sys
from pathlib import Path

from openinference.instrumentation.langchain import LangChainInstrumentor

EXAMPLES = Path(__file__).parents[2] / "examples/frameworks"
sys.path.insert(0, str(EXAMPLES))

runpy.run_path(EXAMPLES / "with_langgraph.py")
LangChainInstrumentor().uninstrument()
os.environ.update(line.removeprefix("export ").split("=") for line in sys.argv[2].splitlines())
runpy.run_path(EXAMPLES / "with_langgraph.py")
