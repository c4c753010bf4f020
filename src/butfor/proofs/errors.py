class ProofError(Exception):
    """Something does not prove what it should. The message says what, for the person who is checking."""


class OtherKeyError(ProofError):
    pass


class NewerBundleError(ProofError):
    """It is in a format that this Butfor cannot check, so it is neither whole nor changed."""
