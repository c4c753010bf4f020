"""The stores' whole numbers have 64 bits. A time or a cursor that a caller gives may have more."""


def within_64_bits(number: int) -> int:
    return max(-(2**63), min(number, 2**63 - 1))
