"""The whole numbers of OTLP and of the stores have 64 bits."""

MIN_INT64 = -(2**63)
MAX_INT64 = 2**63 - 1
