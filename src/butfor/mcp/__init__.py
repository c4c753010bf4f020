"""An MCP server that gives coding agents read-only tools over a Butfor server."""
