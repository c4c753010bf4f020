"""An action as a tool of an MCP server. Its policy holds for every agent that connects."""

import refunds
from mcp.server import MCPServer

import butfor

butfor.init("refunds-mcp-server", content_purpose="investigating refund complaints")

server = MCPServer("refunds", log_level="WARNING")
for tool in refunds.TOOLS:
    server.add_tool(tool)
server.run()
