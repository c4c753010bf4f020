"""`butfor gate`."""


def gate() -> None:
    raise NotImplementedError
