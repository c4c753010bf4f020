class ConflictError(Exception):
    """A change does not suit what is stored: its name is taken, say, or somebody else was first."""
