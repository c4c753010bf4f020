"""`butfor evaluate`."""


def evaluate() -> None:
    raise NotImplementedError
