"""`butfor mcp`."""

from butfor.cli.connection import connect
from butfor.cli.extras import require_extra
from butfor.cli.options import Url


def mcp(url: Url = None) -> None:
    """Give a coding agent read-only tools, over MCP on standard input and output."""
    require_extra("mcp")
    from butfor.mcp.server import create_server

    with connect(url) as client:
        create_server(client).run("stdio")
