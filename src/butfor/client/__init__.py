"""A Python client for a Butfor server."""

from butfor.client.api import Client, OtlpResult
from butfor.client.errors import ButforError, FilterError, NotFoundError, SampledOutError

__all__ = ["ButforError", "Client", "FilterError", "NotFoundError", "OtlpResult", "SampledOutError"]
