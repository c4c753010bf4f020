"""`butfor replay`."""


def replay() -> None:
    raise NotImplementedError
