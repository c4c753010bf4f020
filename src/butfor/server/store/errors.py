class StoreUnavailable(Exception):
    """A store cannot do its work now. The same call may succeed later."""


class UnusableFolder(Exception):
    """The data folder cannot be opened without risk to what it holds."""
