"""Apart from its test, since a server's process has to import it."""

from butfor.evaluators import checks


def install(folder):
    """As if the folder's modules stood in `butfor.evaluators.checks`."""
    checks.__path__.append(str(folder))
    checks.check_types.cache_clear()
