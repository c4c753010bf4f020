from butfor.server.model.run import SampledOutRun


class NotFoundError(Exception):
    pass


class SampledOutError(Exception):
    def __init__(self, message: str, run: SampledOutRun) -> None:
        super().__init__(message)
        self.run = run


class BadQuestionError(Exception):
    """The message says what is wrong with the question, and how to put it."""


class ForeignCursorError(BadQuestionError):
    def __init__(self) -> None:
        super().__init__("The cursor is not one that this list gave. Start from the first page.")


class FilterError(BadQuestionError):
    def __init__(self, message: str, position: int, length: int) -> None:
        super().__init__(message)
        self.position = position
        self.length = length
