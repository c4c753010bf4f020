from importlib.util import find_spec

from butfor.cli.options import Url, connect, fail, how_to_install


def mcp(url: Url = None) -> None:
    """Give a coding agent read-only tools, over MCP on standard input and output."""
    # Version 1 of the package, which agent frameworks often bring along, has another interface.
    if not (find_spec("mcp") and find_spec("mcp.server.mcpserver")):
        fail(*how_to_install("Version 2 of the MCP package", "mcp"))
    from butfor.mcp.server import create_server

    with connect(url) as client:
        create_server(client).run("stdio")
