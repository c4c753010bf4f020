"""What goes wrong with a reconcilers' file, and with a lookup."""


class ConfigurationError(Exception):
    """The message says what is wrong with the file, and holds nothing from the environment."""


class SourceError(Exception):
    """A read that failed for a reason that the message gives in full."""
