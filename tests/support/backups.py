"""`butfor backup` and `butfor restore`, with the admin key."""

from typer.testing import CliRunner

from butfor.cli import app
from support.forked import ForkedCommand
from support.projects import ADMIN_KEY


def command(server, *arguments):
    settings = {"BUTFOR_URL": server.url, "BUTFOR_KEY": ADMIN_KEY}
    return CliRunner().invoke(app, [*map(str, arguments)], env=settings, catch_exceptions=False)


def restore(backup, folder, *arguments, key=""):
    """What it printed. It fills the folder that `RunningServer(folder)` serves."""
    folder.mkdir(exist_ok=True)
    given = ["restore", backup, "--data-dir", folder / "data", *arguments]
    settings = {"BUTFOR_ENCRYPTION_KEY": key, "BUTFOR_KEY": ADMIN_KEY}
    status = ForkedCommand([*map(str, given)], settings, log := folder / "restore.log").wait(180)
    assert status == 0, log.read_text()
    return " ".join(log.read_text().split())
