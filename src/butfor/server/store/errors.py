class StoreUnavailableError(Exception):
    """A store cannot do its work now. The same call may succeed later."""


class UnusableFolderError(Exception):
    """The data folder cannot be opened without risk to what it holds."""
