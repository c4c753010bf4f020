"""The Butfor server. It needs the `server` extra."""
