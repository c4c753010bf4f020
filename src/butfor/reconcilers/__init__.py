"""Reads sources of truth, in the server or apart from it. `docs/reconcilers.md` is the manual."""
