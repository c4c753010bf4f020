"""`butfor second-opinion`."""


def second_opinion() -> None:
    raise NotImplementedError
