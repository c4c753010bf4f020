"""The whole numbers of OTLP and of the stores have 64 bits."""

MIN_INT64 = -(2**63)
MAX_INT64 = 2**63 - 1


def within_64_bits(number: int) -> int:
    """A time or a cursor that a caller gives may have more."""
    return max(MIN_INT64, min(number, MAX_INT64))
