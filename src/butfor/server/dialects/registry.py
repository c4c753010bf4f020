"""Every dialect, the most particular first. A module of this package has one if it sets `DIALECT`."""

from typing import Final

from butfor.discovery import declared_in
from butfor.server.dialects.dialect import Dialect

DIALECTS: Final = tuple(
    sorted(declared_in("butfor.server.dialects", "DIALECT", Dialect), key=lambda dialect: dialect.precedence)
)

# Rises whenever the same raw span would map to a different Span: here for the code that all dialects share.
MAPPING_VERSION: Final = max(2, *(dialect.mapping_version for dialect in DIALECTS))
