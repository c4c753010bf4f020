"""`butfor safety-case`."""


def safety_case() -> None:
    """Report which safeguards were in force, with the evidence."""
