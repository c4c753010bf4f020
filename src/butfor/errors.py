"""The base of the exceptions that programs catch."""


class ButforError(Exception):
    """The base of Butfor's exceptions. `status` is the HTTP status if a server refused, and else None."""

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status
