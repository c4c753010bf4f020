"""The MCP tools and their arguments."""

import asyncio

from butfor import Client
from butfor.mcp.server import create_server
from surface.schemas import taken


def facts():
    with Client("http://127.0.0.1", key="", drill="", project="") as client:
        tools = asyncio.run(create_server(client).list_tools())
    for tool in tools:
        yield from taken(tool.name, tool.input_schema, tool.input_schema)
        if tool.annotations.read_only_hint:
            yield f"{tool.name} only reads"
