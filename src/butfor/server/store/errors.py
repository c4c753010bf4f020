OWN_FAULT = "Butfor met an error of its own. The server's log has the details."


class StoreUnavailableError(Exception):
    """A store cannot do its work now. The same call may succeed later."""


class UnusableFolderError(Exception):
    """The data folder cannot be opened without risk to what it holds."""


def obstacle(error: Exception) -> str:
    """Why a job has to try again, for the person who waits for it."""
    return f"{error}." if isinstance(error, StoreUnavailableError) else OWN_FAULT
