"""An agent that starts mcp_server.py and uses its tools. MCP carries the trace from the one to the other."""

import asyncio
import os
import sys
from pathlib import Path

from agents import Agent, Runner
from agents.mcp import MCPServerStdio
from refunds import INSTRUCTIONS, QUESTIONS

import butfor

butfor.init("mcp-agent", instrument="openai_agents", content_purpose="investigating refund complaints")


async def main() -> None:
    # An MCP server is started with almost none of its client's environment.
    settings = {name: value for name, value in os.environ.items() if name.startswith("BUTFOR_")}
    script = str(Path(__file__).with_name("mcp_server.py"))
    command = {"command": sys.executable, "args": [script], "env": settings}
    async with MCPServerStdio(command, client_session_timeout_seconds=60) as server:
        agent = Agent("refund-agent", model="gpt-4o-mini", instructions=INSTRUCTIONS, mcp_servers=[server])
        for question in QUESTIONS:
            with butfor.task("refund", workflow="refunds", user="customer-42"):
                print((await Runner.run(agent, question)).final_output)


asyncio.run(main())
